//! One input of a parallel merge, with its records that are loaded and not yet in a key range.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use super::block_reader::BlockReader;
use super::span::{PooledBlock, Span, Spans};
use crate::Result;

pub(super) struct LoadedInput {
    reader: BlockReader,
    loaded: VecDeque<Span>,
}

impl LoadedInput {
    pub fn new(reader: BlockReader) -> Self {
        Self { reader, loaded: VecDeque::new() }
    }

    pub fn first(&self) -> Option<LoadedKey> {
        self.loaded.front().map(|span| LoadedKey(span.block.clone(), span.rows.start))
    }

    /// The last key that is loaded, unless the segment ends there.
    pub fn last_before_more(&self) -> Option<LoadedKey> {
        let last = self.loaded.back().filter(|_| !self.reader.is_finished());
        last.map(|span| LoadedKey(span.block.clone(), span.rows.end - 1))
    }

    /// Reads on until most of a block is loaded, or the input ends.
    pub fn fill(&mut self) -> Result<()> {
        // The target is a little under one block, so that a whole block meets it.
        let blocks = |span: &Span| span.rows.len() as f32 / span.block.len() as f32;
        while self.loaded.iter().map(blocks).sum::<f32>() < 0.75 {
            let Some(span) = self.reader.next_span()? else { break };
            self.loaded.push_back(span);
        }
        Ok(())
    }

    /// Takes the leading records of the first loaded span whose sort keys are `wanted`.
    pub fn take(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Option<Span> {
        let span = self.loaded.front_mut()?;
        let is_wanted = |row| wanted(span.block.sort_key(row));
        let (mut taken, mut left) = (span.rows.start, span.rows.end - 1);
        if !is_wanted(taken) {
            return None;
        }
        if is_wanted(left) {
            return self.loaded.pop_front();
        }
        while taken + 1 < left {
            let middle = taken.midpoint(left);
            *(if is_wanted(middle) { &mut taken } else { &mut left }) = middle;
        }
        let start = std::mem::replace(&mut span.rows.start, left);
        Some(Span { block: Arc::clone(&span.block), rows: start..left })
    }
}

/// The sort key in a row of a block.
pub(super) struct LoadedKey(Arc<PooledBlock>, usize);

impl LoadedKey {
    pub fn bytes(&self) -> &[u8] {
        self.0.sort_key(self.1)
    }
}

impl Ord for LoadedKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bytes().cmp(other.bytes())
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
