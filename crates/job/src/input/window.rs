//! A sliding view of a file's contents, after decompression.

use std::ops::Range;

use overhand_formats::codec::FileCodec;
use overhand_shuffle::Result;

use super::contents::Contents;
use super::pieces::Meter;
use super::{InputFormat, Piece, ReadContext};

/// How far a read goes past the piece's end, in the hope of finishing its last record.
const OVERSHOOT: usize = 4096;

/// A buffer that slides over the contents. It starts no larger than the piece, and outgrows the context's
/// `buffer_len` only for a record that does.
pub(super) struct Window {
    contents: Contents,
    pub meter: Meter,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The offset of the buffer's first byte in the contents.
    base: u64,
    piece_end: u64,
    exhausted: bool,
}

impl Window {
    /// Opens the piece's file for `format`, at `offset` if the file is plain.
    pub fn open(
        format: &impl InputFormat,
        piece: &Piece,
        offset: u64,
        context: &ReadContext,
    ) -> Result<Self> {
        let meter = Meter::new(piece, context);
        let contents =
            Contents::open(format, piece, offset, context).map_err(|cause| meter.error(cause))?;
        if piece.stamp.len == 0 && FileCodec::from_path(&piece.path).is_some() {
            let problem = "has 0 bytes, which no compressed file has, so it may be truncated; it \
                           is read as empty";
            meter.warn("empty compressed file", problem);
        }
        let ends_early = contents.is_plain() && !piece.is_last();
        Ok(Self {
            contents,
            meter,
            buffer: Vec::new(),
            unread: 0..0,
            base: offset,
            piece_end: if ends_early { piece.end() } else { u64::MAX },
            exhausted: false,
        })
    }

    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// The offset of the first unread byte.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.base + self.unread.start as u64
    }

    /// The offset at which the piece ends, or `u64::MAX` if that is not before the last unread byte.
    #[inline]
    pub fn piece_end(&self) -> u64 {
        self.piece_end
    }

    /// Whether a fill has found the end of the contents.
    pub fn is_exhausted(&self) -> bool {
        self.exhausted
    }

    /// Consumes `len` bytes. [`Self::bytes`] gives them for the returned range until the next fill.
    #[inline]
    pub fn take(&mut self, len: usize) -> Range<usize> {
        let start = self.unread.start;
        self.unread.start += len;
        start..self.unread.start
    }

    #[inline]
    pub fn bytes(&self, taken: Range<usize>) -> &[u8] {
        &self.buffer[taken]
    }

    pub fn bytes_mut(&mut self, taken: Range<usize>) -> &mut [u8] {
        &mut self.buffer[taken]
    }

    /// Adds a byte after the end of the contents.
    pub fn push(&mut self, byte: u8) {
        self.buffer.truncate(self.unread.end);
        self.buffer.push(byte);
        self.unread.end += 1;
    }

    /// Reads until `len` bytes are unread. False if the contents end first.
    #[inline]
    pub fn fill_to(&mut self, len: usize) -> Result<bool> {
        while self.unread.len() < len {
            if !self.fill()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds to the unread bytes. False at the end of the contents.
    pub fn fill(&mut self) -> Result<bool> {
        if self.exhausted {
            return Ok(false);
        }
        let kept = self.unread.len();
        if self.unread.start > 0 {
            self.base = self.offset();
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..kept;
        }
        let end = kept + self.next_read_len();
        if self.buffer.len() < end {
            if kept > self.meter.context.buffer_len {
                (self.meter.context.make_room)(kept)?;
            }
            self.buffer.resize(end, 0);
        }
        let (len, position) = self
            .contents
            .read(&mut self.buffer[kept..end])
            .map_err(|cause| self.meter.error(cause))?;
        self.unread.end += len;
        self.exhausted = len == 0;
        if let Contents::Bzip2Blocks(blocks) = &self.contents
            && let Some(len) = blocks.plain_end()
        {
            self.piece_end = self.meter.piece.start + len;
        }
        self.meter.reached(position)?;
        Ok(len > 0)
    }

    fn next_read_len(&self) -> usize {
        let (piece, kept) = (&self.meter.piece, self.unread.len());
        let read = self.base + kept as u64;
        let expected = if self.contents.is_plain() {
            piece.end().saturating_sub(read)
        } else {
            piece.len.saturating_mul(4).max(read)
        };
        let full = self.meter.context.buffer_len;
        // Top the buffer up, unless one record has taken most of it.
        let room = if kept <= full / 2 { full - kept } else { full };
        expected.saturating_add(OVERSHOOT.max(kept) as u64).min(room as u64) as usize
    }
}
