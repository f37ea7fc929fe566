//! `overhand report`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueHint;
use overhand_job::input::local_path;
use overhand_report::{Record, Report};
use overhand_storage::Disk;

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
    /// Write a web page that needs no network, in place of the summary
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Print the job's record and the findings as JSON, in place of the summary
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { folder, output, json }: Arguments) -> Result<ExitCode> {
    let report = Report::new(Record::find(&local_path(folder)?)?);
    if let Some(path) = &output {
        Disk::default().replace_with(path, report.page().as_bytes())?;
    }
    if json {
        console::print(report.json() + "\n")?;
    } else if output.is_none() {
        console::print(report.to_string())?;
    }
    Ok(ExitCode::SUCCESS)
}
