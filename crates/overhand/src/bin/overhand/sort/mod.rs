//! `overhand sort`: GNU sort's flags and GNU sort's result, on the library's sorter.

mod blocks;
mod check;
mod encoding;
mod field;
mod flags;
mod getopt;
mod input;
mod key_spec;
mod leftovers;
mod lines;
mod merge;
mod options;
mod order;
mod output;
mod progress;
mod record;
mod sorting;
pub mod stdio;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fmt};

use anyhow::Result;
use check::Verdict;
use clap::CommandFactory;
pub use flags::Description;
use leftovers::Leftovers;
use merge::Merger;
use options::{Check, Options, Question, UnknownWord};
use output::Output;
use progress::Progress;
use sorting::LineSorter;

use crate::console;

// GNU sort's exit codes.
const DISORDER: u8 = 1;
const UNKNOWN_WORD: u8 = 1;
const FAILURE: u8 = 2;

/// Whether the program was started through a link named `sort`.
pub fn is_link() -> bool {
    env::args_os().next().is_some_and(|program| Path::new(&program).ends_with("sort"))
}

/// The arguments for [`run`], if the process is a sort.
pub fn arguments() -> Option<Vec<OsString>> {
    let mut words: Vec<_> = env::args_os().skip(1).collect();
    if !is_link() {
        let command = words.iter().position(|word| word != "-q" && word != "--quiet")?;
        (words.remove(command) == "sort").then_some(())?;
    }
    Some(words)
}

pub fn run(arguments: &[OsString]) -> ExitCode {
    Options::parse(arguments).and_then(|options| execute(&options)).unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        say(format_args!("error: {error:#}"));
        ExitCode::from(if error.is::<UnknownWord>() { UNKNOWN_WORD } else { FAILURE })
    })
}

fn execute(options: &Options) -> Result<ExitCode> {
    if let Some(question) = options.question {
        console::print(answer(question))?;
        return Ok(ExitCode::SUCCESS);
    }
    let order = options.order()?;
    let inputs = options.inputs.iter().map(|path| input::metadata(path));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    if is_link() {
        warn_of_locale();
    }
    let reads_stdin = options.inputs.iter().any(|path| path.as_os_str() == input::STDIN);
    let progress = (!options.quiet).then(|| Progress::start(&inputs, reads_stdin));
    if let Some(how) = options.check {
        let verdict = check::check(options, &order, &inputs[0])?;
        drop(progress);
        return Ok(report(verdict, how, &options.inputs[0], order.terminator));
    }

    let output = Output::open(options.output.as_deref(), &inputs)?;
    let leftovers = Leftovers::watch(&options.scratch, output.draft())?;
    // The progress line must be gone before any sorted line reaches the terminal.
    if options.merge {
        let _progress = progress.filter(|_| !output.may_be_shown());
        let merger = Merger::new(options, &order);
        output.write_with(|out| merger.merge(&inputs, leftovers.scratch_folders(), out))?;
    } else {
        let sorter = LineSorter::new(options, &order);
        let sorted = sorter.read(leftovers.scratch_folders())?;
        let _progress = progress.filter(|_| !output.may_be_shown());
        output.write_with(|out| sorter.write(sorted, out))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn answer(question: Question) -> String {
    let mut program = crate::Arguments::command();
    program.build();
    match (question, program.find_subcommand_mut("sort")) {
        (Question::Help, Some(sort)) => sort.render_help().to_string(),
        _ => format!("sort (overhand) {}\n", env!("CARGO_PKG_VERSION")),
    }
}

fn report(verdict: Verdict, how: Check, path: &Path, terminator: u8) -> ExitCode {
    let Verdict::Disorder { number, line } = verdict else { return ExitCode::SUCCESS };
    if how == Check::Diagnose {
        // Scripts read this line, so it has GNU's form. Only a terminal is kept from raw bytes.
        let place = format!("sort: {}:{number}: disorder: ", path.display());
        if io::IsTerminal::is_terminal(&io::stderr()) {
            console::say(format_args!("{place}{}", String::from_utf8_lossy(&line)));
        } else {
            let parts = [place.as_bytes(), &line, &[terminator]];
            let _ = parts.iter().try_for_each(|part| io::stderr().write_all(part));
        }
    }
    ExitCode::from(DISORDER)
}

/// Whoever calls `sort` by that name may expect their locale's collation.
fn warn_of_locale() {
    let names = ["LC_ALL", "LC_COLLATE", "LANG"].into_iter();
    let locale = names.filter_map(|name| env::var(name).ok()).find(|locale| !locale.is_empty());
    let is_by_bytes = |locale: &str| matches!(locale.split('.').next(), Some("C" | "POSIX"));
    if let Some(locale) = locale.filter(|locale| !is_by_bytes(locale)) {
        say(format_args!(
            "warning: this is overhand, which sorts by bytes as LC_ALL=C does, not by the rules \
             of {locale}; set LC_ALL=C to silence this"
        ));
    }
}

/// Writes a line to stderr. In the place of `sort` in a pipeline, it says whose line it is.
fn say(line: fmt::Arguments) {
    console::say(format_args!("{}{line}", if is_link() { "sort: " } else { "" }));
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let from_sorter = error.downcast_ref().and_then(overhand::Error::downcast_ref::<io::Error>);
    let cause = from_sorter.or(error.downcast_ref());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
