//! The pages of one column chunk, read in few requests and counted against the budget.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use super::file::RangedFile;
use super::memory::{PageMemory, Share};
use crate::parquet::external;

/// A page of this size is freed before the next is read.
const LARGE_PAGE: usize = 4 << 20;
/// Read past a page's end, so that the next header needs no request of its own.
const HEADER_LEN: usize = 1 << 10;

/// The offset and length of a chunk. Some writers give 0 as the offset of a missing dictionary.
pub fn chunk_range(chunk: &ColumnChunkMetaData) -> (i64, i64) {
    let dictionary = chunk.dictionary_page_offset().filter(|&offset| offset > 0);
    (dictionary.unwrap_or(chunk.data_page_offset()), chunk.compressed_size())
}

/// About what the decoders of a column hold besides its pages.
pub fn decoder_memory(chunk: &ColumnChunkMetaData) -> usize {
    if chunk.compression_codec() == CompressionCodec::ZSTD { 128 << 10 } else { 16 << 10 }
}

/// Clones share one place in the chunk, so that a decoder's owner can see what it has been given.
#[derive(Clone)]
pub struct Pages(Arc<Mutex<State>>);

struct State {
    reader: SerializedPageReader<Window>,
    window: Window,
    /// What a value in the dictionary takes, besides its bytes.
    entry_len: usize,
    dictionary: Option<Page>,
    /// Whether a new decoder must be given the dictionary before the next page.
    owes_dictionary: bool,
    dictionary_share: Share,
    page_share: Share,
    cells_given: usize,
}

impl Pages {
    /// Reads at least `read_len` bytes at once.
    pub fn new(
        file: Arc<RangedFile>,
        chunk: &ColumnChunkMetaData,
        rows: usize,
        read_len: usize,
        memory: &Arc<PageMemory>,
    ) -> Result<Self> {
        let (start, len) = chunk_range(chunk);
        let window = Window(Arc::new(Mutex::new(Buffer {
            file,
            start: start as u64,
            bytes: Bytes::new(),
            chunk_end: (start + len) as u64,
            read_len,
            expansion: chunk.uncompressed_size() as f64 / len.max(1) as f64,
            chunk_len: chunk.uncompressed_size().max(0) as usize,
            share: memory.share(),
            incoming: memory.share(),
        })));
        let dictionary = chunk.dictionary_page_offset().filter(|&offset| offset == start);
        let chunk = chunk.clone().into_builder().set_dictionary_page_offset(dictionary).build()?;
        let is_bytes =
            matches!(chunk.column_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
        Ok(Self(Arc::new(Mutex::new(State {
            reader: SerializedPageReader::new(Arc::new(window.clone()), &chunk, rows, None)?,
            window,
            entry_len: if is_bytes { size_of::<ByteArray>() } else { size_of::<i64>() },
            dictionary: None,
            owes_dictionary: false,
            dictionary_share: memory.share(),
            page_share: memory.share(),
            cells_given: 0,
        }))))
    }

    /// The cells of the pages handed out or skipped so far.
    pub fn cells_given(&self) -> usize {
        lock(&self.0).cells_given
    }

    pub fn holds_large_page(&self) -> bool {
        lock(&self.0).page_share.bytes() >= LARGE_PAGE
    }

    /// Tells it that the decoder, and with it the last page, has been dropped for a new one.
    pub fn decoder_replaced(&self) -> Result<()> {
        let mut state = lock(&self.0);
        state.owes_dictionary = true;
        state.page_share.resize(0).map_err(external)
    }
}

impl State {
    fn count(&mut self, page: Option<Page>) -> Result<Option<Page>> {
        self.window.page_decoded().map_err(external)?;
        match &page {
            Some(Page::DictionaryPage { buf, num_values, .. }) => {
                let len = buf.len() + *num_values as usize * self.entry_len;
                self.dictionary_share.resize(len).map_err(external)?;
                self.dictionary.clone_from(&page);
            }
            Some(data) => {
                // These decoders unpack all of a page's lengths at once.
                let lengths = match data.encoding() {
                    Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY => 8,
                    _ => 0,
                };
                let cells = data.num_values() as usize;
                self.page_share.resize(data.buffer().len() + lengths * cells).map_err(external)?;
                self.cells_given += cells;
            }
            None => {}
        }
        Ok(page)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut state = lock(&self.0);
        if std::mem::take(&mut state.owes_dictionary) && state.dictionary.is_some() {
            return Ok(state.dictionary.clone());
        }
        loop {
            // The decoder takes a data page without cells for the end of the chunk.
            match state.reader.get_next_page()? {
                Some(page) if page.is_data_page() && page.num_values() == 0 => {}
                page => return state.count(page),
            }
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        lock(&self.0).reader.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        let mut state = lock(&self.0);
        let cells = state.reader.peek_next_page()?.and_then(|page| page.num_levels);
        state.cells_given += cells.unwrap_or(0);
        state.reader.skip_next_page()
    }
}

/// The stored bytes around the place that a page reader has come to.
#[derive(Clone)]
struct Window(Arc<Mutex<Buffer>>);

struct Buffer {
    file: Arc<RangedFile>,
    start: u64,
    bytes: Bytes,
    chunk_end: u64,
    read_len: usize,
    /// The chunk's size when decompressed, and how many times its stored size that is.
    chunk_len: usize,
    expansion: f64,
    share: Share,
    /// For a page while it is decompressed, beside the one before it.
    incoming: Share,
}

impl Buffer {
    /// At least `len` bytes from `start` on, if the chunk has them.
    fn from(&mut self, start: u64, len: usize) -> overhand_storage::Result<Bytes> {
        let left = self.chunk_end.saturating_sub(start) as usize;
        let skipped = start.checked_sub(self.start).map(|it| it as usize);
        let known = skipped.and_then(|it| self.bytes.get(it..)).unwrap_or_default();
        if known.len() >= len.min(left) {
            return Ok(self.bytes.slice_ref(known));
        }
        let len = (len + HEADER_LEN).max(self.read_len).min(left);
        self.share.resize(len)?;
        let mut bytes = Vec::with_capacity(len);
        bytes.extend_from_slice(known);
        self.file.append(start + known.len() as u64, len - known.len(), &mut bytes)?;
        (self.start, self.bytes) = (start, bytes.into());
        Ok(self.bytes.clone())
    }
}

impl Window {
    /// Frees the stored bytes of a page that was longer than the usual read.
    fn page_decoded(&self) -> overhand_storage::Result<()> {
        let buffer = &mut *lock(&self.0);
        if buffer.bytes.len() > buffer.read_len.max(HEADER_LEN) {
            let used = buffer.bytes.len() - HEADER_LEN;
            buffer.start += used as u64;
            buffer.bytes = Bytes::copy_from_slice(&buffer.bytes[used..]);
            buffer.share.resize(HEADER_LEN)?;
        }
        buffer.incoming.resize(0)
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        lock(&self.0).chunk_end
    }
}

impl ChunkReader for Window {
    type T = HeaderReader;

    fn get_read(&self, offset: u64) -> Result<HeaderReader> {
        Ok(HeaderReader { window: self.clone(), offset })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        let mut buffer = lock(&self.0);
        let expected = ((len as f64 * buffer.expansion) as usize).min(buffer.chunk_len);
        buffer.incoming.resize(expected).map_err(external)?;
        let bytes = buffer.from(start, len).map_err(external)?;
        match bytes.len() >= len {
            true => Ok(bytes.slice(..len)),
            false => Err(ParquetError::EOF("a page is longer than its column".into())),
        }
    }
}

struct HeaderReader {
    window: Window,
    offset: u64,
}

impl Read for HeaderReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = lock(&self.window.0).from(self.offset, 1).map_err(io::Error::other)?;
        let len = (&bytes[..]).read(out)?;
        self.offset += len as u64;
        Ok(len)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
