//! A leaf column's cells for the next rows, from its decoder or from scratch.
//!
//! A row needs a page of every column at once. Columns whose pages do not fit the reader's memory
//! are decoded one after another into a scratch file, and read back from there in small batches.

use std::sync::Arc;

use overhand_job::input::ReadContext;
use overhand_storage::{Disk, Result, Scratch, ScratchFile, ScratchWriter};

use super::decoder::Decoder;
use super::file::RangedFile;
use super::memory::Share;

/// A cell of up to this many bytes is copied as this many, which is faster than an exact copy.
pub const WIDE_COPY: usize = 48;
/// Each batch in a scratch file starts with its length.
const PREFIX: usize = size_of::<u64>();
const WRITE_LEN: usize = 256 << 10;

pub struct Column {
    /// Cells up to `end`, and then at least [`WIDE_COPY`] bytes that do not continue them.
    pub cells: Vec<u8>,
    pub at: usize,
    pub end: usize,
    /// Cells shorter than this take the wide copy. It is 0 if a row may have several.
    pub short_len: usize,
    origin: Origin,
}

enum Origin {
    Pages(Box<LiveColumn>),
    Scratch { offset: u64, next_len: usize },
}

pub struct LiveColumn {
    pub decoder: Box<dyn Decoder>,
    pub file: Arc<RangedFile>,
    /// The column and its row group, for messages.
    pub place: String,
    pub rows_left: usize,
    pub batch_len: usize,
    pub _memory: Share,
}

impl Column {
    /// Decodes its first rows, so that its first pages are in memory.
    pub fn new(live: LiveColumn, is_repeated: bool) -> Result<Self> {
        let (origin, short_len) =
            (Origin::Pages(live.into()), if is_repeated { 0 } else { WIDE_COPY + 1 });
        let mut column = Self { cells: Vec::new(), at: 0, end: 0, short_len, origin };
        column.refill(None)?;
        Ok(column)
    }

    /// Replaces the cells with those of the next rows. `scratch` is the file that it was moved to.
    #[inline(never)]
    pub fn refill(&mut self, scratch: Option<&RangedFile>) -> Result<()> {
        // A buffer that has grown for a long value is not kept.
        if self.cells.len() > 256 << 10 {
            self.cells = Vec::new();
        }
        self.cells.clear();
        match &mut self.origin {
            Origin::Pages(live) => {
                let rows = live.decoder.append_rows(&mut self.cells, live.batch_len);
                let rows = rows.map_err(|cause| live.file.error(&live.place, cause))?;
                live.rows_left = live.rows_left.saturating_sub(rows);
            }
            Origin::Scratch { offset, next_len } => {
                let file = scratch.expect("a column in scratch has a scratch file");
                let len = *next_len;
                self.cells.reserve_exact(len + WIDE_COPY);
                file.append(*offset, len + PREFIX, &mut self.cells)?;
                *offset += (len + PREFIX) as u64;
                *next_len = crate::parquet::cell::word(&self.cells, len) as usize;
                self.cells.truncate(len);
            }
        }
        (self.at, self.end) = (0, self.cells.len());
        self.cells.reserve_exact(WIDE_COPY);
        self.cells.extend_from_slice(&[0; WIDE_COPY]);
        Ok(())
    }

    /// Writes all its rows to `scratch`, and frees its pages.
    pub fn move_to(&mut self, scratch: &mut ColumnSpill, context: &ReadContext) -> Result<()> {
        let origin = Origin::Scratch { offset: scratch.len + PREFIX as u64, next_len: self.end };
        loop {
            scratch.append(&self.cells[..self.end])?;
            (context.progress)(0)?;
            if !matches!(&self.origin, Origin::Pages(live) if live.rows_left > 0) {
                break;
            }
            self.refill(None)?;
        }
        (self.origin, self.cells, self.end) = (origin, Vec::new(), 0);
        Ok(())
    }
}

/// The scratch file for the columns of one row group.
pub struct ColumnSpill {
    out: ScratchWriter,
    buffer: Vec<u8>,
    len: u64,
}

impl ColumnSpill {
    pub fn new(scratch: &Scratch) -> Result<Self> {
        Ok(Self { out: scratch.create("columns")?, buffer: Vec::new(), len: 0 })
    }

    pub fn finish(mut self, disk: &Disk) -> Result<(RangedFile, ScratchFile)> {
        // A batch is read together with the length that follows it.
        self.append(&[])?;
        self.out.append(&self.buffer)?;
        let file = self.out.finish()?;
        Ok((RangedFile::open(disk, file.path())?, file))
    }

    fn append(&mut self, batch: &[u8]) -> Result<()> {
        self.len += (PREFIX + batch.len()) as u64;
        self.buffer.extend_from_slice(&(batch.len() as u64).to_le_bytes());
        if self.buffer.len() + batch.len() < WRITE_LEN {
            self.buffer.extend_from_slice(batch);
            return Ok(());
        }
        self.out.append(&self.buffer)?;
        self.buffer.clear();
        self.out.append(batch)
    }
}
