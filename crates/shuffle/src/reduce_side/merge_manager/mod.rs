//! The merge manager: where a reducer's fetched outputs go, and the three mergers that work on
//! them while copying goes on.

mod mergers;
mod policy;
mod slot;

use std::sync::{Arc, Condvar, Mutex};

use mergers::{Shared, State};
pub use policy::MergeRules;
use policy::{Admission, MergePolicy};
pub use slot::{Filled, MapOutput, Slot};

use crate::merge::{Rewrite, merge_down_with, rewrite};
use crate::{Count, Error, MergeKind, MergeLimits, Result, Segment, Shuffle};

/// Takes one reducer's fetched map outputs. Any number of fetchers may share it by reference.
pub struct MergeManager {
    shared: Arc<Shared>,
    longest_in: Box<dyn Fn(MapOutput) -> Result<usize> + Send + Sync>,
}

impl MergeManager {
    pub fn new(mut shuffle: Shuffle, rules: MergeRules) -> Self {
        assert!(rules.limits.factor >= 2);
        shuffle.cancel = shuffle.cancel.child();
        let state = State {
            policy: MergePolicy::new(rules),
            merging: 0,
            threads: Vec::new(),
            is_stopped: false,
            failure: None,
        };
        // All three mergers may run at once, so each gets a third of the memory.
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

    /// Reserves space for `output`, in memory or on disk. `None` means that memory is full: ask again after
    /// [`Self::wait_for_room`].
    pub fn reserve(&self, mut output: MapOutput) -> Result<Option<Slot>> {
        output.longest_record = output.longest_record.max((self.longest_in)(output)?);
        let admission = self.shared.wait_until(|_| true)?.policy.admit(output.len.raw);
        if admission == Admission::Wait {
            self.shared.shuffle.tally.add(Count::FetchWaits, 1);
            return Ok(None);
        }
        let holds_memory = admission == Admission::Memory;
        Ok(Some(Slot { shared: self.shared.clone(), output, holds_memory }))
    }

    /// Waits while memory is full. The caller must hold no [`Slot`].
    pub fn wait_for_room(&self) -> Result<()> {
        self.shared.wait_until(|state| !state.policy.is_full()).map(drop)
    }

    /// Takes the error of a failed merge. After such a failure, every other call fails as cancelled.
    pub fn failure(&self) -> Option<Error> {
        self.shared.lock().failure.take()
    }

    /// Once every output is committed: waits for the mergers, frees memory for reduce, and returns
    /// the segments for the final merge.
    pub fn finish(self) -> Result<Vec<Segment>> {
        let Shared { shuffle, limits, .. } = &*self.shared;
        let limits = MergeLimits { memory: limits.memory * 3, ..*limits };
        let idle = self.shared.wait_until(|state| state.merging == 0);
        let mut state = idle.map_err(|error| self.failure().unwrap_or(error))?;
        let policy = &mut state.policy;
        let mut evicted = policy.evict();
        let mut files = std::mem::take(&mut policy.files);
        let kept: Vec<_> = policy.fetched.drain(..).chain(policy.merged.drain(..)).collect();
        drop(state);

        if files.len() < limits.factor && !evicted.iter().all(Segment::is_empty) {
            let how = Rewrite { kind: MergeKind::Flush, has_gaps: true, combiner: None };
            files.push(rewrite(shuffle, std::mem::take(&mut evicted), limits, how)?);
        }
        files.sort_by_key(|file| file.maps.start);
        let mut segments = merge_down_with(shuffle, files, evicted, true, limits)?;
        segments.extend(kept);
        Ok(segments)
    }
}

/// A dropped manager leaves no thread that still writes files, or keeps scratch from being removed.
impl Drop for MergeManager {
    fn drop(&mut self) {
        self.shared.shuffle.cancel.cancel();
        let mut state = self.shared.lock();
        state.is_stopped = true;
        let threads = std::mem::take(&mut state.threads);
        drop(state);
        // A merge's panic has been caught and reported already.
        threads.into_iter().for_each(|thread| _ = thread.join());
    }
}
