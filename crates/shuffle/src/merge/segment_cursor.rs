//! A cursor over the records of a segment, or of a part of one.

use std::sync::Arc;

use super::block::DecodedBlock;
use super::span::{PooledBlock, Spans};
use crate::Result;
use crate::cursor::{Code, Cursor};

pub(crate) struct SegmentCursor<S> {
    block: Option<Arc<PooledBlock>>,
    row: usize,
    end: usize,
    /// The spans are boxed, so that all the cursors of a merge lie in a few cache lines.
    spans: Box<S>,
}

impl<S: Spans> SegmentCursor<S> {
    pub fn new(spans: S) -> Self {
        Self { block: None, row: 0, end: 0, spans: Box::new(spans) }
    }

    #[inline(always)]
    fn block(&self) -> &DecodedBlock {
        self.block.as_ref().expect("the cursor is on a record")
    }

    #[inline(never)]
    fn next_span(&mut self) -> Result<Code> {
        // The old block returns to the pool first, so that the next read can reuse it.
        let is_first = self.block.take().is_none();
        let Some(span) = self.spans.next_span()? else { return Ok(Code::END) };
        (self.row, self.end) = (span.rows.start, span.rows.end);
        let block = self.block.insert(span.block);
        Ok(if is_first { Code::first(block.sort_key(self.row)) } else { block.code(self.row) })
    }
}

impl<S: Spans> Cursor for SegmentCursor<S> {
    #[inline(always)]
    fn advance(&mut self) -> Result<Code> {
        if self.row + 1 >= self.end {
            return self.next_span();
        }
        self.row += 1;
        self.block().prefetch(self.row);
        Ok(self.block().code(self.row))
    }

    #[inline]
    fn sort_key(&self) -> &[u8] {
        self.block().sort_key(self.row)
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        self.block().record(self.row)
    }

    #[inline]
    fn map(&self) -> u32 {
        let segment = self.spans.segment();
        if segment.tagged { self.block().tag(self.row) } else { segment.maps.start }
    }
}
