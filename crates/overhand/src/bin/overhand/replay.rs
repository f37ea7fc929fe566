//! `overhand replay`

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use overhand_storage::Disk;
use overhand_streaming::Replay;

use crate::console;

const EXAMPLES: &str = "\
Examples:
  overhand replay counts m_000003
  overhand replay counts m_000003 --bisect
  overhand replay counts m_000003.combiner
  overhand replay counts r_000000 --write-input reducer.in";

/// Run one script of a failed streaming job again, on the same input
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The job's -output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// A map or a reducer, as the failure names it; add `.combiner` for its combiner
    task: String,
    /// Write the script's input to this file, and do not run it; with --bisect, only the bad line
    #[arg(short = 'o', long, value_name = "FILE")]
    write_input: Option<PathBuf>,
    /// Find and print the first line that the mapper fails on
    #[arg(long)]
    bisect: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    // Opening a replay changes the current folder.
    let file = arguments.write_input.map(path::absolute).transpose()?;
    let output = overhand_storage::uri::absolute(&arguments.output)?;
    let control = console::control()?;
    let replay = Replay::open(&output, &arguments.task, overhand_executor::placement, &control)?;
    match file {
        _ if arguments.bisect => bisect(&replay, file)?,
        Some(file) => {
            replay.write_input(&file)?;
            console::say(format_args!("wrote the script's input to {}", file.display()));
        }
        None => {
            let (status, ending) = replay.run()?;
            console::say(format_args!("{ending}"));
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(ExitCode::from(code.unwrap_or(1) as u8));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn bisect(replay: &Replay, file: Option<PathBuf>) -> Result<()> {
    file.iter().try_for_each(|file| replay.check_is_no_input(file))?;
    let culprit = replay.bisect()?;
    console::say(format_args!("{}", culprit.explanation));
    if io::stdout().is_terminal() {
        // The bad byte is often one that a terminal would hide, or obey.
        let line = culprit.bytes.strip_suffix(b"\n").unwrap_or(&culprit.bytes);
        console::print(overhand_shuffle::quote(line) + "\n")?;
    } else {
        console::print(&culprit.bytes)?;
    }
    file.map_or(Ok(()), |file| Ok(Disk::default().replace_with(&file, &culprit.bytes)?))
}
