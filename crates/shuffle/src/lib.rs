//! The shuffle engine of overhand. It knows nothing of jobs, processes or sockets.
//!
//! ```text
//! emit -> [FoldTable] -> Collector -> Run -+-------------------------------------+-> merge -> Groups
//!                                          +-> merge_spills -> ... MergeManager -+
//! ```
//!
//! Programs should use the `overhand` crate: this one's API may change in any release.

mod combine;
mod cursor;
mod event;
mod map_side;
mod memory;
mod merge;
mod order;
mod record;
mod reduce_side;
mod run;
mod shuffle;
mod tally;

pub use combine::Combiner;
pub use event::{Event, Merge, MergeKind, RunSummary, Spill};
pub use map_side::collector::Collector;
pub use map_side::frequent_keys::{FrequentKey, KeptKey};
pub use map_side::hash_combine::FoldTable;
pub use map_side::merge_spills::{merge_runs, merge_spills};
pub use map_side::partition::{HashPartitioner, MAX_PARTITIONS, Partitioner, TotalOrder};
pub use map_side::ring::{Ring, RingShape};
pub use map_side::spill::{Hold, SpillOptions};
pub use memory::budget::{Budget, Reservation};
pub use merge::{
    MergeLimits, RangeOutput, RangeWriter, merge, merge_in_groups, merge_in_ranges, merge_into_one,
    segments_of,
};
pub use order::key_order::{Grouping, KeyOrder, SortKey, append_field};
pub use overhand_storage::{
    Cancel, Disk, Error, ErrorKind, FileReader, FileSystem, FileWriter, OsFileSystem, Place,
    ReadAt, Result, Scratch, Status, WriteFile, quote,
};
pub use record::Sink;
pub use reduce_side::groups::Groups;
pub use reduce_side::merge_manager::{Filled, MapOutput, MergeManager, MergeRules, Slot};
pub use run::file_reader::spare_descriptors;
pub use run::segment::Segment;
pub use run::sorted_run::{Run, RunFacts};
pub use shuffle::Shuffle;
pub use tally::{Count, Tally};
