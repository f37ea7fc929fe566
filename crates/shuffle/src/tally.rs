//! What a task's part of the shuffle did, in numbers.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    CollectedRecords,
    /// The collected records' length, as Hadoop serialises them.
    CollectedBytes,
    CombineInputRecords,
    CombineOutputRecords,
    RecordsWrittenToDisk,
    RecordsReadFromDisk,
    /// The bytes that all merges read, uncompressed.
    BytesMerged,
    Spills,
    SpillsRenamed,
    SpillIndexesWritten,
    OversizedRecords,
    CollectorWaits,
    IntermediateMergePasses,
    FetchedBytes,
    FetchedToMemory,
    FetchedToDisk,
    FetchWaits,
    MemoryToMemoryMerges,
    MemoryToDiskMerges,
    MemoryFlushes,
    DiskToDiskMerges,
}

/// A number for each [`Count`]. Added to for each block, spill or merge, never for each record.
#[derive(Debug, Default)]
pub struct Tally([AtomicU64; Count::DiskToDiskMerges as usize + 1]);

impl Tally {
    pub fn add(&self, count: Count, amount: u64) {
        self.0[count as usize].fetch_add(amount, Relaxed);
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|count| count.store(0, Relaxed));
    }

    pub fn get(&self, count: Count) -> u64 {
        self.0[count as usize].load(Relaxed)
    }
}
