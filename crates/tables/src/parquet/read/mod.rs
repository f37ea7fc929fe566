//! Reads the rows of a piece of a Parquet file, as [`cell`]s.
//!
//! ```text
//! ranged reads ─► pages ─► decoder ─► each column's cells ─► a row
//! ```

mod column;
mod decoder;
mod file;
mod memory;
mod pages;
mod slices;
mod spill;

use std::sync::Arc;

use overhand_job::input::{Piece, ReadContext};
use overhand_job::keys;
use overhand_job::settings::format_size;
use overhand_storage::{Error, Result};
use parquet::basic::Encoding;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};

pub use file::RangedFile;
pub use slices::pieces;

use super::cell;
use super::schema::{FileColumn, Schema};
use column::{Column, LiveColumn, WIDE_COPY};
use decoder::ColumnInput;
use memory::PageMemory;
use pages::Pages;
use slices::Slice;
use spill::{SpillReader, SpillWriter};

const LEAST_MEMORY: usize = 2 << 20;
const MOST_MEMORY: usize = 64 << 20;
/// Progress is reported, and cancellation seen, after this many bytes of rows.
const PROGRESS_LEN: usize = 256 << 10;

/// The memory to set aside for a reader of this file. With less it works through scratch.
pub fn planned_memory(footer: &ParquetMetaData, context: &ReadContext) -> usize {
    // Most writers end a page, and a dictionary, at 1 MiB.
    let of_chunk = |chunk: &ColumnChunkMetaData| {
        (chunk.uncompressed_size().clamp(0, 1 << 20) as usize) * 4 + pages::decoder_memory(chunk)
    };
    let of_group = |group: &RowGroupMetaData| group.columns().iter().map(of_chunk).sum::<usize>();
    let wanted = footer.row_groups().iter().map(of_group).max().unwrap_or(0) * 2;
    wanted.clamp(LEAST_MEMORY, page_memory_within(context.reserve_max))
}

/// The most that a reader is given of a job's budget.
pub fn page_memory_within(budget: usize) -> usize {
    (budget / 12).clamp(LEAST_MEMORY, MOST_MEMORY)
}

fn is_delta(chunk: &ColumnChunkMetaData) -> bool {
    // `RLE` is the encoding of the levels.
    chunk.encodings().filter(|&it| it != Encoding::RLE).eq([Encoding::DELTA_BINARY_PACKED])
}

pub struct RowReader {
    file: Arc<RangedFile>,
    footer: Arc<ParquetMetaData>,
    context: ReadContext,
    memory: Arc<PageMemory>,
    sources: Vec<FileColumn>,
    slices: std::vec::IntoIter<Slice>,
    columns: Vec<Column>,
    spill: Option<SpillReader>,
    rows_in_slice: usize,
    next_row: u64,
    /// The current row, and room for the wide copies of the next.
    row: Vec<u8>,
    /// Where each column starts in the row, and where the last ends.
    starts: Vec<usize>,
    progress: Progress,
}

/// Credits a piece's stored bytes in proportion to its rows.
struct Progress {
    rows_left: u64,
    bytes_left: u64,
    new_rows: u64,
    new_len: usize,
}

/// A row, with the place of each leaf column in it.
#[derive(Clone, Copy)]
pub struct RowCells<'a> {
    pub bytes: &'a [u8],
    pub starts: &'a [usize],
    /// Its number in the file, from 0.
    pub number: u64,
}

impl RowReader {
    /// The rows come in the form of `schema`. `memory` is what [`planned_memory`] gave.
    pub fn new(
        file: RangedFile,
        footer: Arc<ParquetMetaData>,
        piece: &Piece,
        schema: &Schema,
        memory: usize,
        context: &ReadContext,
    ) -> Result<Self> {
        let sources = schema.columns_in(footer.file_metadata().schema_descr());
        let sources =
            sources.ok_or_else(|| file.damaged("its schema has changed since the job began"))?;
        let slices = slices::of_piece(piece, &footer);
        let rows_left = slices.iter().map(|slice| slice.rows.len() as u64).sum();
        Ok(Self {
            memory: PageMemory::new(memory, context, file.path.display().to_string()),
            file: Arc::new(file),
            footer,
            context: context.clone(),
            slices: slices.into_iter(),
            columns: Vec::new(),
            spill: None,
            rows_in_slice: 0,
            next_row: 0,
            row: vec![0; sources.len() * WIDE_COPY],
            starts: vec![0; sources.len() + 1],
            sources,
            progress: Progress { rows_left, bytes_left: piece.len, new_rows: 0, new_len: 0 },
        })
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<RowCells<'_>>> {
        if self.rows_in_slice == 0 && !self.open_next_slice()? {
            return Ok(None);
        }
        let len = self.assemble()?;
        self.rows_in_slice -= 1;
        self.next_row += 1;
        self.progress.new_rows += 1;
        self.progress.new_len += len;
        if self.progress.new_len >= PROGRESS_LEN {
            self.report_progress()?;
        }
        Ok(Some(RowCells {
            bytes: &self.row[..len],
            starts: &self.starts,
            number: self.next_row - 1,
        }))
    }

    /// Copies each column's next cells into the row, and returns its length.
    fn assemble(&mut self) -> Result<usize> {
        let (mut len, slack) = (0, self.columns.len() * WIDE_COPY);
        for (column, end) in self.columns.iter_mut().zip(&mut self.starts[1..]) {
            if column.at == column.end {
                column.refill(self.spill.as_mut())?;
            }
            let wide = &column.cells[column.at..column.at + WIDE_COPY];
            let mut cells_len = cell::least_len(wide[0]);
            if cells_len < column.short_len {
                self.row[len..len + WIDE_COPY].copy_from_slice(wide);
            } else {
                let cells = &column.cells[column.at..cell::column_end(&column.cells, column.at)];
                cells_len = cells.len();
                if self.row.len() < len + cells_len + slack {
                    check_len(len + cells_len, &self.file, self.next_row, &self.context)?;
                    self.row.resize(len + cells_len + slack, 0);
                }
                self.row[len..len + cells_len].copy_from_slice(cells);
            }
            column.at += cells_len;
            len += cells_len;
            *end = len;
        }
        Ok(len)
    }

    #[inline(never)]
    fn report_progress(&mut self) -> Result<()> {
        let Progress { rows_left, bytes_left, new_rows, .. } = self.progress;
        let bytes = (u128::from(bytes_left) * u128::from(new_rows)).checked_div(rows_left.into());
        let bytes = bytes.map_or(bytes_left, |bytes| bytes as u64);
        let (rows_left, bytes_left) = (rows_left - new_rows, bytes_left - bytes);
        self.progress = Progress { rows_left, bytes_left, new_rows: 0, new_len: 0 };
        (self.context.progress)(bytes)
    }

    #[inline(never)]
    fn open_next_slice(&mut self) -> Result<bool> {
        self.columns.clear();
        self.spill = None;
        self.report_progress()?;
        let Some(slice) = self.slices.next() else { return Ok(false) };
        let mut spill = None;
        for source in &self.sources {
            let mut column = self.open_column(&slice, source)?;
            // The rest is for the columns' batches, and for pages longer than the first.
            if self.memory.held() > self.memory.planned / 4 * 3
                && let Some(scratch) = &self.context.scratch
            {
                let spill = match &mut spill {
                    Some(spill) => spill,
                    none => none.insert(SpillWriter::new(scratch)?),
                };
                column.move_to(spill, &self.context)?;
            }
            self.columns.push(column);
        }
        self.spill = spill.map(|it| it.finish(&self.context.disk)).transpose()?;
        (self.rows_in_slice, self.next_row) = (slice.rows.len(), slice.first_row);
        Ok(true)
    }

    fn open_column(&self, slice: &Slice, source: &FileColumn) -> Result<Column> {
        let group = self.footer.row_group(slice.row_group);
        let chunk = group.column(source.index);
        let place = format!("column {} of row group {}", chunk.column_path(), slice.row_group);
        let share = self.memory.planned / self.sources.len();
        let (batch_len, read_len) =
            ((share / 32).clamp(256, 8 << 10), (share / 4).clamp(8 << 10, 512 << 10));
        let mut memory = self.memory.share();
        memory.resize(pages::decoder_memory(chunk) + 10 * batch_len)?;
        let start = || {
            let group_rows = group.num_rows() as usize;
            let input = ColumnInput {
                column: chunk.column_descr_ptr(),
                pages: Pages::new(self.file.clone(), chunk, group_rows, read_len, &self.memory)?,
                is_delta: is_delta(chunk),
                null_depths: source.null_depths.clone(),
                rows: slice.rows.len(),
                batch: batch_len / 8,
            };
            let mut decoder = input.into_decoder();
            decoder.skip(slice.rows.start).map(|()| decoder)
        };
        let decoder = start().map_err(|cause| self.file.error(&place, cause))?;
        let (file, rows_left) = (self.file.clone(), slice.rows.len());
        let live = LiveColumn { decoder, file, place, rows_left, batch_len, _memory: memory };
        Column::new(live, chunk.column_descr().max_rep_level() > 0)
    }
}

/// Makes room for a row of `len` bytes, or refuses it.
fn check_len(len: usize, file: &RangedFile, number: u64, context: &ReadContext) -> Result<()> {
    if len > context.record_max {
        return Err(Error::invalid(format!(
            "row {} of {} is larger than {} ({}); raise that setting",
            number + 1,
            file.path.display(),
            keys::RECORD_MAX,
            format_size(context.record_max as u64)
        )));
    }
    if len > context.buffer_len { (context.make_room)(len) } else { Ok(()) }
}
