//! What each attempt did, for the job's record.
//!
//! Hadoop passes on little from an attempt. So a worker leaves its events in a file in the user's
//! staging area, and the submitter reads that when Hadoop says that the attempt has ended. The file
//! has lines of JSON: the attempt's counters, and then its events. The shim removes the folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use overhand_job::{Attempt, Control, Counters, Event, Observer};
use overhand_shuffle::{Disk, Error, ErrorKind};
use serde::Serialize;

use super::events::{CompletionEvent, Status};
use crate::relay::{Relay, RemoteEvent, TimedEvent};

/// The property in which the shim names the folder.
pub const FOLDER_PROPERTY: &str = "overhand.shim.history";

/// Observes a worker. A map may run several splits, whose events all count as Hadoop's one attempt.
pub struct HistoryWriter {
    attempt: Attempt,
    draft: Mutex<Draft>,
}

struct Draft {
    /// A local file, since a file that is open on HDFS takes a whole block of the user's quota.
    events: io::Result<BufWriter<File>>,
    counters: Counters,
}

impl HistoryWriter {
    pub fn start(attempt: Attempt, counters: Counters) -> Self {
        let events = tempfile::tempfile_in(".").map(BufWriter::new);
        let writer = Self { attempt, draft: Mutex::new(Draft { events, counters }) };
        writer.add(RemoteEvent::Started(attempt));
        writer
    }

    /// Ends the history, and leaves it in `folder`. The attempt can do without it.
    pub fn save(&self, disk: &Disk, folder: &Path) {
        self.add(RemoteEvent::Ended(self.attempt));
        let Draft { events, counters } = &mut *self.draft();
        let mut copy = || {
            let events = events.as_mut().map_err(|cause| io::Error::other(cause.to_string()))?;
            events.rewind()?;
            disk.create_dir_all(folder).map_err(io::Error::other)?;
            let path = folder.join(self.attempt.to_string());
            let mut file = disk.create(&path).map_err(io::Error::other)?;
            write_line(&mut file, counters)?;
            io::copy(events.get_mut(), &mut file)?;
            file.close().map_err(io::Error::other)
        };
        if let Err(cause) = copy() {
            tracing::warn!("the job's record will lack this attempt: {cause}");
        }
    }

    fn add(&self, event: RemoteEvent) {
        let events = &mut self.draft().events;
        if let Ok(file) = events
            && let Err(cause) = write_line(file, &event.now())
        {
            *events = Err(cause);
        }
    }

    fn draft(&self) -> MutexGuard<'_, Draft> {
        self.draft.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for HistoryWriter {
    fn observe(&self, event: Event) {
        let attempt = self.attempt;
        match event {
            Event::PhaseStarted { phase, .. } => self.add(RemoteEvent::Phase(attempt, phase)),
            Event::Shuffle { step, .. } => self.add(RemoteEvent::Shuffle(attempt, step.clone())),
            Event::ScriptEnded { run, .. } => self.add(RemoteEvent::Script(attempt, run.clone())),
            // Only the user's counters can pass their limit, and that fails the attempt.
            Event::TaskEnded { outcome: Ok(counters), .. } => {
                _ = self.draft().counters.merge(counters);
            }
            _ => {}
        }
    }
}

fn write_line(to: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    to.write_all(&line)
}

/// Reports each attempt that has ended to the submitter's observers.
pub struct HistoryReader<'a> {
    folder: Option<&'a Path>,
    disk: &'a Disk,
    relay: Relay<'a>,
    /// Hadoop tells of a map again when its output is lost.
    reported: BTreeSet<Attempt>,
}

impl<'a> HistoryReader<'a> {
    pub fn new(folder: Option<&'a Path>, control: &'a Control) -> Self {
        Self { folder, disk: &control.disk, relay: Relay::new(control), reported: BTreeSet::new() }
    }

    /// `why` is Hadoop's reason for an attempt that did not succeed.
    pub fn report(&mut self, event: &CompletionEvent, why: &str) {
        let CompletionEvent { attempt, status, run_time, .. } = *event;
        if status == Status::Obsolete || !self.reported.insert(attempt) {
            return;
        }
        let counters = self.relay_events(attempt);
        if status == Status::Succeeded {
            // Without its counters, a reducer would seem to have taken no records.
            return counters.iter().for_each(|counters| self.relay.end(attempt, Ok(counters)));
        }
        if self.relay.running().binary_search(&attempt).is_err() {
            // A container that is killed leaves no history.
            let start = SystemTime::now() - run_time;
            self.relay.report(TimedEvent(RemoteEvent::Started(attempt), start));
        }
        let error = match status {
            Status::Killed => ErrorKind::Cancelled.into(),
            _ => Error::user(why.to_owned()),
        };
        self.relay.end(attempt, Err(&error));
    }

    /// Returns the attempt's counters, if it left a history.
    fn relay_events(&mut self, attempt: Attempt) -> Option<Counters> {
        let file = self.disk.open(&self.folder?.join(attempt.to_string()), 0).ok()?;
        let mut lines = BufReader::with_capacity(64 << 10, file).lines().map_while(Result::ok);
        let counters = serde_json::from_str(&lines.next()?).ok()?;
        let events = lines.map_while(|line| serde_json::from_str(&line).ok());
        events.for_each(|event| self.relay.report(event));
        Some(counters)
    }
}
