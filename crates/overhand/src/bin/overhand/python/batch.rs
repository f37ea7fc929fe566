//! Records in batches, which is how a Python pipeline's datasets hold them.

use std::sync::Arc;

use overhand::{Collector, Dataset, TaskResult};
use overhand_python::{BATCH_LEN, frames};

use super::source::Source;

#[derive(Default)]
pub struct Batch {
    /// What the frames are depends on the verb: records, keys with records, or groups.
    pub frames: Vec<u8>,
    /// For records as they were read: their input, and each one's position in its file.
    pub origin: Option<(Arc<Source>, Vec<u64>)>,
}

impl From<Vec<u8>> for Batch {
    fn from(frames: Vec<u8>) -> Self {
        Self { frames, origin: None }
    }
}

impl Batch {
    /// Adds a frame, and passes the batch on if it is then full.
    #[inline]
    pub fn push(&mut self, frame: &[u8], out: &mut Collector<'_, Self>) -> TaskResult {
        frames::append(frame, &mut self.frames);
        self.pass_on_if_full(out)
    }

    #[inline]
    pub fn pass_on_if_full(&mut self, out: &mut Collector<'_, Self>) -> TaskResult {
        if self.frames.len() < BATCH_LEN {
            return Ok(());
        }
        let frames = Vec::with_capacity(BATCH_LEN + BATCH_LEN / 8);
        let same_room = |(source, positions): &(Arc<Source>, Vec<u64>)| {
            (source.clone(), Vec::with_capacity(positions.capacity()))
        };
        let origin = self.origin.as_ref().map(same_room);
        out.emit(std::mem::replace(self, Self { frames, origin }))
    }

    pub fn finish(self, out: &mut Collector<'_, Self>) -> TaskResult {
        if self.frames.is_empty() { Ok(()) } else { out.emit(self) }
    }
}

pub fn unbatched(batches: Dataset<Batch>) -> Dataset<Vec<u8>> {
    batches
        .process(|batch, out| frames::split(&batch.frames).try_for_each(|it| out.emit(it.into())))
}

pub fn batched(records: Dataset<Vec<u8>>) -> Dataset<Batch> {
    records.process_with(
        || Ok(Batch::default()),
        |batch, record, out| batch.push(&record, out),
        Batch::finish,
    )
}
