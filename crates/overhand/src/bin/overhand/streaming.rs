//! `overhand streaming`: the arguments of `mapred streaming`, which clap passes on untouched.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use overhand_report::StepLog;
use overhand_report::record::HIDDEN;
use overhand_streaming::{Invocation, Promises, Request};

use crate::console;

/// Run a Hadoop Streaming job
#[derive(clap::Args)]
#[command(disable_help_flag = true, override_help = overhand_streaming::help())]
pub struct Arguments {
    /// The options of `mapred streaming`; `-help` lists them
    #[arg(allow_hyphen_values = true, trailing_var_arg = true, value_name = "OPTION")]
    options: Vec<String>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    match overhand_streaming::parse(&arguments.options)? {
        Request::Help(text) => io::stdout().write_all(text.as_bytes())?,
        Request::Run(Invocation { settings, warnings, verbose, quiet, counters }) => {
            console::show_counters(counters);
            console::hush(quiet);
            for (name, value) in settings.iter().filter(|_| verbose) {
                let value = if overhand_storage::is_secret(name) { HIDDEN } else { value };
                console::say(format_args!("{name}={value}"));
            }
            let log = StepLog::default();
            console::build_and_run(&settings, &log, &|settings, disk| {
                let mut warnings = warnings.clone();
                let job = overhand_streaming::job(settings, disk, &mut warnings);
                warnings.iter().for_each(|text| console::say(format_args!("warning: {text}")));
                job
            })?;
            console::point_to_report(&log);
        }
        Request::Check(invocation, promises) => check(invocation, promises)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// `--check`: prints the verdict, and fails if it finds a fault.
pub fn check(Invocation { settings, warnings, .. }: Invocation, promises: Promises) -> Result<()> {
    let control = console::control()?;
    warnings.iter().for_each(|text| control.warn(text, text));
    let verdict = overhand_streaming::check(&settings, promises, &control)?;
    console::print(verdict.to_string())?;
    verdict.failure().map_or(Ok(()), |failure| Err(anyhow!(failure)))
}
