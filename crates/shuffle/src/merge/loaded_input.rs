//! One input of a parallel merge, with its records that are loaded and not yet in a key range.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use super::block_reader::BlockReader;
use super::span::{PooledBlock, Span, Spans};
use crate::Result;

pub(super) struct LoadedInput {
    reader: BlockReader,
    /// Each span with the key of its last record.
    loaded: VecDeque<(Span, LoadedKey)>,
}

impl LoadedInput {
    pub fn new(reader: BlockReader) -> Self {
        Self { reader, loaded: VecDeque::new() }
    }

    pub fn first(&self) -> Option<LoadedKey> {
        self.loaded.front().map(|(span, _)| LoadedKey::of(span, span.rows.start))
    }

    /// The last key of the first `blocks` that are loaded, unless the segment ends there.
    pub fn last_before_more(&self, blocks: usize) -> Option<LoadedKey> {
        let is_end = self.loaded.len() <= blocks && self.reader.is_finished();
        let last = self.loaded.iter().take(blocks).next_back().filter(|_| !is_end);
        last.map(|(_, key)| key.clone())
    }

    /// The key after which reading would go on, if there is more to read.
    pub fn read_up_to(&self) -> Option<LoadedKey> {
        self.last_before_more(usize::MAX)
    }

    pub fn read_ahead(&mut self, blocks: usize) -> Result<()> {
        (0..blocks).try_for_each(|_| self.read_block().map(drop))
    }

    fn read_block(&mut self) -> Result<bool> {
        let Some(span) = self.reader.next_span()? else { return Ok(false) };
        let last = LoadedKey::of(&span, span.rows.end - 1);
        self.loaded.push_back((span, last));
        Ok(true)
    }

    /// Reads on until most of a block is loaded, or the input ends.
    pub fn fill(&mut self) -> Result<()> {
        // The target is a little under one block, so that a whole block meets it.
        let blocks = |(span, _): &(Span, _)| span.rows.len() as f32 / span.block.len() as f32;
        while self.loaded.iter().take(2).map(blocks).sum::<f32>() < 0.75 && self.read_block()? {}
        Ok(())
    }

    /// Takes the leading records of the first loaded span whose sort keys are `wanted`.
    pub fn take(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Option<Span> {
        let (span, _) = self.loaded.front_mut()?;
        let is_wanted = |row| wanted(span.block.sort_key(row));
        let (mut taken, mut left) = (span.rows.start, span.rows.end - 1);
        if !is_wanted(taken) {
            return None;
        }
        if is_wanted(left) {
            return self.loaded.pop_front().map(|(span, _)| span);
        }
        while taken + 1 < left {
            let middle = taken.midpoint(left);
            // Only one thread can be cutting, and these keys have long left the cache.
            span.block.prefetch(taken.midpoint(middle));
            span.block.prefetch(middle.midpoint(left));
            *(if is_wanted(middle) { &mut taken } else { &mut left }) = middle;
        }
        let start = std::mem::replace(&mut span.rows.start, left);
        Some(Span { block: Arc::clone(&span.block), rows: start..left })
    }
}

/// The sort key in a row of a block.
#[derive(Clone)]
pub(super) struct LoadedKey {
    /// The first bytes, padded with zeros. Most comparisons end here, and wait for no memory.
    head: u128,
    block: Arc<PooledBlock>,
    row: usize,
}

impl LoadedKey {
    fn of(span: &Span, row: usize) -> Self {
        let mut head = [0; 16];
        head.iter_mut().zip(span.block.sort_key(row)).for_each(|(to, byte)| *to = *byte);
        Self { head: u128::from_be_bytes(head), block: span.block.clone(), row }
    }

    pub fn bytes(&self) -> &[u8] {
        self.block.sort_key(self.row)
    }
}

impl Ord for LoadedKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.head.cmp(&other.head).then_with(|| self.bytes().cmp(other.bytes()))
    }
}

impl PartialOrd for LoadedKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for LoadedKey {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}

impl Eq for LoadedKey {}
