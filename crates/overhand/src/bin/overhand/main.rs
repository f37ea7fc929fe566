//! The `overhand` command. The libraries do the work; this parses arguments, prints and exits.

mod console;
mod diagnostics;
mod example;
mod hadoop;
mod inspect;
mod java_options;
mod manual;
mod python;
mod replay;
mod report;
mod settings;
mod signals;
mod sort;
mod streaming;
mod tables;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Sort and group more data than fits in memory: MapReduce on Hadoop's shuffle, with no JVM.
#[derive(Parser)]
#[command(name = "overhand", version)]
#[command(after_help = "Examples:
  overhand streaming -input logs -output counts -mapper 'cut -f 1' -reducer 'uniq -c'
  overhand report counts -o counts.html
  overhand sort --by amount:num:desc sales.csv -o sorted.csv
  overhand sort -S 1G -o sorted.txt big.txt")]
struct Arguments {
    /// Show no progress, summary or counters; only warnings and errors
    #[arg(short, long, global = true, display_order = 100)]
    quiet: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Streaming(streaming::Arguments),
    Example(example::Arguments),
    Sort(sort::Description),
    Dedup(tables::Dedup),
    Shuffle(tables::Shuffle),
    Join(tables::Join),
    Report(report::Arguments),
    Replay(replay::Arguments),
    Inspect(inspect::Arguments),
    HadoopHome(hadoop::home::Arguments),
    JavaOptions(java_options::Arguments),
    Settings(settings::Arguments),
    Completions(manual::Completions),
    Manual(manual::Manual),
    /// Run jobs for the Python package, whose socket is standard input
    #[command(hide = true)]
    ServePython,
}

fn main() -> ExitCode {
    overhand_job::allocator::limit_arenas();
    diagnostics::start();
    let finish = |code| {
        if code == ExitCode::SUCCESS {
            console::close_stdout()?;
        }
        Ok(code)
    };
    run().and_then(finish).unwrap_or_else(|error| {
        console::say(format_args!("error: {error:#}"));
        signals::exit_code().unwrap_or(ExitCode::FAILURE)
    })
}

fn run() -> anyhow::Result<ExitCode> {
    if let Some(code) = worker::serve_java_task()? {
        return Ok(code);
    }
    if let Some(worker) = overhand_executor::Worker::from_env()? {
        return worker::run(worker);
    }
    if let Some(link) = hadoop::link() {
        return hadoop::run(&link);
    }
    if let Some(arguments) = sort::arguments() {
        return match tables::names_fields(&arguments) && !sort::is_link() {
            true => tables::sort(&arguments),
            false => Ok(sort::run(&arguments)),
        };
    }
    let Arguments { quiet, command } = Arguments::parse();
    console::hush(quiet);
    match command {
        Command::Streaming(arguments) => streaming::run(arguments),
        Command::Example(arguments) => example::run(arguments),
        Command::Sort(_) => anyhow::bail!("only -q may come before `sort`"),
        Command::Dedup(arguments) => tables::dedup(arguments),
        Command::Shuffle(arguments) => tables::shuffle(arguments),
        Command::Join(arguments) => tables::join(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Replay(arguments) => replay::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::HadoopHome(arguments) => hadoop::home::run(arguments),
        Command::JavaOptions(arguments) => java_options::run(arguments),
        Command::Settings(arguments) => settings::run(arguments),
        Command::Completions(arguments) => manual::completions(arguments, Arguments::command()),
        Command::ServePython => python::serve(),
        Command::Manual(_) => manual::manual(Arguments::command()),
    }
}
