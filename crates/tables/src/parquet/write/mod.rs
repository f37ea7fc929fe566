//! Writes rows as a Parquet file. Blocks, pages and row groups are cut by the rows alone, so the
//! bytes do not depend on the threads.
//!
//! ```text
//! rows ─► blocks ─► a thread for each row group ─► column chunks ─► file, in order
//! ```

mod chunk;
mod dictionary;
mod file;
mod hybrid;
mod plain;
mod pool;
mod row_group;
mod statistics;

use std::io::BufWriter;

use bytes::Bytes;
use overhand_storage::{Error, Result};
use parquet::errors::ParquetError;
use parquet::file::metadata::SortingColumn;

use super::schema::Schema;
use crate::{Encoding, OutputStream, TableWriter, WriterResources, frames};
use file::FileWriter;
use pool::EncoderPool;
use row_group::Block;

/// A row group is in memory until it is complete. Its rows may all wait while its pages are made.
const ROW_GROUP_LEN: usize = 12 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;
/// For dictionaries, open pages and spare blocks.
const WORKING_MEMORY: usize = 6 << 20;
const WRITE_LEN: usize = 256 << 10;

pub struct ParquetEncoding {
    pub schema: Schema,
    pub sorting: Vec<SortingColumn>,
}

impl Encoding for ParquetEncoding {
    fn writer(
        &self,
        out: Box<dyn OutputStream>,
        resources: WriterResources,
    ) -> Result<Box<dyn TableWriter>> {
        let out = BufWriter::with_capacity(WRITE_LEN, out);
        Ok(Box::new(Writer {
            file: FileWriter::new(out, self.schema.clone(), self.sorting.clone()).map_err(error)?,
            pool: EncoderPool::new(self.schema.leaves.clone(), resources.threads),
            block: Block::default(),
            group_len: 0,
            group_rows: 0,
        }))
    }

    fn memory_per_thread(&self) -> usize {
        // Rows hold integers trimmed, so a group's pages can be the larger of the two.
        ROW_GROUP_LEN + ROW_GROUP_LEN * 5 / 4 + WORKING_MEMORY
    }
}

struct Writer {
    file: FileWriter<BufWriter<Box<dyn OutputStream>>>,
    pool: EncoderPool,
    block: Block,
    group_len: usize,
    group_rows: usize,
}

impl Writer {
    #[inline]
    fn count(&mut self, record: &[u8]) {
        self.block.count(record);
        self.group_len += record.len();
        self.group_rows += 1;
    }

    fn end_block(&mut self, is_last: bool) -> Result<(), ParquetError> {
        if self.block.is_empty() {
            return Ok(());
        }
        self.pool.take(&mut self.block)?;
        if is_last || self.group_len >= ROW_GROUP_LEN || self.group_rows >= ROW_GROUP_ROWS {
            (self.group_len, self.group_rows) = (0, 0);
            if let Some(group) = self.pool.end_group()? {
                self.file.append(group)?;
            }
        }
        Ok(())
    }
}

impl TableWriter for Writer {
    fn write(&mut self, record: &[u8]) -> Result<()> {
        if !self.block.has_room_for(record) {
            self.end_block(false).map_err(error)?;
        }
        self.count(record);
        self.block.push(record);
        Ok(())
    }

    fn keep(&mut self, records: Bytes) -> Result<()> {
        let (mut start, mut end) = (0, 0);
        for record in frames::records(&records) {
            if !self.block.has_room_for(record) {
                self.block.keep(records.slice(std::mem::replace(&mut start, end)..end));
                self.end_block(false).map_err(error)?;
            }
            self.count(record);
            end += frames::HEAD_LEN + record.len();
        }
        self.block.keep(records.slice(start..));
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.end_block(true).map_err(error)?;
        while let Some(group) = self.pool.oldest().map_err(error)? {
            self.file.append(group).map_err(error)?;
        }
        let out = self.file.finish().map_err(error)?.into_inner();
        out.map_err(Into::into).and_then(|out| out.finish()).map_err(Error::from_io)
    }
}

/// The stream's own errors already name the file.
fn error(cause: ParquetError) -> Error {
    super::own_error(cause)
        .unwrap_or_else(|it| Error::failed(format!("cannot write Parquet: {it}")))
}
