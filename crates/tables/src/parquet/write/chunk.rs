//! Encodes one leaf column of a row group into compressed pages.
//!
//! The parquet crate's own column writer takes each string as a counted reference, and looks at
//! every value for the statistics. This one takes values where they lie in the rows.

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page};
use parquet::errors::Result;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::Dictionary;
use super::hybrid;
use super::plain::{Layout, Span};
use super::statistics::Bounds;
use crate::parquet::cell::{self, Cell};

/// After this many values, a dictionary that has saved next to nothing is given up.
const TRIAL_VALUES: usize = 4096;

/// A column's share of an encoder's memory. It follows from the number of columns alone.
#[derive(Clone, Copy)]
pub struct Limits {
    page_len: usize,
    dictionary_len: usize,
    dictionary_entries: usize,
}

impl Limits {
    pub fn new(columns: usize) -> Self {
        Self {
            page_len: ((4 << 20) / columns).clamp(4 << 10, 256 << 10),
            dictionary_len: ((4 << 20) / columns).min(1 << 20),
            dictionary_entries: ((256 << 10) / columns).min(32 << 10),
        }
    }
}

/// Buffers that the columns use in turn.
pub struct Workspace {
    values: Vec<Span>,
    page: Vec<u8>,
    compressed: Vec<u8>,
    snappy: snap::raw::Encoder,
}

impl Default for Workspace {
    fn default() -> Self {
        let snappy = snap::raw::Encoder::new();
        Self { values: Vec::new(), page: Vec::new(), compressed: Vec::new(), snappy }
    }
}

impl Workspace {
    fn compress_page(&mut self) -> Result<Bytes> {
        let most = snap::raw::max_compress_len(self.page.len());
        if most > 4 << 20 {
            // The buffers for a very long value are not kept.
            return Ok(self.snappy.compress_vec(&std::mem::take(&mut self.page))?.into());
        }
        self.compressed.resize(most.max(self.compressed.len()), 0);
        let len = self.snappy.compress(&self.page, &mut self.compressed)?;
        self.page.clear();
        Ok(Bytes::copy_from_slice(&self.compressed[..len]))
    }
}

/// A finished column chunk. Its dictionary, if it has one, is the first page.
pub struct Chunk {
    pub pages: Vec<CompressedPage>,
    pub statistics: Statistics,
}

pub struct ChunkEncoder {
    column: ColumnDescPtr,
    layout: Layout,
    limits: Limits,
    dictionary: Dictionary,
    /// Whether new values go to `indexes`, and not to `plain`.
    uses_dictionary: bool,
    /// The cells of the open page, and their levels if the column has any.
    cells: usize,
    repetitions: Vec<u8>,
    definitions: Vec<u8>,
    indexes: Vec<u32>,
    plain: Vec<u8>,
    pages: Vec<CompressedPage>,
    bounds: Bounds,
    nulls: u64,
}

impl ChunkEncoder {
    pub fn new(column: ColumnDescPtr, limits: Limits) -> Self {
        let layout = Layout::of(column.self_type());
        Self {
            bounds: Bounds::new(&column),
            column,
            layout,
            limits,
            dictionary: Dictionary::default(),
            uses_dictionary: layout != Layout::Bool,
            cells: 0,
            repetitions: Vec::new(),
            definitions: Vec::new(),
            indexes: Vec::new(),
            plain: Vec::new(),
            pages: Vec::new(),
            nulls: 0,
        }
    }

    /// Takes this column's cells from each row. `cursors` point at them, and move past them.
    pub fn take(&mut self, rows: &[u8], cursors: &mut [u32], work: &mut Workspace) -> Result<()> {
        if !self.gather_short_values(rows, cursors, &mut work.values) {
            self.gather(rows, cursors, &mut work.values);
            let is_too_long = |value: &Span| value.len as usize > self.limits.dictionary_len;
            if self.uses_dictionary && work.values.iter().any(is_too_long) {
                self.give_up_dictionary();
            }
        }
        if self.uses_dictionary {
            self.dictionary.look_up(rows, &work.values, &mut self.indexes);
            if !self.dictionary_pays() {
                self.give_up_dictionary();
            }
        } else {
            self.layout.append(rows, &work.values, &mut self.plain);
        }
        let is_full = self.plain.len().max(8 * self.cells) >= self.limits.page_len;
        if is_full { self.close_page(work) } else { Ok(()) }
    }

    /// Ends the chunk. The encoder is then ready for the next row group.
    pub fn finish(&mut self, work: &mut Workspace) -> Result<Chunk> {
        if self.dictionary.entries.is_empty() && self.pages.is_empty() {
            self.uses_dictionary = false;
        }
        self.close_page(work)?;
        let Dictionary { bytes, entries, .. } = &self.dictionary;
        if self.pages.iter().any(|page| page.encoding() == Encoding::RLE_DICTIONARY) {
            self.layout.append(bytes, entries, &mut work.page);
            self.bounds.update(&work.page);
            let (len, num_values) = (work.page.len(), entries.len() as u32);
            let (buf, encoding) = (work.compress_page()?, Encoding::PLAIN);
            let page = Page::DictionaryPage { buf, num_values, encoding, is_sorted: false };
            self.pages.insert(0, CompressedPage::new(page, len));
        }
        self.dictionary.clear();
        self.uses_dictionary = self.layout != Layout::Bool;
        let nulls = std::mem::take(&mut self.nulls);
        let statistics = self.bounds.take(self.column.physical_type(), nulls);
        Ok(Chunk { pages: std::mem::take(&mut self.pages), statistics })
    }

    /// The usual case: one short value in each row. Returns false, and takes nothing, otherwise.
    fn gather_short_values(
        &mut self,
        rows: &[u8],
        cursors: &mut [u32],
        out: &mut Vec<Span>,
    ) -> bool {
        if self.column.max_rep_level() > 0 {
            return false;
        }
        out.clear();
        out.extend(cursors.iter().map(|&at| Span { start: at + 1, len: rows[at as usize].into() }));
        if out.iter().map(|value| value.len).max() > Some(cell::LONGEST_INLINE.into()) {
            return false;
        }
        cursors.iter_mut().zip(out.iter()).for_each(|(at, value)| *at = value.start + value.len);
        self.cells += cursors.len();
        if self.column.max_def_level() > 0 {
            self.definitions.resize(self.cells, self.column.max_def_level() as u8);
        }
        true
    }

    fn gather(&mut self, rows: &[u8], cursors: &mut [u32], out: &mut Vec<Span>) {
        let (highest, is_repeated) =
            (self.column.max_def_level() as u8, self.column.max_rep_level() > 0);
        out.clear();
        for cursor in cursors {
            let mut next = Some((0, *cursor as usize));
            while let Some((repetition, at)) = next {
                let (cell, end) = cell::read(rows, at);
                let depth = match cell {
                    Cell::Value(value) => {
                        out.push(Span { start: value.start as u32, len: value.len() as u32 });
                        0
                    }
                    Cell::Null { depth } => depth,
                };
                self.cells += 1;
                self.nulls += u64::from(depth > 0);
                if highest > 0 {
                    self.definitions.push(highest - depth);
                }
                if is_repeated {
                    self.repetitions.push(repetition);
                }
                *cursor = end as u32;
                next = cell::repetition(rows, end);
            }
        }
    }

    fn dictionary_pays(&self) -> bool {
        let (entries, values) = (self.dictionary.entries.len(), self.indexes.len());
        let is_all_new =
            self.pages.is_empty() && values >= TRIAL_VALUES && entries > values / 16 * 15;
        entries <= self.limits.dictionary_entries
            && self.dictionary.bytes.len() <= self.limits.dictionary_len
            && !is_all_new
    }

    /// Makes the open page, and those after it, `PLAIN`.
    fn give_up_dictionary(&mut self) {
        let Dictionary { bytes, entries, .. } = &self.dictionary;
        let values: Vec<_> = self.indexes.drain(..).map(|index| entries[index as usize]).collect();
        self.layout.append(bytes, &values, &mut self.plain);
        self.uses_dictionary = false;
    }

    fn close_page(&mut self, work: &mut Workspace) -> Result<()> {
        if self.cells == 0 {
            return Ok(());
        }
        let out = &mut work.page;
        append_levels(&mut self.repetitions, self.column.max_rep_level(), out);
        append_levels(&mut self.definitions, self.column.max_def_level(), out);
        let mut encoding = Encoding::PLAIN;
        if self.uses_dictionary {
            encoding = Encoding::RLE_DICTIONARY;
            let width = hybrid::width(self.dictionary.entries.len().saturating_sub(1));
            out.push(width as u8);
            hybrid::encode(&self.indexes, width, out);
        } else if self.layout == Layout::Bool {
            hybrid::pack(&self.plain, 1, out);
        } else {
            out.extend_from_slice(&self.plain);
        }
        self.bounds.update(&self.plain);
        self.indexes.clear();
        self.plain.clear();
        self.plain.shrink_to(4 * self.limits.page_len);
        let len = out.len();
        let page = Page::DataPage {
            buf: work.compress_page()?,
            num_values: std::mem::take(&mut self.cells) as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.pages.push(CompressedPage::new(page, len));
        Ok(())
    }
}

fn append_levels(levels: &mut Vec<u8>, highest: i16, out: &mut Vec<u8>) {
    if highest > 0 {
        let start = out.len();
        out.extend_from_slice(&[0; 4]);
        hybrid::encode(levels, hybrid::width(highest as usize), out);
        let len = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&len.to_le_bytes());
        levels.clear();
    }
}
