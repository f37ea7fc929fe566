//! Rows of one length, back to back.

use std::ops::Range;
use std::path::Path;

use overhand_formats::Writable;
use overhand_formats::codec::FileCodec;
use overhand_shuffle::{Error, Result};

use super::pieces::{self, Meter, PieceReader};
use super::window::Window;
use super::{
    Compression, InputFile, InputFormat, Piece, ReadContext, RecordReader, Split, SplitRule,
    Splits, split,
};
use crate::{Settings, keys};

/// Rows of a fixed length. A file that ends in the middle of one is an error.
#[derive(Clone, Copy, Debug)]
pub struct FixedLengthInput {
    row_len: usize,
    key_len: Option<usize>,
}

impl FixedLengthInput {
    /// Rows that are a `Text` key and a `Text` value, as TeraSort's are.
    ///
    /// # Panics
    /// If both lengths are 0.
    pub fn new(key_len: usize, value_len: usize) -> Self {
        assert!(key_len + value_len > 0, "a row cannot be empty");
        Self { row_len: key_len + value_len, key_len: Some(key_len) }
    }

    /// Hadoop's `FixedLengthInputFormat`: each row is a `BytesWritable`, keyed by its offset.
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        let key = keys::FIXED_RECORD_LENGTH;
        let missing = || Error::invalid(format!("FixedLengthInputFormat needs the setting {key}"));
        Ok(Self {
            row_len: settings.value(&key).filter(|&len| len > 0).ok_or_else(missing)?,
            key_len: None,
        })
    }

    fn partial_row(self, path: &Path, len: u64) -> Error {
        let (path, row_len) = (path.display(), self.row_len);
        Error::invalid(format!(
            "{path} ends in a partial row: it has {len} bytes, and a row has {row_len}"
        ))
    }
}

impl InputFormat for FixedLengthInput {
    fn splits(
        &self,
        files: &[InputFile],
        settings: &Settings,
        rule: SplitRule,
        context: &ReadContext,
    ) -> Result<Splits> {
        let row_len = self.row_len as u64;
        let is_ragged =
            |file: &&InputFile| is_plain(&file.path) && !file.stamp.len.is_multiple_of(row_len);
        if let Some(file) = files.iter().find(is_ragged) {
            return Err(self.partial_row(&file.path, file.stamp.len));
        }
        let size = rule.split_size(files, settings, context).next_multiple_of(row_len);
        split::cut(files, size, |file| Ok(is_plain(&file.path).then_some(Compression::Plain)))
    }

    fn can_split(&self, codec: Option<FileCodec>) -> bool {
        codec.is_none()
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        pieces::open::<RowReader>(self, split, context)
    }
}

/// Rows are binary and may start with any codec's magic number, so only a name makes them compressed.
fn is_plain(path: &Path) -> bool {
    FileCodec::from_path(path).is_none()
}

/// Reads the rows that start in one piece.
struct RowReader {
    window: Window,
    format: FixedLengthInput,
    row: Range<usize>,
    offset: [u8; 8],
}

impl PieceReader for RowReader {
    type Format = FixedLengthInput;

    fn open(&format: &FixedLengthInput, piece: &Piece, context: &ReadContext) -> Result<Self> {
        let start = piece.start.next_multiple_of(format.row_len as u64);
        if format.row_len > context.record_max {
            return Err(context.record_too_large(&piece.path, start));
        }
        let compression =
            if is_plain(&piece.path) { Compression::Plain } else { piece.compression };
        let window =
            Window::open(&format, &Piece { compression, ..piece.clone() }, start, context)?;
        Ok(Self { window, format, row: 0..0, offset: start.to_be_bytes() })
    }

    fn types(&self) -> (Writable, Writable) {
        match self.format.key_len {
            Some(_) => (Writable::Text, Writable::Text),
            None => (Writable::Long, Writable::Bytes),
        }
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        let offset = self.window.offset();
        if offset >= self.window.piece_end() {
            return Ok(false);
        }
        if !self.window.fill_to(self.format.row_len)? {
            return match self.window.unread().len() as u64 {
                0 => Ok(false),
                left => Err(self.format.partial_row(&self.meter().piece.path, offset + left)),
            };
        }
        self.offset = offset.to_be_bytes();
        self.row = self.window.take(self.format.row_len);
        Ok(true)
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        let row = self.window.bytes(self.row.clone());
        self.format.key_len.map_or((&self.offset, row), |len| row.split_at(len))
    }

    fn offset(&self) -> u64 {
        u64::from_be_bytes(self.offset)
    }

    fn meter(&self) -> &Meter {
        &self.window.meter
    }
}
