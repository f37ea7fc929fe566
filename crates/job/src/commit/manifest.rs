//! The record of an attempt that succeeded.

use serde::{Deserialize, Serialize};

use crate::{Attempt, Counters, Stored};

/// What a successful attempt leaves. A task whose attempts cannot see each other is done when its
/// manifest exists, and never because of an exit code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub attempt: Attempt,
    pub counters: Counters,
    /// Whether the attempt left anything for the job's output.
    pub has_output: bool,
    /// For a map: the most bytes in any one record that it emitted.
    pub longest_record: usize,
    /// Set by [`crate::Staging::publish`].
    pub checksums: Option<Checksums>,
}

/// Checksums of the two folders that an attempt leaves: its output, and a map's `file.out`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checksums {
    /// Covers the names and sizes in the attempt's output folder, which a commit must find there.
    pub(crate) output_listing: u32,
    /// Covers the bytes in that folder too. Only a resumable job has it.
    pub(crate) output: Option<u32>,
    pub(crate) map_files: u32,
    /// If false, `map_files` covers names and sizes only, which spares a cluster's login node from
    /// reading every map's output. Reducers check each segment anyway.
    pub(crate) covers_segments: bool,
}

/// All that a commit needs of a [`Manifest`]: small enough to keep for every task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TaskOutput {
    pub attempt: Attempt,
    /// [`Checksums::output_listing`], if the manifest was published.
    pub(super) listing: Option<u32>,
}

impl Manifest {
    /// `None` if the attempt left nothing for the job's output.
    pub fn output(&self) -> Option<TaskOutput> {
        let listing = self.checksums.map(|sums| sums.output_listing);
        self.has_output.then_some(TaskOutput { attempt: self.attempt, listing })
    }
}

impl Stored for Manifest {
    const KIND: &'static str = "manifest";
    const VERSION: u32 = 1;
}
