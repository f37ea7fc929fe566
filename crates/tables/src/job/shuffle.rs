//! `shuffle`: a sort by a hash of the seed and the record's place in the input.

use std::hash::Hasher;
use std::sync::{Arc, OnceLock};

use overhand_job::{Job, Partitioning, Settings, Task};
use overhand_shuffle::{Partitioner, Sink};
use overhand_storage::Result;
use siphasher::sip::SipHasher13;

use super::input::{Record, RecordMapper, input};
use super::skipped::SkippedRecords;
use super::sort::InKeyOrder;
use super::{JobSpec, RecordOutput, new_job};
use crate::Table;

pub(super) fn job(
    spec: &JobSpec,
    settings: &Settings,
    table: Arc<dyn Table>,
    seed: u64,
) -> Result<Job> {
    let output = RecordOutput::format(table.layout(false)?, &spec.parts);
    let mapper = ByPlace { seed, first_maps: OnceLock::new() };
    Ok(Job {
        partitioning: Partitioning::Custom(Arc::new(EvenRanges)),
        reducer: Arc::new(InKeyOrder(SkippedRecords::new(spec, vec![table.clone()]))),
        ..new_job(settings, vec![input(spec, table, mapper)], output)
    })
}

/// The place is the file's number and the position in it, so the order does not depend on splits.
struct ByPlace {
    seed: u64,
    /// The first map of each file.
    first_maps: OnceLock<Vec<u32>>,
}

impl RecordMapper for ByPlace {
    type State = SipHasher13;

    fn begin(&self, task: &Task) -> Result<SipHasher13> {
        let first_maps = self.first_maps.get_or_init(|| {
            let mut before = None;
            let pieces = task.plan().splits.iter().map(|mut split| split.pieces.remove(0));
            let starts = (0..).zip(pieces).filter_map(|(map, piece)| {
                // A file may be given twice in a row.
                let goes_on = |(path, start)| path == piece.path && start < piece.start;
                (!before.replace((piece.path.clone(), piece.start)).is_some_and(goes_on))
                    .then_some(map)
            });
            starts.collect()
        });
        let file = first_maps.partition_point(|&map| map <= task.partition());
        Ok(SipHasher13::new_with_keys(self.seed, file as u64))
    }

    #[inline]
    fn map(&self, of_file: &mut SipHasher13, record: Record, out: &mut dyn Sink) -> Result<()> {
        let mut hasher = *of_file;
        hasher.write(&record.position.to_le_bytes());
        out.emit(&hasher.finish().to_be_bytes(), record.bytes)
    }
}

/// Gives each shard an equal range of hashes, so that one after another they have the same order as
/// a single file.
struct EvenRanges;

impl Partitioner for EvenRanges {
    fn partition(&self, key: &[u8], _: &[u8], partitions: u32) -> Result<u32> {
        let leading = key.first_chunk().copied().map_or(0, u32::from_be_bytes);
        Ok(((u64::from(leading) * u64::from(partitions)) >> 32) as u32)
    }
}
