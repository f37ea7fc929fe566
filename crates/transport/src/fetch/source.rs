//! Where fetchers read segments from: files, or a shuffle server.

use std::io::Read;

use super::fault::{Failure, Fault};
use super::scheduler::Batch;
use crate::Attempt;

/// Gives one reducer's segment of each map output.
pub trait SegmentSource: Sync {
    /// Asks for the segments of `batch`. A source that is kept waiting asks `is_wanted` now and
    /// then whether to go on.
    fn open<'a>(
        &'a self,
        batch: &'a Batch,
        is_wanted: &'a dyn Fn() -> bool,
    ) -> Result<Box<dyn Segments + 'a>, Failure>;
}

/// One segment for each attempt of a batch, in order. Reading gives the current one's bytes.
pub trait Segments: Read {
    fn next_segment(&mut self) -> Result<Segment, Failure>;

    /// What it means that the current segment, of `attempt`, could not be read or was damaged.
    fn fault(&self, attempt: Attempt) -> Fault;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub attempt: Attempt,
    pub raw_len: u64,
    pub part_len: u64,
}
