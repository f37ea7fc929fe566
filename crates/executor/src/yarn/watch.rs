//! Follows a submitted job to its end.

use std::io;
use std::thread;
use std::time::{Duration, Instant};

use overhand_job::{Control, Counters, Event, Settings, keys};
use overhand_shuffle::{Error, Result};

use super::counters;
use super::events::{CompletionEvent, Status};
use super::hadoop::Hadoop;
use super::history::HistoryReader;
use super::wire::{ReplyReader, Request, Wire};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Short enough to reach the application master in the five seconds that it outlives its job.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

struct JobStatus {
    state: String,
    progress: (f32, f32),
    /// The attempts that have ended since the last poll, each with Hadoop's diagnostics.
    events: Vec<(CompletionEvent, String)>,
}

impl JobStatus {
    fn read(from: &mut ReplyReader) -> io::Result<Self> {
        let (state, progress) = (from.text()?, (from.progress()?, from.progress()?));
        let events = from.list(|from| Ok((CompletionEvent::read(from)?, from.text()?)))?;
        Ok(Self { state, progress, events })
    }
}

struct JobResult {
    /// Hadoop's diagnostics for a job that did not succeed.
    failure: String,
    warnings: Vec<String>,
    counters: Vec<(String, String, u64)>,
}

impl JobResult {
    fn read(from: &mut ReplyReader) -> io::Result<Self> {
        let (failure, warnings) = (from.text()?, from.list(ReplyReader::text)?);
        let counters = from.list(|from| Ok((from.text()?, from.text()?, from.number()?)))?;
        Ok(Self { failure, warnings, counters })
    }
}

/// Returns the job's counters, or the reason why it failed.
pub fn watch(
    hadoop: &Hadoop,
    wire: &Wire,
    mut history: HistoryReader,
    control: &Control,
) -> Result<Counters> {
    let start = Instant::now();
    let (mut shown, mut fatal) = (String::new(), None);
    let state = loop {
        control.cancel.check()?;
        let status =
            wire.call(Request::Poll, (), JobStatus::read).map_err(|it| hadoop.explain(it))?;
        for (event, diagnostics) in status.events {
            let why = diagnostics.trim_start_matches("Error: ").trim_end();
            history.report(&event, why);
            match event.status {
                Status::TaskFailed => fatal = fatal.or(Some(why.to_owned())),
                Status::Failed => {
                    let why = why.lines().next().unwrap_or_default();
                    let text = format!("Hadoop is running {} again: {why}", event.attempt);
                    control.report(Event::Notice(&text));
                }
                Status::Succeeded | Status::Killed | Status::Obsolete => {}
            }
        }
        let (maps, reduces) = status.progress;
        let line = format!(" map {:.0}% reduce {:.0}%", maps * 100.0, reduces * 100.0);
        let is_over = !["PREP", "RUNNING"].contains(&status.state.as_str());
        // Hadoop gives a failed job a progress of 100%, which would mislead.
        if line != shown && (!is_over || status.state == "SUCCEEDED") {
            control.report(Event::Notice(&line));
            shown = line;
        }
        if is_over {
            break status.state;
        }
        thread::sleep((start.elapsed() / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    };

    let result =
        wire.call(Request::Result, (), JobResult::read).map_err(|it| hadoop.explain(it))?;
    for warning in &result.warnings {
        let (kind, text) = warning.split_once('\0').unwrap_or((warning, warning));
        control.warn(kind, text);
    }
    if state != "SUCCEEDED" {
        let hadoops = || format!("the job ended as {state}: {}", result.failure.trim());
        return Err(Error::user(fatal.filter(|why| !why.is_empty()).unwrap_or_else(hadoops)));
    }
    // Hadoop has held the job to its own limit, and adds counters of its own.
    let mut counters = Counters::new(Settings::new().set(keys::COUNTERS_MAX.name(), i32::MAX));
    for (group, name, value) in &result.counters {
        counters::add_shown(&mut counters, group, name, *value)?;
    }
    Ok(counters)
}
