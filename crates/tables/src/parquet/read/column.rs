//! A leaf column's cells for the next rows, from its decoder or from scratch.
//!
//! A row needs a page of every column at once. Columns whose pages do not fit the reader's memory
//! are decoded one after another into a scratch file, and read back from there in small batches.

use std::sync::Arc;

use overhand_job::input::ReadContext;
use overhand_storage::Result;

use super::decoder::Decoder;
use super::file::RangedFile;
use super::memory::Share;
use super::spill::{SpillReader, SpillWriter, SpilledBatch};

/// A cell of up to this many bytes is copied as this many, which is faster than an exact copy.
pub const WIDE_COPY: usize = 48;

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
    /// The batch that comes next.
    Scratch(SpilledBatch),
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

    /// Replaces the cells with those of the next rows. `spill` is the file that it was moved to.
    #[inline(never)]
    pub fn refill(&mut self, spill: Option<&mut SpillReader>) -> Result<()> {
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
            Origin::Scratch(batch) => {
                let spill = spill.expect("a column in scratch has a scratch file");
                *batch = spill.read(*batch, &mut self.cells)?;
            }
        }
        (self.at, self.end) = (0, self.cells.len());
        self.cells.reserve_exact(WIDE_COPY);
        self.cells.extend_from_slice(&[0; WIDE_COPY]);
        Ok(())
    }

    /// Writes all its rows to `spill`, and frees its pages.
    pub fn move_to(&mut self, spill: &mut SpillWriter, context: &ReadContext) -> Result<()> {
        let first = spill.append(&self.cells[..self.end])?;
        while matches!(&self.origin, Origin::Pages(live) if live.rows_left > 0) {
            (context.progress)(0)?;
            self.refill(None)?;
            spill.append(&self.cells[..self.end])?;
        }
        (self.origin, self.cells, self.end) = (Origin::Scratch(first), Vec::new(), 0);
        Ok(())
    }
}
