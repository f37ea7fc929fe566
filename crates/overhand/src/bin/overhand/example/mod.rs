//! `overhand example`: Hadoop's example programs, written on the library's public API.

mod grep;
mod rows;
mod secondarysort;
mod teragen;
mod terasort;
mod teravalidate;
mod wordcount;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use overhand::{Job, Key, Output, Program, Value};
use overhand_report::StepLog;
use serde::Serialize;

use crate::console;

/// Run one of Hadoop's example programs
#[derive(clap::Args)]
#[command(subcommand_value_name = "NAME", subcommand_help_heading = "Programs")]
#[command(after_help = "Examples:
  overhand example wordcount -D overhand.memory=256m books counts
  overhand example teragen 1000000 rows
  overhand example terasort -D mapreduce.job.reduces=4 rows sorted")]
pub struct Arguments {
    /// Give a setting a value; `overhand settings` lists them
    #[arg(short = 'D', global = true, value_name = "KEY=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, String)>,
    /// Print the counters on a terminal too
    #[arg(long, global = true)]
    counters: bool,
    #[command(subcommand)]
    example: Example,
}

#[derive(clap::Subcommand)]
enum Example {
    /// Count words
    Wordcount {
        /// One or more inputs, then the output folder
        #[arg(required = true, num_args = 2.., value_names = ["IN", "OUT"])]
        paths: Vec<PathBuf>,
    },
    /// Count the matches of a regular expression, or of one of its groups, most frequent first
    Grep {
        input: PathBuf,
        output: PathBuf,
        regex: String,
        #[arg(default_value_t = 0)]
        group: usize,
    },
    /// Sort lines of two integers by both, and group them by the first
    Secondarysort { input: PathBuf, output: PathBuf },
    /// Write the 100-byte rows of the sort benchmark
    Teragen {
        #[arg(value_parser = teragen::parse_rows)]
        rows: u64,
        output: PathBuf,
    },
    /// Sort those rows
    Terasort { input: PathBuf, output: PathBuf },
    /// Check the order of those rows, and sum their checksums
    Teravalidate { input: PathBuf, output: PathBuf },
}

pub fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("a setting is KEY=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// The examples as a program for a cluster. In a worker, this call does not return.
pub fn program() -> Program {
    Program::builder()
        .job(wordcount::job)
        .job(grep::count)
        .job(grep::rank)
        .job(secondarysort::job)
        .job(teragen::job)
        .job(terasort::job)
        .job(teravalidate::job)
        .start()
}

pub fn run(Arguments { settings, counters, example }: Arguments) -> Result<ExitCode> {
    console::show_counters(counters);
    let runner = Runner { program: program(), settings, log: StepLog::default() };
    match example {
        Example::Wordcount { mut paths } => {
            let output = paths.pop().expect("there are at least two paths");
            runner.run(runner.job(wordcount::job, paths), Output::text(output))
        }
        Example::Grep { input, output, regex, group } => {
            let output = overhand_job::input::locate(output, &overhand_storage::Disk::default())?;
            // The pattern is given in Java's syntax.
            grep::run(&runner, input, &output, overhand_streaming::translate_regex(&regex), group)
        }
        Example::Secondarysort { input, output } => {
            runner.run(runner.job(secondarysort::job, input), Output::text(output))
        }
        Example::Teragen { rows, output } => {
            runner.run(runner.job(teragen::job, rows), Output::raw(output))
        }
        Example::Terasort { input, output } => terasort::run(&runner, input, output),
        Example::Teravalidate { input, output } => {
            runner.run(runner.job(teravalidate::job, input).reducers(1), Output::text(output))
        }
    }?;
    console::point_to_report(&runner.log);
    Ok(ExitCode::SUCCESS)
}

/// Gives jobs the command line's settings, and its progress bars and signals.
struct Runner {
    program: Program,
    settings: Vec<(String, String)>,
    log: StepLog,
}

impl Runner {
    fn job<A: Serialize, K: Key, V: Value>(
        &self,
        function: impl Fn(A) -> Job<K, V> + 'static,
        arguments: A,
    ) -> Job<K, V> {
        let job = self.program.job(function, arguments);
        self.settings.iter().fold(job, |job, (name, value)| job.set(name, value))
    }

    /// The number that was last given to any of these settings. The job refuses a bad one.
    fn number(&self, names: &[&str]) -> Option<u64> {
        let (_, value) = self.settings.iter().rfind(|(name, _)| names.contains(&name.as_str()))?;
        value.trim().parse().ok()
    }

    fn run<K, V>(&self, job: Job<K, V>, output: Output) -> Result<()> {
        console::run(&overhand::__private::engine_job(job, output)?, &self.log)
    }
}
