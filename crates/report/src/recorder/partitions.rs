//! What each reducer took in, and which of them failed.

use std::collections::BTreeMap;
use std::sync::Arc;

use overhand_job::{Counter, Counters};

use crate::record::{AttemptRecord, Partition, Partitions};

const MOST_LISTED: usize = 256;

#[derive(Clone, Default)]
pub struct PartitionTally {
    /// By reducer: its records and bytes. Clones share it, as it grows with the job.
    sizes: Arc<Vec<Option<(u64, u64)>>>,
    /// The reducers that have failed and not succeeded since, with the bytes of their final merges.
    failed: BTreeMap<u32, u64>,
}

impl PartitionTally {
    pub fn new(reducers: u32) -> Self {
        Self { sizes: Arc::new(vec![None; reducers as usize]), failed: BTreeMap::new() }
    }

    pub fn succeeded(&mut self, number: u32, counters: &Counters) {
        let size =
            [Counter::ReduceInputRecords, Counter::ReduceShuffleBytes].map(|it| counters.get(it));
        if let Some(partition) = Arc::make_mut(&mut self.sizes).get_mut(number as usize) {
            *partition = Some(size.into());
        }
        self.failed.remove(&number);
    }

    pub fn failed(&mut self, number: u32, attempt: &AttemptRecord) {
        // A duplicate attempt may fail after the first has succeeded.
        if self.get(number as usize).is_none() {
            let bytes = self.failed.entry(number).or_default();
            *bytes = attempt.final_merge_bytes().max(*bytes);
        }
    }

    pub fn get(&self, number: usize) -> Option<Partition> {
        let (records, bytes) = (*self.sizes.get(number)?)?;
        Some(Partition { number: number as u32, records, bytes })
    }

    pub fn finish(&self) -> Partitions {
        let stride = self.sizes.len().div_ceil(MOST_LISTED).max(1);
        let largest = |first| {
            let neighbours = (first..first + stride).filter_map(|number| self.get(number));
            neighbours.max_by_key(|partition| partition.records)
        };
        let failed = |(&number, &bytes)| Partition { number, records: 0, bytes };
        Partitions {
            measured: self.sizes.iter().flatten().count() as u32,
            records: self.sizes.iter().flatten().map(|(records, _)| records).sum(),
            stride: stride as u32,
            largest: (0..self.sizes.len()).step_by(stride).filter_map(largest).collect(),
            failed: self.failed.iter().take(MOST_LISTED).map(failed).collect(),
        }
    }
}
