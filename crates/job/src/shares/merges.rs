//! How a task's slot is shared among its merges, and the merge manager's limits.

use overhand_shuffle::{MergeLimits, MergeRules};

use super::{RECORD_COPIES, Shares};
use crate::{Plan, Settings, Side, keys};

/// A fetched output of this length may as well go straight to a file.
const WORTH_A_FILE: u64 = 4 << 20;
/// What a reducer needs to keep track of one segment, before it reads any of it.
pub(crate) const SEGMENT_RECORD: usize = 400;
/// A reducer merges its fetched outputs to disk at this many, however short they are.
const MOST_FETCHED_IN_MEMORY: usize = 4096;

impl Shares {
    /// What a task with records of up to `longest` bytes has for its merges.
    pub(crate) fn merge_memory(&self, side: Side, longest: usize) -> usize {
        let most = self.usable.saturating_sub(self.buffers);
        (self.need(side, longest) - self.buffers).min(most).max(self.slot)
    }

    /// For the merge of a map's spills, once its ring is gone.
    pub(crate) fn map_merge(&self, settings: &Settings, longest: usize) -> MergeLimits {
        MergeLimits { factor: factor(settings), memory: self.merge_memory(Side::Map, longest) }
    }

    /// For a reducer's last merge. The maps are over, so it has the slots that no reducer needs,
    /// but for the `occupied` bytes that fetched outputs still take.
    pub(crate) fn final_merge(
        &self,
        settings: &Settings,
        occupied: usize,
        longest: usize,
    ) -> MergeLimits {
        let memory =
            self.merge_memory(Side::Reduce, longest).max(self.slot * self.reducer_threads());
        let memory = memory.saturating_sub(occupied + RECORD_COPIES * longest);
        MergeLimits { factor: factor(settings), memory }
    }

    /// The most runs that a job should keep track of. No reducer could merge more in one pass.
    pub(crate) fn most_runs(&self) -> usize {
        self.total / (16 << 10)
    }

    /// The most segments that a reducer keeps track of before it merges them.
    pub(crate) fn most_segments(&self) -> usize {
        (self.slot * self.reducer_threads() / (5 * SEGMENT_RECORD)).max(512)
    }

    pub(crate) fn reducer_threads(&self) -> usize {
        self.slots / self.reducers
    }

    pub(crate) fn merge_rules(&self, plan: &Plan, has_combiner: bool) -> MergeRules {
        let settings = &plan.settings;
        let affordable =
            (self.slot as f64 / fetch_need(settings, 1 << 20) as f64 * f64::from(1 << 20)) as u64;
        let total = settings.value(&keys::REDUCE_MEMORY_TOTAL).unwrap_or(u64::MAX).min(affordable);
        let share = |of: u64, key| (of as f64 * f64::from(settings.or_default::<f32>(key))) as u64;
        let memory = share(total, &keys::SHUFFLE_INPUT_BUFFER_PERCENT);
        let merge_memory = self.slot / 4;
        let asked_factor = settings.value(&keys::IO_SORT_FACTOR);
        let outputs = settings.or_default(&keys::MERGE_INMEM_THRESHOLD);
        let within_memory =
            settings.value(&keys::MEMTOMEM_THRESHOLD).or(asked_factor).unwrap_or(10);
        let factor = asked_factor.unwrap_or((merge_memory >> 16).clamp(10, 500));
        let mut longest_in_memory = share(memory, &keys::SHUFFLE_MEMORY_LIMIT_PERCENT);
        // A merge from memory to disk pays by combining, or by leaving fewer files than one merge
        // can take. Otherwise it only copies every record once more.
        if !has_combiner && plan.splits.len() <= factor && !tunes_fetching(settings) {
            longest_in_memory = longest_in_memory.min(WORTH_A_FILE);
        }
        MergeRules {
            memory,
            longest_in_memory,
            merge_at_bytes: share(memory, &keys::SHUFFLE_MERGE_PERCENT),
            merge_at_outputs: Some(match outputs {
                1.. => (outputs as usize).min(MOST_FETCHED_IN_MEMORY),
                _ => MOST_FETCHED_IN_MEMORY,
            }),
            merge_in_memory_at: settings
                .or_default(&keys::MEMTOMEM_ENABLED)
                .then_some(within_memory),
            kept_for_reduce: share(memory, &keys::REDUCE_INPUT_BUFFER_PERCENT),
            limits: MergeLimits { factor, memory: merge_memory },
        }
    }
}

fn factor(settings: &Settings) -> usize {
    settings.value(&keys::IO_SORT_FACTOR).unwrap_or(usize::MAX)
}

/// A user who sets one of these keys expects Hadoop's rules to the letter.
fn tunes_fetching(settings: &Settings) -> bool {
    let shares = [
        &keys::SHUFFLE_INPUT_BUFFER_PERCENT,
        &keys::SHUFFLE_MEMORY_LIMIT_PERCENT,
        &keys::SHUFFLE_MERGE_PERCENT,
        &keys::REDUCE_INPUT_BUFFER_PERCENT,
    ];
    shares.into_iter().any(|key| settings.is_set(key))
        || settings.is_set(&keys::REDUCE_MEMORY_TOTAL)
        || settings.is_set(&keys::MERGE_INMEM_THRESHOLD)
        || settings.is_set(&keys::MEMTOMEM_ENABLED)
}

/// The slot that a reducer needs if Hadoop's shares are taken of `total`.
pub(super) fn fetch_need(settings: &Settings, total: u64) -> usize {
    let share = |key| f64::from(settings.or_default::<f32>(key));
    // One output may pass the limit, and a merge within memory holds its inputs and its output.
    let overshoot = 1.0 + share(&keys::SHUFFLE_MEMORY_LIMIT_PERCENT);
    let copies = if settings.or_default(&keys::MEMTOMEM_ENABLED) { 2.0 } else { 1.0 };
    let outputs = total as f64 * share(&keys::SHUFFLE_INPUT_BUFFER_PERCENT) * overshoot * copies;
    // The last quarter of the slot is for the mergers' buffers.
    ((outputs / 0.75) as usize).max(1)
}
