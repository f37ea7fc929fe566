//! What is stored of one attempt of a task.

use std::ops::Range;

use overhand_job::Phase;
use overhand_shuffle::{MergeKind, RingShape};
use serde::{Deserialize, Serialize};

use super::stored;

stored! {
    struct AttemptRecord {
        /// The attempt's name, such as `m_000003_0`.
        name: String,
        start: u64,
        end: u64,
        ending: Ending,
        /// The attempt's phases, each with its start time.
        phases: Vec<(Phase, u64)>,
        /// How long a reducer copied before the last map had ended.
        #[serde(skip_serializing_if = "is_default")]
        waited: u64,
        #[serde(skip_serializing_if = "is_default")]
        in_scripts: u64,
        #[serde(skip_serializing_if = "String::is_empty")]
        input: String,
        records_in: u64,
        records_out: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        spills: Vec<Spill>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        merges: Vec<Merge>,
        /// A map's spills or a reducer's merges that are not listed.
        steps_left_out: u64,
        /// A map's extra passes that are not listed.
        #[serde(skip_serializing_if = "is_default")]
        passes_left_out: u64,
        /// Whether a map's only spill became its `file.out`.
        #[serde(skip_serializing_if = "is_default")]
        is_renamed: bool,
    }

    /// A buffer that was sorted, whether or not it went to disk.
    struct Spill {
        start: u64,
        end: u64,
        bytes: u64,
        on_disk: bool,
        /// `None` for a record too large for the ring.
        ring: Option<RingShape>,
    }

    /// Runs that no listed merge made.
    #[derive(Copy)]
    struct Runs {
        count: u32,
        bytes: u64,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    pub kind: MergeKind,
    pub start: u64,
    pub end: u64,
    /// The bytes that the merge wrote or, for the final merge, that it read.
    pub bytes: u64,
    /// The earlier merges whose outputs it read, by their place in the list.
    pub merges: Vec<usize>,
    pub from_memory: Runs,
    pub from_disk: Runs,
    /// In a map: the spills whose records it merged, counted from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spills: Option<Range<usize>>,
    /// A map merges one partition at a time. This many had this extra pass, and `bytes` is their sum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u64>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Succeeded,
    Failed,
    /// The attempt was stopped because it was no longer needed.
    #[default]
    Stopped,
}

impl AttemptRecord {
    pub fn took(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    pub fn busy(&self) -> u64 {
        self.took().saturating_sub(self.waited)
    }

    /// The bytes that a reducer's final merge had to read, or 0 if it never began.
    pub(crate) fn final_merge_bytes(&self) -> u64 {
        self.merges.last().filter(|it| it.kind == MergeKind::Final).map_or(0, |it| it.bytes)
    }
}
