//! A job as its user sees it, on stderr.

mod lines;
mod screen;
mod tracker;
mod watch;

use std::fmt;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use overhand_executor::Build;
use overhand_job::{Control, Event, Job, Settings};
use overhand_report::text::printable_lines;
use overhand_report::{Report, StepLog, recording_steps};

use crate::signals;
pub use lines::plain as progress_line;
pub use tracker::Tracker;
use watch::Watch;

/// Nobody tunes a job that is quicker than this, so its time and findings are not shown.
const WORTH_TUNING: Duration = Duration::from_secs(1);

static IS_QUIET: AtomicBool = AtomicBool::new(false);
static WANTS_COUNTERS: AtomicBool = AtomicBool::new(false);

/// If `wanted`, jobs print their counters from now on, even on a terminal or under `--quiet`.
pub fn show_counters(wanted: bool) {
    WANTS_COUNTERS.fetch_or(wanted, Relaxed);
}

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

/// Runs `job` as the next step in `log`, shows its progress, and prints a summary.
pub fn run(job: &Job, log: &StepLog) -> Result<()> {
    build_and_run(&job.settings, log, &|settings, _| {
        Ok(Job { settings: settings.clone(), ..job.clone() })
    })
}

/// The same, for a job that is yet to be built.
pub fn build_and_run(settings: &Settings, log: &StepLog, build: Build) -> Result<()> {
    let (began, control) = (Instant::now(), control()?);
    let outcome = with_progress(settings, control, |control| {
        overhand_executor::build_and_run(settings, build, &recording_steps(control, log))
    })?;
    let (elapsed, record) = (began.elapsed(), log.last_record());
    // A cluster may give one map several splits.
    let maps = record.as_ref().map_or(outcome.plan.maps(), |record| record.maps.tasks);
    let mut summary = vec![lines::closing(&outcome, maps, elapsed)];
    if let Some(report) = record.filter(|_| elapsed >= WORTH_TUNING).map(Report::new) {
        summary.extend(lines::notes(&report));
    }
    inform(format_args!("{}", summary.join("\n")));
    if shows_counters() {
        say(format_args!("{}", outcome.counters));
    }
    Ok(())
}

/// On a terminal the counters would push the summary off the screen. Tools parse them from a pipe.
fn shows_counters() -> bool {
    WANTS_COUNTERS.load(Relaxed) || !io::stderr().is_terminal() && !IS_QUIET.load(Relaxed)
}

/// Ends a command whose summaries have left the counters out.
pub fn point_to_report(log: &StepLog) {
    if let Some(record) = log.last_record().filter(|_| !shows_counters()) {
        inform(format_args!("{}", lines::where_to_look(&record)));
    }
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
