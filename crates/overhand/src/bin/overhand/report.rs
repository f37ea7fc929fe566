//! `overhand report`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::ValueHint;
use overhand_job::input::locate;
use overhand_report::{Record, Report};
use overhand_storage::{Cancel, Disk};

use crate::console;

/// Show what a job did, and what held it back
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overhand report counts
  overhand report counts -o counts.html
  overhand report counts --json | jq .findings")]
pub struct Arguments {
    /// The job's output folder, even if the job failed and made none
    #[arg(value_name = "OUT", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
    /// Write a web page that needs no network, in place of the summary; `-` is standard output
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Print the job's record and the findings as JSON, in place of the summary
    #[arg(long)]
    json: bool,
    /// A setting for a remote store, such as fs.s3a.endpoint=URL
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    settings: Vec<String>,
}

pub fn run(Arguments { folder, output, json, settings }: Arguments) -> Result<ExitCode> {
    ensure!(
        !(json && output.as_deref().is_some_and(is_stdout)),
        "--json and -o - cannot both write to standard output"
    );
    let pairs: Option<Vec<_>> = settings.iter().map(|pair| pair.split_once('=')).collect();
    let pairs = pairs.context("-D takes NAME=VALUE")?;
    let disk = Disk::default().with_settings(pairs, &Cancel::default());
    let report = Report::new(Record::find_on(&disk, &locate(folder, &disk)?)?);
    if let Some(path) = &output {
        write_page(&report, path, &disk)?;
    }
    if json {
        console::print(report.json() + "\n")?;
    } else if output.is_none() {
        console::print(report.to_string())?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn write_page(report: &Report, path: &Path, disk: &Disk) -> Result<()> {
    match is_stdout(path) {
        true => console::print(report.page())?,
        false => disk.replace_with(&locate(path, disk)?, report.page().as_bytes())?,
    }
    Ok(())
}
