//! The shuffle engine of overhand. It knows nothing of jobs, processes or sockets.
//!
//! ```text
//! emit -> [FoldTable] -> Collector -> Run -+-------------------------------------+-> merge -> Groups
//!                                          +-> merge_spills -> ... MergeManager -+
//! ```
//!
//! Programs should use the `overhand` crate: this one's API may change in any release.

mod budget;
mod cancel;
mod collector;
mod combine;
mod cursor;
mod event;
mod fetched;
mod fold;
mod frequent;
mod groups;
mod map_output;
mod memory;
mod merge;
mod order;
mod partition;
mod pieces;
mod record;
mod ring;
mod run;
mod run_writer;
mod segment;
mod shuffle;
mod spill;
mod store;
mod tally;
mod words;

pub use budget::{Budget, Reservation};
pub use cancel::Cancel;
pub use collector::Collector;
pub use combine::Combiner;
pub use event::{Event, Merge, MergeKind, RunSummary, Spill};
pub use fetched::{Filled, MapOutput, MergeManager, MergeRules, Slot};
pub use fold::FoldTable;
pub use frequent::FrequentKey;
pub use groups::Groups;
pub use map_output::merge_spills;
pub use merge::{MergeLimits, SliceOutput, merge, merge_in_slices, merge_into_one, segments_of};
pub use order::{Grouping, KeyOrder, SortKey, append_field};
pub use overhand_storage::{
    Clearing, Disk, Error, ErrorKind, FileReader, FileSystem, FileWriter, OsFileSystem,
    OwnedFolder as Claim, ReadAt, Result, Scratch, Status, WriteFile, quote,
};
pub use partition::{HashPartitioner, MAX_PARTITIONS, Partitioner, TotalOrder};
pub use record::Sink;
pub use ring::{Ring, RingShape};
pub use run::{Run, RunFacts};
pub use segment::Segment;
pub use shuffle::Shuffle;
pub use spill::{Hold, SpillOptions};
pub use store::spare_descriptors;
pub use tally::{Count, Tally};
