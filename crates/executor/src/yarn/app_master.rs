//! A reducer's calls to Hadoop's application master: for finished maps, and about failed fetches.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use overhand_job::JobId;
use overhand_shuffle::{Cancel, Error, Result};
use overhand_transport::fetch::{Failure, Tracker};
use overhand_transport::{Attempt, Completion};

use super::events::CompletionEvent;
use super::wire::{Request, Wire};

/// Hadoop's own reducers poll no faster, since one master answers them all.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct AppMaster<'a> {
    wire: &'a Wire,
    job: JobId,
    cancel: &'a Cancel,
    /// How many map outputs this reducer has copied.
    copied: &'a AtomicU32,
    next_poll: Mutex<Instant>,
}

impl<'a> AppMaster<'a> {
    pub fn new(wire: &'a Wire, job: JobId, cancel: &'a Cancel, copied: &'a AtomicU32) -> Self {
        Self { wire, job, cancel, copied, next_poll: Mutex::new(Instant::now()) }
    }
}

impl Tracker for AppMaster<'_> {
    fn completions(&self, cursor: usize, patience: Duration) -> Result<Vec<Completion>> {
        self.cancel.check()?;
        let mut next_poll = self.next_poll.lock().unwrap();
        if Instant::now() < *next_poll {
            thread::sleep(patience);
            return Ok(Vec::new());
        }
        let events = self
            .wire
            .call(Request::Completions, cursor as u64, |from| from.list(CompletionEvent::read));
        let events = events
            .map_err(|cause| Error::failed(format!("cannot learn which maps are done: {cause}")))?;
        if events.is_empty() {
            *next_poll = Instant::now() + POLL_INTERVAL;
        }
        Ok(events.into_iter().map(CompletionEvent::into_completion).collect())
    }

    fn fetch_failed(&self, attempt: Attempt, failure: &Failure) {
        tracing::warn!("cannot fetch {attempt}: {}", failure.cause);
        // If the shim has gone, the next poll says so.
        let _ = self.wire.notify(Request::FetchFailed, self.job.attempt(attempt));
    }

    fn copied(&self, _: Attempt, _: u64) {
        self.copied.fetch_add(1, Relaxed);
    }
}
