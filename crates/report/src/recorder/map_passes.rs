//! A map's merges, as one tree from its spills to its `file.out`.
//!
//! A map merges each partition by itself, and every pass takes neighbouring spills. So a pass is
//! known by its range of spills, and the passes of all partitions over one range are listed as one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use overhand_shuffle::{self as shuffle, MergeKind, RunSummary};

use super::attempt_notes::MOST_STEPS;
use crate::record::{Merge, Runs};

/// Partitions that are missing from some spills have other passes, of which there may be very many.
const MOST_RANGES: usize = 1024;

#[derive(Clone, Default)]
pub struct MapPasses {
    /// In the order of their ids.
    spills: Vec<RunSummary>,
    /// The spills in the outputs of the latest passes, by id.
    outputs: BTreeMap<u64, Range<usize>>,
    passes: BTreeMap<(usize, usize), Merge>,
    all_passes: u64,
    last: Option<Merge>,
}

impl MapPasses {
    pub fn add_spill(&mut self, run: RunSummary) {
        self.spills.push(run);
    }

    /// `listed` has the merge's kind, times and bytes.
    pub fn add_merge(&mut self, merge: &shuffle::Merge, listed: Merge) {
        if merge.kind == MergeKind::MapOutput {
            self.last = Some(Merge { spills: Some(0..self.spills.len()), ..listed });
            return;
        }
        self.all_passes += 1;
        let inputs = merge.inputs.iter().filter_map(|input| self.spills_in(input.id));
        let Some(spills) = inputs.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
            return;
        };
        self.outputs.extend(merge.output.map(|run| (run.id, spills.clone())));
        // A partition has fewer passes than the map has spills.
        if self.outputs.len() > self.spills.len() {
            self.outputs.pop_first();
        }
        let range = (spills.start, spills.end);
        if let Some(pass) = self.passes.get_mut(&range) {
            (pass.end, pass.bytes) = (listed.end, pass.bytes + listed.bytes);
            pass.partitions = pass.partitions.map(|count| count + 1);
        } else if self.passes.len() < MOST_RANGES {
            self.passes
                .insert(range, Merge { spills: Some(spills), partitions: Some(1), ..listed });
        }
    }

    fn spills_in(&self, id: u64) -> Option<Range<usize>> {
        let spill = self.spills.binary_search_by_key(&id, |spill| spill.id).ok();
        spill.map(|number| number..number + 1).or_else(|| self.outputs.get(&id).cloned())
    }

    /// The largest passes that fit in one tree, each after its inputs, and how many are left out.
    pub fn finish(self) -> (Vec<Merge>, u64) {
        let range = |merge: &Merge| merge.spills.clone().unwrap_or_default();
        let holds = |a: &Range<usize>, b: &Range<usize>| a.start <= b.start && b.end <= a.end;
        let mut passes: Vec<_> = self.passes.into_values().collect();
        passes.sort_by_key(|pass| Reverse(pass.bytes));
        let mut tree = Vec::new();
        for pass in passes {
            let own = range(&pass);
            let fits = |other: Range<usize>| {
                other.end <= own.start
                    || own.end <= other.start
                    || holds(&own, &other)
                    || holds(&other, &own)
            };
            if tree.len() < MOST_STEPS && tree.iter().map(range).all(fits) {
                tree.push(pass);
            }
        }
        let listed: u64 = tree.iter().flat_map(|pass| pass.partitions).sum();
        tree.sort_by_key(|pass| (range(pass).len(), range(pass).start));
        tree.extend(self.last);

        // For each spill, the latest merge that holds its records.
        let mut holders = vec![None; self.spills.len()];
        for (place, merge) in tree.iter_mut().enumerate() {
            for spill in range(merge) {
                match holders[spill].replace(place) {
                    Some(earlier) => merge.merges.push(earlier),
                    None => merge.from_disk.add(self.spills[spill].bytes),
                }
            }
            merge.merges.dedup();
        }
        (tree, self.all_passes - listed)
    }
}

impl Runs {
    pub(super) fn add(&mut self, bytes: u64) {
        *self = Self { count: self.count + 1, bytes: self.bytes + bytes };
    }
}
