//! Encodes rows into the column chunks of a row group.

use parquet::errors::Result;
use parquet::schema::types::SchemaDescriptor;

use super::chunk::{Chunk, ChunkEncoder, Limits, Workspace};

/// A block stays in a core's cache while each column takes its cells.
pub const BLOCK_LEN: usize = 128 << 10;
const BLOCK_ROWS: usize = 1024;

/// Rows back to back. Pages end between blocks, so blocks are cut by the rows alone.
#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    starts: Vec<u32>,
}

impl Block {
    #[inline]
    pub fn push(&mut self, row: &[u8]) {
        self.starts.push(self.bytes.len() as u32);
        self.bytes.extend_from_slice(row);
    }

    #[inline]
    pub fn has_room_for(&self, row: &[u8]) -> bool {
        self.bytes.len() + row.len() <= BLOCK_LEN && self.starts.len() < BLOCK_ROWS
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }
}

pub struct RowGroup {
    pub rows: usize,
    pub chunks: Vec<Chunk>,
}

pub struct RowGroupEncoder {
    columns: Vec<ChunkEncoder>,
    work: Workspace,
    rows: usize,
}

impl RowGroupEncoder {
    pub fn new(schema: &SchemaDescriptor) -> Self {
        let limits = Limits::new(schema.num_columns());
        let columns = schema.columns().iter().map(|it| ChunkEncoder::new(it.clone(), limits));
        Self { columns: columns.collect(), work: Workspace::default(), rows: 0 }
    }

    /// Takes the rows of `block`, and leaves it empty.
    pub fn take(&mut self, block: &mut Block) -> Result<()> {
        self.rows += block.starts.len();
        for column in &mut self.columns {
            column.take(&block.bytes, &mut block.starts, &mut self.work)?;
        }
        block.starts.clear();
        block.bytes.clear();
        block.bytes.shrink_to(BLOCK_LEN);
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
