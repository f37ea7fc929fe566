//! The runs of finished maps, for reducers that read them in place.
//!
//! A job with very many maps cannot keep a run for each. So whenever an aligned block of 32 maps is
//! finished, its runs may be merged into one, and so may 32 such blocks, and so on:
//!
//! ```text
//! | maps 0..1024 | 1024..1056 | 1056..1088 | 1088 | 1089 |      | 1091 |
//!                                                         still running
//! ```
//!
//! Only neighbours are merged, so each key's values stay in input order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use overhand_job::Attempt;
use overhand_shuffle::Run;

const GROUPS_IN_A_BLOCK: u32 = 32;

pub(crate) type Runs = Arc<[Run]>;

pub(crate) struct MapRuns(Mutex<State>);

struct State {
    /// By first map: one past the last map of each group, and the group's runs.
    groups: BTreeMap<u32, (u32, Runs)>,
    /// By map: the number of the attempt that was added last.
    attempts: Vec<u32>,
}

impl MapRuns {
    pub fn new(maps: u32) -> Self {
        Self(Mutex::new(State { groups: BTreeMap::new(), attempts: vec![0; maps as usize] }))
    }

    /// Adds a map's runs. For each block that this completes, `merge` gets the block's groups and
    /// the number of maps in each, and may return one run to replace them.
    ///
    /// A map that has run again replaces the whole group that held its old records. The group's
    /// other maps are then missing.
    pub fn add(&self, map: Attempt, runs: Runs, merge: impl Fn(&[Runs], u32) -> Option<Runs>) {
        let mut state = self.lock();
        state.attempts[map.task as usize] = map.number;
        state.replace(map.task..map.task + 1, runs);
        let mut maps_each = 1;
        loop {
            let block_len = maps_each * GROUPS_IN_A_BLOCK;
            let start = map.task / block_len * block_len;
            let block = start..start + block_len;
            let Some(groups) = state.whole_block(&block) else { return };
            drop(state);
            let Some(merged) = merge(&groups, maps_each) else { return };
            state = self.lock();
            // One of the maps may have run again during the merge.
            let is_same = |now: Vec<Runs>| now.iter().zip(&groups).all(|(a, b)| Arc::ptr_eq(a, b));
            if !state.whole_block(&block).is_some_and(is_same) {
                return;
            }
            state.replace(block, merged);
            maps_each = block_len;
        }
    }

    /// The runs of all maps in input order, or else the attempts whose runs are missing.
    pub fn all(&self) -> Result<Vec<Runs>, Vec<Attempt>> {
        let state = self.lock();
        let (mut missing, mut next) = (Vec::new(), 0);
        for (&start, &(end, _)) in &state.groups {
            missing.extend(next..start);
            next = end;
        }
        missing.extend(next..state.attempts.len() as u32);
        if missing.is_empty() {
            return Ok(state.groups.values().map(|(_, runs)| runs.clone()).collect());
        }
        Err(missing
            .into_iter()
            .map(|map| Attempt::map(map, state.attempts[map as usize]))
            .collect())
    }

    pub fn take_all(&self) -> Vec<Runs> {
        std::mem::take(&mut self.lock().groups).into_values().map(|(_, runs)| runs).collect()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Makes `maps` a group, in place of every group that has any of them.
    fn replace(&mut self, maps: Range<u32>, runs: Runs) {
        while let Some((&start, &(end, _))) = self.groups.range(..maps.end).next_back()
            && end > maps.start
        {
            self.groups.remove(&start);
        }
        self.groups.insert(maps.start, (maps.end, runs));
    }

    /// The groups of `block`, if it consists of [`GROUPS_IN_A_BLOCK`] of equal size.
    fn whole_block(&self, block: &Range<u32>) -> Option<Vec<Runs>> {
        let maps_each = (block.end - block.start) / GROUPS_IN_A_BLOCK;
        let group_at = |start| {
            let (end, runs) = self.groups.get(&start)?;
            (end - start == maps_each).then(|| runs.clone())
        };
        block.clone().step_by(maps_each as usize).map(group_at).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use overhand_shuffle::RunFacts;

    use super::*;

    /// A run that is never read. Its `len` says how many maps it stands for.
    fn run_of(map: u32, len: u64) -> Runs {
        let facts = RunFacts { map, len, longest_record: 0 };
        Arc::from([Run::open(Path::new(""), Path::new(""), None, facts)])
    }

    fn add(all: &MapRuns, map: Attempt) {
        all.add(map, run_of(map.task, 1), |groups, maps_each| {
            let first = groups[0][0].facts().map;
            for (group, start) in groups.iter().zip((first..).step_by(maps_each as usize)) {
                assert_eq!((group[0].facts().map, group[0].facts().len), (start, maps_each.into()));
            }
            Some(run_of(first, u64::from(maps_each) * groups.len() as u64))
        });
    }

    fn sizes(all: &MapRuns) -> Vec<u64> {
        all.all().ok().unwrap().iter().map(|runs| runs[0].facts().len).collect()
    }

    #[test]
    fn neighbours_are_merged_in_whatever_order_maps_finish() {
        for seed in 0..10 {
            let (all, mut maps) = (MapRuns::new(2082), Vec::from_iter(0..2082));
            fastrand::Rng::with_seed(seed).shuffle(&mut maps);
            maps.into_iter().for_each(|map| add(&all, Attempt::map(map, 0)));
            assert_eq!(sizes(&all), [1024, 1024, 32, 1, 1]);
        }
    }

    #[test]
    fn a_map_that_runs_again_leaves_the_rest_of_its_group_missing() {
        let all = MapRuns::new(65);
        (0..65).for_each(|map| add(&all, Attempt::map(map, 2)));
        add(&all, Attempt::map(40, 3));
        let others =
            Vec::from_iter((32..64).filter(|&map| map != 40).map(|map| Attempt::map(map, 2)));
        assert_eq!(all.all().err().unwrap(), others);
        others.into_iter().for_each(|map| add(&all, Attempt { number: 3, ..map }));
        assert_eq!(sizes(&all), [32, 32, 1]);
    }
}
