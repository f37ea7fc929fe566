//! A job as its user sees it, on stderr.

mod lines;
mod screen;
mod tracker;
mod watch;

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use overhand_executor::{Build, Outcome};
use overhand_job::{Control, Event, Job, Settings};
use overhand_report::text::printable_lines;
use overhand_report::{Record, Report, recording};

use crate::signals;
use watch::Watch;

/// Nobody tunes a job that is quicker than this, so its findings are not looked up.
const WORTH_TUNING: Duration = Duration::from_secs(1);

static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// If `quiet`, jobs print only warnings and errors from now on.
pub fn hush(quiet: bool) {
    IS_QUIET.fetch_or(quiet, Relaxed);
}

/// Writes a line to stderr in one piece. No key, path or stderr in it can steer the terminal.
pub fn say(line: fmt::Arguments) {
    let cells: Vec<_> = line.to_string().split('\t').map(printable_lines).collect();
    screen::write(&(cells.join("\t") + "\n"), &[]);
}

/// Like [`say`], for a line that `--quiet` leaves out.
pub fn inform(line: fmt::Arguments) {
    if !IS_QUIET.load(Relaxed) {
        say(line);
    }
}

/// Writes to stdout, whose reader is free to stop reading.
pub fn print(text: impl AsRef<[u8]>) -> io::Result<()> {
    match io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// If stdout is a file, closes a duplicate of it, where NFS reports a full disk or quota.
pub fn close_stdout() -> Result<()> {
    match io::stdout().as_fd().try_clone_to_owned().map(File::from) {
        Ok(file) if file.metadata().is_ok_and(|status| status.is_file()) => io::stdout()
            .flush()
            .and_then(|()| overhand_storage::local::close(file))
            .context("cannot write standard output"),
        _ => Ok(()),
    }
}

/// The surroundings of a job that is run from the command line.
pub fn control() -> Result<Control> {
    let mut control = Control::default().observed_by(|event: Event| match event {
        Event::Warning(text) => say(format_args!("warning: {text}")),
        Event::Notice(text) if !IS_QUIET.load(Relaxed) => say(format_args!("{text}")),
        _ => {}
    });
    control.cancel = signals::cancel_on_signals()?;
    Ok(overhand_streaming::keep_plan_on_failure(control))
}

/// Runs `job`, shows its progress, and prints a summary and its counters.
pub fn run(job: &Job) -> Result<()> {
    build_and_run(&job.settings, &|settings, _| {
        Ok(Job { settings: settings.clone(), ..job.clone() })
    })
}

/// The same, for a job that is yet to be built.
pub fn build_and_run(settings: &Settings, build: Build) -> Result<()> {
    let (began, control) = (Instant::now(), control()?);
    let outcome = with_progress(settings, control, |control| {
        overhand_executor::build_and_run(settings, build, &recording(control))
    })?;
    if IS_QUIET.load(Relaxed) {
        return Ok(());
    }
    let elapsed = began.elapsed();
    let notes = if elapsed >= WORTH_TUNING { finding_notes(&outcome) } else { String::new() };
    say(format_args!("{}\n{notes}{}", lines::closing(&outcome, elapsed), outcome.counters));
    Ok(())
}

/// Shows the progress of the job that `run` runs under the control that it is given.
pub fn with_progress<T>(
    settings: &Settings,
    control: Control,
    run: impl FnOnce(Control) -> T,
) -> T {
    if IS_QUIET.load(Relaxed) {
        return run(control);
    }
    let watch = Watch::new(settings, Instant::now());
    run(control.observed_by(watch.observer()))
}

fn finding_notes(outcome: &Outcome) -> String {
    let disk = Control::default().with_stores(&outcome.plan.settings).disk;
    let report = Record::find_on(&disk, &outcome.plan.output).map(Report::new);
    let findings = report.into_iter().flat_map(|report| report.findings);
    findings.map(|it| format!("note: {}; `overhand report` has the evidence\n", it.title)).collect()
}
