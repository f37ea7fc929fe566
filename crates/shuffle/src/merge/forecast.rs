//! Reading ahead for a merge of sorted input.
//!
//! There, a range takes many blocks of a few segments, and only one thread can read a segment. So
//! the threads read the segments that will be needed next, which their last keys foretell.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::block_reader::BlockReader;
use super::loaded_input::LoadedInput;
use super::span::BlockPool;
use crate::{Result, Segment};

pub(super) struct Forecast {
    pool: Arc<BlockPool>,
    /// Reading ahead stops while this many blocks are in use.
    most_blocks: usize,
    /// The blocks that are read at once, and the most that one cut takes from an input.
    pub batch: usize,
    is_wanted: AtomicBool,
}

impl Forecast {
    /// `readers` are at least one. Of the merge's `3 + 2 * threads` blocks for each, `1 + threads`
    /// are left free, in case the next ranges come from every input.
    pub fn new(readers: &[BlockReader], segments: &[Segment], threads: usize) -> Self {
        let pool = readers[0].pool().clone();
        // Blocks of long records are larger than the layout counts on, so none is read early.
        let is_safe = segments.iter().all(|it| it.longest_record < pool.block_len / 2);
        Self {
            most_blocks: if is_safe { readers.len() * (2 + threads) } else { 0 },
            batch: (readers.len() / 8).max(2),
            is_wanted: AtomicBool::new(false),
            pool,
        }
    }

    /// Says whether the last range came from few of the inputs.
    pub fn set_wanted(&self, is_wanted: bool) {
        self.is_wanted.store(is_wanted, Relaxed);
    }

    /// Reads a batch of the input that will run out first, of those that no thread is reading.
    /// False if the input does not seem sorted, or if no block is free.
    pub fn read_batch(&self, inputs: &[Mutex<LoadedInput>]) -> Result<bool> {
        if !self.is_wanted.load(Relaxed) || self.pool.in_use() + self.batch > self.most_blocks {
            return Ok(false);
        }
        let ends = inputs.iter().filter_map(|it| Some((it.try_lock().ok()?.read_up_to()?, it)));
        match ends.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, input)| input.try_lock()) {
            Some(Ok(mut input)) => input.read_ahead(self.batch).map(|()| true),
            Some(Err(_)) | None => Ok(false),
        }
    }
}
