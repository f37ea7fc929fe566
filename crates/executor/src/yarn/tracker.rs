//! A reducer's line to Hadoop's application master.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use overhand_job::JobId;
use overhand_shuffle::{Cancel, Error, Result};
use overhand_transport::fetch::{Failure, Tracker};
use overhand_transport::{Attempt, Completion};

use super::events::Ending;
use super::wire::{Request, Wire};

/// How often Hadoop's own reducers ask. One master answers them all.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct Master<'a> {
    wire: &'a Wire,
    job: JobId,
    cancel: &'a Cancel,
    /// The maps whose output this reducer has.
    copied: &'a AtomicU32,
    next_poll: Mutex<Instant>,
}

impl<'a> Master<'a> {
    pub fn new(wire: &'a Wire, job: JobId, cancel: &'a Cancel, copied: &'a AtomicU32) -> Self {
        Self { wire, job, cancel, copied, next_poll: Mutex::new(Instant::now()) }
    }
}

impl Tracker for Master<'_> {
    fn completions(&self, cursor: usize, patience: Duration) -> Result<Vec<Completion>> {
        self.cancel.check()?;
        let mut next_poll = self.next_poll.lock().unwrap();
        if Instant::now() < *next_poll {
            thread::sleep(patience);
            return Ok(Vec::new());
        }
        let endings =
            self.wire.ask(Request::Completions, cursor as u64, |from| from.list(Ending::read));
        let endings = endings
            .map_err(|cause| Error::user(format!("cannot learn which maps are done: {cause}")))?;
        if endings.is_empty() {
            *next_poll = Instant::now() + POLL_INTERVAL;
        }
        Ok(endings.into_iter().map(Ending::into_completion).collect())
    }

    fn fetch_failed(&self, attempt: Attempt, failure: &Failure) {
        tracing::warn!("cannot fetch {attempt}: {}", failure.cause);
        // If the shim has gone, the next poll says so.
        let _ = self.wire.tell(Request::FetchFailed, self.job.attempt(attempt));
    }

    fn copied(&self, _: Attempt, _: u64) {
        self.copied.fetch_add(1, Relaxed);
    }
}
