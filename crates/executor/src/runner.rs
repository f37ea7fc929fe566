//! Runs one attempt, and keeps the coordinator informed, which may be in another process.

use std::time::{Duration, Instant};

use overhand_job::{Attempt, Manifest, Side, Task};
use overhand_shuffle::{Error, Result};
use overhand_transport::fetch::{Failure, Fault, Tracker};
use overhand_transport::{Completion, CompletionLog};
use serde::{Deserialize, Serialize};

use crate::exchange::Exchange;

/// What an attempt tells the coordinator. Between processes, errors take another form, `E`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum TaskUpdate<E = Error> {
    /// If another attempt of the task published its manifest first, `manifest` is that one.
    Succeeded {
        attempt: Attempt,
        manifest: Manifest,
        host: String,
        run_time: Duration,
    },
    Failed {
        attempt: Attempt,
        error: E,
    },
    /// The reducer has fetched every map's output.
    Copied(Attempt),
    FetchFailed {
        map: Attempt,
        is_lost: bool,
        cause: String,
    },
}

impl<E> TaskUpdate<E> {
    /// The attempt that has ended, if one has.
    pub fn ended(&self) -> Option<Attempt> {
        match *self {
            Self::Succeeded { attempt, .. } | Self::Failed { attempt, .. } => Some(attempt),
            Self::Copied(_) | Self::FetchFailed { .. } => None,
        }
    }
}

pub(crate) struct AttemptRunner<'a> {
    pub task: Task,
    pub log: &'a CompletionLog,
    pub send: &'a (dyn Fn(TaskUpdate) + Sync),
}

impl AttemptRunner<'_> {
    /// Runs the attempt on this thread. The last update is returned, not sent.
    pub fn run(&self, exchange: &Exchange) -> TaskUpdate {
        let (attempt, started) = (self.task.attempt(), Instant::now());
        let copied = || (self.send)(TaskUpdate::Copied(attempt));
        let outcome = match attempt.side {
            Side::Map => exchange.run_map(&self.task),
            Side::Reduce => exchange.run_reduce(&self.task, self, &copied),
        };
        let (host, run_time) = (exchange.host(attempt), started.elapsed());
        match outcome {
            Ok(manifest) => TaskUpdate::Succeeded { attempt, manifest, host, run_time },
            Err(error) => TaskUpdate::Failed { attempt, error },
        }
    }
}

impl Tracker for AttemptRunner<'_> {
    fn completions(&self, cursor: usize, patience: Duration) -> Result<Vec<Completion>> {
        self.task.cancel().check()?;
        Ok(self.log.read(cursor, patience))
    }

    fn fetch_failed(&self, map: Attempt, failure: &Failure) {
        let is_lost = matches!(failure.fault, Fault::Lost(_));
        (self.send)(TaskUpdate::FetchFailed { map, is_lost, cause: failure.cause.clone() });
    }
}
