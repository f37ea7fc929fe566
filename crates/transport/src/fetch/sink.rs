//! Where fetched segments go.

use std::io::{self, Read};

use overhand_formats::ifile::SegmentLen;
use overhand_shuffle::{ErrorKind, MapOutput, MergeManager, Result};

use super::Segment;

/// Takes fetched segments. In a job it is the merge manager.
pub trait SegmentSink: Sync {
    fn wait_for_room(&self) -> Result<()>;

    /// Reads the segment from `bytes` and checks it. Then it asks `is_first`, once, and keeps the
    /// segment if so. An error is a local one, for which no map is to blame.
    fn store(
        &self,
        rank: u32,
        segment: &Segment,
        bytes: &mut dyn Read,
        is_first: &mut dyn FnMut() -> bool,
    ) -> Result<SinkOutcome>;
}

#[derive(Debug)]
pub enum SinkOutcome {
    Whole,
    /// The sink has no memory for the segment yet, and has read none of it.
    NoRoom,
    Damaged(io::Error),
}

impl SegmentSink for MergeManager {
    fn wait_for_room(&self) -> Result<()> {
        self.wait_for_room()
    }

    fn store(
        &self,
        rank: u32,
        segment: &Segment,
        bytes: &mut dyn Read,
        is_first: &mut dyn FnMut() -> bool,
    ) -> Result<SinkOutcome> {
        let len = SegmentLen { raw: segment.raw_len, part: segment.part_len };
        let Some(slot) = self.reserve(MapOutput { map: rank, len, longest_record: 0 })? else {
            return Ok(SinkOutcome::NoRoom);
        };
        match slot.fill(bytes).map_err(|error| error.into_kind()) {
            Ok(filled) => {
                if is_first() {
                    filled.commit();
                }
                Ok(SinkOutcome::Whole)
            }
            Err(ErrorKind::Damaged { cause, .. }) => Ok(SinkOutcome::Damaged(cause)),
            Err(other) => Err(other.into()),
        }
    }
}
