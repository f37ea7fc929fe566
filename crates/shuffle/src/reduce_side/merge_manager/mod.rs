//! The merge manager: where a reducer's fetched outputs go, and the three mergers that work on
//! them while copying goes on.

mod ledger;
mod slot;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use ledger::MergeRules;
use ledger::{Admission, Ledger, Merger, Weighed};
pub use slot::{Filled, MapOutput, Slot};

use crate::merge::{Rewrite, merge_down_with, rewrite};
use crate::{Count, Error, ErrorKind, MergeKind, MergeLimits, Result, Segment, Shuffle};

/// Any number of fetchers may share one by reference.
pub struct MergeManager {
    shared: Arc<Shared>,
    longest_in: Box<dyn Fn(MapOutput) -> Result<usize> + Send + Sync>,
}

struct Shared {
    shuffle: Shuffle,
    limits: MergeLimits,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    ledger: Ledger<Segment>,
    /// Merges under way, each on a thread of its own.
    merging: usize,
    is_stopped: bool,
    failure: Option<Error>,
}

impl Weighed for Segment {
    fn bytes(&self) -> u64 {
        self.len.raw
    }
}

impl MergeManager {
    pub fn new(mut shuffle: Shuffle, rules: MergeRules) -> Self {
        assert!(rules.limits.factor >= 2);
        shuffle.cancel = shuffle.cancel.child();
        let state =
            State { ledger: Ledger::new(rules), merging: 0, is_stopped: false, failure: None };
        // The three mergers may all be at work.
        let limits = MergeLimits { memory: rules.limits.memory / 3, ..rules.limits };
        let shared = Shared { shuffle, limits, state: Mutex::new(state), changed: Condvar::new() };
        Self { shared: Arc::new(shared), longest_in: Box::new(|output| Ok(output.longest_record)) }
    }

    /// Fetchers do not know how long an output's records are, so `longest_in` is asked. Its error
    /// ends the copy.
    pub fn with_lengths(
        mut self,
        longest_in: impl Fn(MapOutput) -> Result<usize> + Send + Sync + 'static,
    ) -> Self {
        self.longest_in = Box::new(longest_in);
        self
    }

    /// Room for `output`, in memory or on disk. `None` means that memory is full: ask again after
    /// [`Self::wait_for_room`].
    pub fn reserve(&self, mut output: MapOutput) -> Result<Option<Slot>> {
        output.longest_record = output.longest_record.max((self.longest_in)(output)?);
        let admission = self.shared.wait_until(|_| true)?.ledger.admit(output.len.raw);
        if admission == Admission::Wait {
            self.shared.shuffle.tally.add(Count::FetchWaits, 1);
            return Ok(None);
        }
        let holds_memory = admission == Admission::Memory;
        Ok(Some(Slot { shared: self.shared.clone(), output, holds_memory }))
    }

    /// Waits while memory is full. The caller must hold no [`Slot`].
    pub fn wait_for_room(&self) -> Result<()> {
        self.shared.wait_until(|state| !state.ledger.is_full()).map(drop)
    }

    /// A merger's error, once. After one, every other call fails as cancelled.
    pub fn failure(&self) -> Option<Error> {
        self.shared.lock().failure.take()
    }

    /// Once every output is committed: waits for the mergers, frees memory for reduce, and returns
    /// the segments for [`crate::merge`].
    pub fn finish(self) -> Result<Vec<Segment>> {
        let Shared { shuffle, limits, .. } = &*self.shared;
        let limits = MergeLimits { memory: limits.memory * 3, ..*limits };
        let idle = self.shared.wait_until(|state| state.merging == 0);
        let mut state = idle.map_err(|error| self.failure().unwrap_or(error))?;
        let ledger = &mut state.ledger;
        let mut evicted = ledger.evict();
        let mut files = std::mem::take(&mut ledger.files);
        let kept: Vec<_> = ledger.fetched.drain(..).chain(ledger.merged.drain(..)).collect();
        drop(state);

        if files.len() < limits.factor && !evicted.iter().all(Segment::is_empty) {
            let how = Rewrite { kind: MergeKind::MemoryToDisk, has_gaps: true, combiner: None };
            files.push(rewrite(shuffle, std::mem::take(&mut evicted), limits, how)?);
        }
        files.sort_by_key(|file| file.maps.start);
        let mut segments = merge_down_with(shuffle, files, evicted, true, limits)?;
        segments.extend(kept);
        Ok(segments)
    }
}

/// A dropped manager leaves no thread that still writes files.
impl Drop for MergeManager {
    fn drop(&mut self) {
        self.shared.shuffle.cancel.cancel();
        let mut state = self.shared.lock();
        state.is_stopped = true;
        drop(self.shared.changed.wait_while(state, |state| state.merging > 0));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_until(&self, is_ready: impl Fn(&State) -> bool) -> Result<MutexGuard<'_, State>> {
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

    fn update(self: &Arc<Self>, change: impl FnOnce(&mut Ledger<Segment>)) {
        let mut state = self.lock();
        change(&mut state.ledger);
        self.start_merges(&mut state);
    }

    fn start_merges(self: &Arc<Self>, state: &mut State) {
        for merger in Merger::ALL {
            if !state.is_stopped
                && let Some(inputs) = state.ledger.start(merger)
            {
                let shared = self.clone();
                let thread = std::thread::Builder::new().name("merge".into());
                match thread.spawn(move || shared.run(merger, inputs)) {
                    Ok(_) => state.merging += 1,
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
            Ok(outputs) => state.ledger.finish(merger, outputs),
            Err(error) => state.stop(error),
        }
        state.merging -= 1;
        self.start_merges(&mut state);
    }

    fn merge(&self, merger: Merger, mut inputs: Vec<Segment>) -> Result<Vec<Segment>> {
        let (kind, count) = match merger {
            Merger::MemoryToMemory => (MergeKind::MemoryToMemory, Count::MemoryToMemoryMerges),
            Merger::MemoryToDisk => (MergeKind::MemoryToDisk, Count::MemoryToDiskMerges),
            Merger::DiskToDisk => (MergeKind::DiskToDisk, Count::DiskToDiskMerges),
        };
        self.shuffle.tally.add(count, 1);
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
