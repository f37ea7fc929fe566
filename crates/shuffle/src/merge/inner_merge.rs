//! The lower level of a wide merge: neighbouring segments, merged a block at a time.
//!
//! A merge of thousands of segments misses the processor's caches for each record. A merge of a few
//! dozen inner merges does not, nor does an inner merge while it fills a block.

use super::block::DecodedBlock;
use super::loser_tree::Merger;
use crate::Result;
use crate::cursor::{Code, Cursor};

pub(super) struct InnerMerge<C> {
    merger: Merger<C>,
    is_derived: bool,
    /// The code of the merger's current record, which is in no block yet.
    code: Option<Code>,
}

impl<C: Cursor> InnerMerge<C> {
    pub fn new(inputs: Vec<C>, is_derived: bool) -> Self {
        Self { merger: Merger::new(inputs, false), is_derived, code: None }
    }

    pub fn is_finished(&self) -> bool {
        self.code == Some(Code::END)
    }

    /// Refills `out` with about `block_len` bytes. Returns false if there are no more records.
    pub fn next(&mut self, out: &mut DecodedBlock, block_len: usize) -> Result<bool> {
        out.clear();
        let mut code = self.code.map_or_else(|| self.merger.advance(), Ok)?;
        while code != Code::END && out.used() < block_len {
            out.push(code, self.is_derived.then(|| self.merger.sort_key()), self.merger.record());
            code = self.merger.advance()?;
        }
        self.code = Some(code);
        Ok(out.len() > 0)
    }
}
