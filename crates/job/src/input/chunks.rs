//! A whole file's contents, for a caller that finds the records itself.

use std::ops::Range;

use overhand_formats::Writable;
use overhand_shuffle::Result;

use super::pieces::{self, Meter, PieceReader};
use super::window::Window;
use super::{InputFormat, Piece, ReadContext, RecordReader, Split};

/// Gives each file to one map, decompressed, as values of any length but 0.
#[derive(Clone, Copy, Debug)]
pub struct ChunkInput;

impl InputFormat for ChunkInput {
    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        pieces::open::<ChunkReader>(self, split, context)
    }
}

struct ChunkReader {
    window: Window,
    chunk: Range<usize>,
    offset: u64,
}

impl PieceReader for ChunkReader {
    type Format = ChunkInput;

    fn open(format: &ChunkInput, piece: &Piece, context: &ReadContext) -> Result<Self> {
        Ok(Self { window: Window::open(format, piece, 0, context)?, chunk: 0..0, offset: 0 })
    }

    fn types(&self) -> (Writable, Writable) {
        (Writable::Null, Writable::Bytes)
    }

    fn advance(&mut self) -> Result<bool> {
        self.offset = self.window.offset();
        let has_more = self.window.fill_to(1)?;
        self.chunk = self.window.take(self.window.unread().len());
        Ok(has_more)
    }

    fn record(&self) -> (&[u8], &[u8]) {
        (&[], self.window.bytes(self.chunk.clone()))
    }

    fn offset(&self) -> u64 {
        self.offset
    }

    fn meter(&self) -> &Meter {
        &self.window.meter
    }
}
