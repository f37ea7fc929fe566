//! Encodes rows into the column chunks of a row group.

use bytes::Bytes;
use parquet::errors::Result;
use parquet::schema::types::SchemaDescriptor;

use super::chunk::{Chunk, ChunkEncoder, Limits, Workspace};
use crate::frames;

/// A block stays in a core's cache while each column takes its cells.
pub const BLOCK_LEN: usize = 128 << 10;
const BLOCK_ROWS: usize = 1024;

/// Rows back to back. Pages end between blocks, so blocks are cut by the rows alone.
#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    starts: Vec<u32>,
    /// Framed rows that follow those in `bytes`, and which the encoding thread moves there.
    kept: Vec<Bytes>,
    /// These count the kept rows too.
    len: usize,
    rows: usize,
}

impl Block {
    #[inline]
    pub fn has_room_for(&self, row: &[u8]) -> bool {
        self.len + row.len() <= BLOCK_LEN && self.rows < BLOCK_ROWS
    }

    /// Counts a row, which must follow by [`Self::push`] or [`Self::keep`].
    #[inline]
    pub fn count(&mut self, row: &[u8]) {
        (self.len, self.rows) = (self.len + row.len(), self.rows + 1);
    }

    #[inline]
    pub fn push(&mut self, row: &[u8]) {
        if !self.kept.is_empty() {
            self.copy_kept();
        }
        self.starts.push(self.bytes.len() as u32);
        self.bytes.extend_from_slice(row);
    }

    pub fn keep(&mut self, rows: Bytes) {
        self.kept.push(rows);
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    fn copy_kept(&mut self) {
        for rows in std::mem::take(&mut self.kept) {
            frames::records(&rows).for_each(|row| self.push(row));
        }
    }
}

pub struct RowGroup {
    pub rows: usize,
    pub chunks: Vec<Chunk>,
}

pub struct RowGroupEncoder {
    columns: Vec<ChunkEncoder>,
    work: Workspace,
    /// Where kept rows are copied together.
    buffer: Vec<u8>,
    rows: usize,
}

impl RowGroupEncoder {
    pub fn new(schema: &SchemaDescriptor) -> Self {
        let limits = Limits::new(schema.num_columns());
        let columns = schema.columns().iter().map(|it| ChunkEncoder::new(it.clone(), limits));
        Self { columns: columns.collect(), work: Workspace::default(), buffer: Vec::new(), rows: 0 }
    }

    /// Takes the rows of `block`, and leaves it empty.
    pub fn take(&mut self, block: &mut Block) -> Result<()> {
        // A block that waits with kept rows must not hold a buffer as well.
        let has_kept = !block.kept.is_empty();
        if has_kept && block.bytes.is_empty() {
            block.bytes = std::mem::take(&mut self.buffer);
        }
        block.copy_kept();
        self.rows += std::mem::take(&mut block.rows);
        for column in &mut self.columns {
            column.take(&block.bytes, &mut block.starts, &mut self.work)?;
        }
        block.len = 0;
        block.starts.clear();
        block.bytes.clear();
        block.bytes.shrink_to(BLOCK_LEN);
        if has_kept {
            self.buffer = std::mem::take(&mut block.bytes);
        }
        Ok(())
    }

    /// Ends the row group. The encoder is then ready for another.
    pub fn finish(&mut self) -> Result<RowGroup> {
        let chunks = self.columns.iter_mut().map(|column| column.finish(&mut self.work));
        Ok(RowGroup {
            chunks: chunks.collect::<Result<_>>()?,
            rows: std::mem::take(&mut self.rows),
        })
    }
}
