//! The threads that merge fetched outputs while copying goes on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use super::policy::{ByteLen, MergePolicy, Merger};
use crate::merge::{Rewrite, merge_down_with, rewrite};
use crate::{Error, ErrorKind, MergeKind, MergeLimits, Result, Segment, Shuffle};

/// What the manager, its reservations and its merge threads share.
pub(super) struct Shared {
    pub shuffle: Shuffle,
    pub limits: MergeLimits,
    pub state: Mutex<State>,
    pub changed: Condvar,
}

pub(super) struct State {
    pub policy: MergePolicy<Segment>,
    /// Merges under way, each on a thread of its own.
    pub merging: usize,
    /// A thread holds the job's scratch until it has exited, a moment after its merge has ended.
    pub threads: Vec<JoinHandle<()>>,
    pub is_stopped: bool,
    pub failure: Option<Error>,
}

impl ByteLen for Segment {
    fn bytes(&self) -> u64 {
        self.len.raw
    }
}

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait_until(&self, is_ready: impl Fn(&State) -> bool) -> Result<MutexGuard<'_, State>> {
        const CANCEL_NOTICED_WITHIN: Duration = Duration::from_millis(100);
        let mut state = self.lock();
        loop {
            if state.is_stopped {
                return Err(ErrorKind::Cancelled.into());
            }
            self.shuffle.cancel.check()?;
            if is_ready(&state) {
                return Ok(state);
            }
            let waited = self.changed.wait_timeout(state, CANCEL_NOTICED_WITHIN);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub fn update(self: &Arc<Self>, change: impl FnOnce(&mut MergePolicy<Segment>)) {
        let mut state = self.lock();
        change(&mut state.policy);
        self.start_merges(&mut state);
    }

    fn start_merges(self: &Arc<Self>, state: &mut State) {
        for merger in Merger::ALL {
            if !state.is_stopped
                && let Some(inputs) = state.policy.start(merger)
            {
                let shared = self.clone();
                let thread = std::thread::Builder::new().name("merge".into());
                match thread.spawn(move || shared.run(merger, inputs)) {
                    Ok(thread) => {
                        state.merging += 1;
                        state.threads.retain(|earlier| !earlier.is_finished());
                        state.threads.push(thread);
                    }
                    Err(cause) => {
                        state.stop(Error::resource("start a merge", cause));
                    }
                }
            }
        }
        self.changed.notify_all();
    }

    fn run(self: Arc<Self>, merger: Merger, inputs: Vec<Segment>) {
        let merged = catch_unwind(AssertUnwindSafe(|| self.merge(merger, inputs)));
        let mut state = self.lock();
        match merged.unwrap_or_else(|panic| Err(Error::from_panic(panic))) {
            Ok(outputs) => state.policy.finish(merger, outputs),
            Err(error) => state.stop(error),
        }
        state.merging -= 1;
        self.start_merges(&mut state);
    }

    fn merge(&self, merger: Merger, mut inputs: Vec<Segment>) -> Result<Vec<Segment>> {
        let kind = match merger {
            Merger::MemoryToMemory => MergeKind::MemoryToMemory,
            Merger::MemoryToDisk => MergeKind::MemoryToDisk,
            Merger::DiskToDisk => MergeKind::DiskToDisk,
        };
        inputs.sort_by_key(|segment| segment.maps.start);
        if merger == Merger::DiskToDisk {
            // Codecs and long records may allow fewer files at once than the factor does.
            inputs = merge_down_with(&self.shuffle, inputs, Vec::new(), true, self.limits)?;
        }
        let combiner = self.shuffle.combiner.as_deref().filter(|_| merger == Merger::MemoryToDisk);
        // Values stay in order only if the combiner sees no two maps that have others between them.
        let keeps_order = combiner.is_some_and(|combiner| !combiner.is_commutative());
        let batches = inputs.chunk_by(|a, b| !keeps_order || a.is_followed_by(b));
        batches
            .map(|batch| {
                let has_records = !batch.iter().all(Segment::is_empty);
                let combiner =
                    combiner.filter(|_| has_records && !(keeps_order && batch[0].tagged));
                let how = Rewrite { kind, has_gaps: true, combiner };
                rewrite(&self.shuffle, batch.to_vec(), self.limits, how)
            })
            .collect()
    }
}

impl State {
    fn stop(&mut self, failure: Error) {
        if !std::mem::replace(&mut self.is_stopped, true) {
            self.failure = Some(failure);
        }
    }
}
