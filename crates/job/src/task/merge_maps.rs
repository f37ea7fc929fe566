//! Merging the runs of neighbouring maps, when a job has too many maps to keep a run for each.

use std::sync::Arc;

use overhand_shuffle::{Hold, MergeLimits, Result, Run, Shuffle, SpillOptions, Tally, merge_runs};

use super::admission::Role;
use crate::shares::SMALL_RUN;
use crate::{Side, Site, Task};

/// A job with no more maps than this keeps each map's runs, however small they are.
const FEW_MAPS: u32 = 512;
/// About the most that an empty segment takes in a run on disk.
const EMPTY_SEGMENT: u64 = 32;

impl Site<'_> {
    /// Merges `groups` into one run, if that pays. Each group has the runs of `maps_each` maps, and
    /// they follow each other in input order. The work is done after `task`, in its slot, and is
    /// counted in `tally`.
    pub fn merge_maps(
        &self,
        task: &Task,
        groups: &[Arc<[Run]>],
        maps_each: u32,
        tally: &Arc<Tally>,
    ) -> Result<Option<Arc<[Run]>>> {
        let (plan, shares) = (self.plan(), self.shares());
        let runs: Vec<_> = groups.iter().flat_map(|runs| runs.iter()).collect();
        let len: u64 = runs.iter().map(|run| run.facts().len).sum();
        let longest = runs.iter().map(|run| run.facts().longest_record).max().unwrap_or(0);
        let need = shares.need(Side::Reduce, longest);

        let small = SMALL_RUN + EMPTY_SEGMENT * u64::from(plan.reduces());
        let are_small = plan.maps() > FEW_MAPS && len <= small * groups.len() as u64;
        let are_too_many = (plan.maps() / maps_each) as usize > shares.most_runs();
        if !(are_small || are_too_many) || need > shares.slots * shares.whole_slot() {
            return Ok(None);
        }
        let Some(first) = runs.first() else { return Ok(Some(Arc::default())) };

        let _reservation = self.shared.admission.reserve(Role::Map, need, task.cancel())?;
        // The merge needs the memory of this slot's ring.
        drop(self.shared.admission.take_ring());
        let shuffle = Shuffle { tally: tally.clone(), ..self.shuffle(task) };
        // Half of the memory for small runs is left to the maps that are still to come.
        let has_spare = self.small_runs.free() > self.small_runs.total() / 2 + len as usize;
        let budget = if has_spare { &self.small_runs } else { &self.held };
        let options = SpillOptions {
            map: first.facts().map,
            hold: Hold::EveryBuffer(budget.clone()),
            index_budget: Some(self.cached_indexes.clone()),
            ..SpillOptions::default()
        };
        let limits = MergeLimits::within(shares.merge_memory(Side::Reduce, longest));
        let merged = Arc::from([merge_runs(&shuffle, &runs, limits, &options)?]);
        self.note_held(&merged);
        Ok(Some(merged))
    }
}
