//! Spans of decoded records, in pooled blocks that several cursors can share.

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::block::DecodedBlock;
use crate::{Result, Segment};

/// The blocks of one merge. Blocks are reused, as the first touch of a fresh page is slow.
pub(super) struct BlockPool {
    pub block_len: usize,
    spare: Mutex<Vec<DecodedBlock>>,
    in_use: AtomicUsize,
}

impl BlockPool {
    pub fn new(block_len: usize) -> Arc<Self> {
        Arc::new(Self { block_len, spare: Mutex::default(), in_use: AtomicUsize::new(0) })
    }

    pub fn in_use(&self) -> usize {
        self.in_use.load(Relaxed)
    }

    pub fn take(self: &Arc<Self>) -> PooledBlock {
        self.in_use.fetch_add(1, Relaxed);
        let spare = self.spare.lock().ok().and_then(|mut spare| spare.pop());
        PooledBlock { block: spare.unwrap_or_default(), pool: self.clone() }
    }
}

/// A block that goes back to its pool on drop.
pub(super) struct PooledBlock {
    pub block: DecodedBlock,
    pool: Arc<BlockPool>,
}

impl Deref for PooledBlock {
    type Target = DecodedBlock;

    #[inline]
    fn deref(&self) -> &DecodedBlock {
        &self.block
    }
}

impl Drop for PooledBlock {
    fn drop(&mut self) {
        self.pool.in_use.fetch_sub(1, Relaxed);
        // A block that grew for a long record is freed, to keep the pool small.
        if self.block.capacity() <= 2 * self.pool.block_len
            && let Ok(mut spare) = self.pool.spare.lock()
        {
            spare.push(std::mem::take(&mut self.block));
        }
    }
}

/// One or more records of a block.
pub(crate) struct Span {
    pub(super) block: Arc<PooledBlock>,
    pub(super) rows: Range<usize>,
}

/// Where a cursor gets its records.
pub(crate) trait Spans {
    fn next_span(&mut self) -> Result<Option<Span>>;
    fn segment(&self) -> &Segment;
}
