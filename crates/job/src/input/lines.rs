//! The reader of lines, which every byte of most jobs goes through.

use std::ops::Range;

use memchr::{memchr, memchr_iter};
use overhand_formats::Writable;
use overhand_shuffle::Result;

use super::delimiter::{Delimiter, normalize_line_ends, whole_lines};
use super::pieces::{Meter, PieceReader};
use super::window::Window;
use super::{Piece, ReadContext, TextInput};
use crate::keys;

const BOM: &[u8] = b"\xef\xbb\xbf";

/// Reads the lines that belong to one piece: from the one after its first delimiter, or from the
/// start of the file, to the one after its last delimiter.
pub(super) struct LineReader {
    window: Window,
    format: TextInput,
    record_max: usize,
    /// Where the first line's text starts: after the byte order mark, if the piece has one.
    text_start: u64,
    /// Lines that start this far past the piece's end, or further, belong to the next piece.
    reach: u64,
    /// The current line or block, and its offset as a `LongWritable`.
    current: Range<usize>,
    offset: [u8; 8],
}

impl PieceReader for LineReader {
    type Format = TextInput;

    fn open(format: &TextInput, piece: &Piece, context: &ReadContext) -> Result<Self> {
        let (from, reach) = if format.pieces_are_whole_lines {
            (piece.start, 0)
        } else {
            (format.delimiter.safe_start(piece, context)?, format.delimiter.lag() + 1)
        };
        let mut reader = Self {
            window: Window::open(format, piece, from, context)?,
            format: format.clone(),
            // A line that is skipped is never too large.
            record_max: if format.skip_len <= context.record_max {
                usize::MAX
            } else {
                context.record_max
            },
            text_start: 0,
            reach,
            current: 0..0,
            offset: piece.start.to_be_bytes(),
        };
        if piece.start == 0 {
            reader.read_start_of_file()?;
        }
        while piece.start > 0
            && reader.window.offset() < piece.start + reach
            && reader.skip_line()?
        {}
        Ok(reader)
    }

    fn types(&self) -> (Writable, Writable) {
        (self.format.key_end.map_or(Writable::Long, |_| Writable::Text), Writable::Text)
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        while self.owns_next_line() {
            let ending = match self.format.delimiter.find(self.window.unread(), 0) {
                Some(ending) => ending,
                None => match self.read_to_delimiter()? {
                    Some(ending) => ending,
                    None => return Ok(false),
                },
            };
            if ending.start > self.record_max {
                return Err(self.window.meter.record_too_large(self.next_offset()));
            }
            if ending.end >= self.format.skip_len {
                self.skip_long_line()?;
                continue;
            }
            self.offset = self.next_offset().to_be_bytes();
            let start = self.window.take(ending.end).start;
            self.current = start..start + ending.start;
            return Ok(true);
        }
        Ok(false)
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        let line = self.window.bytes(self.current.clone());
        match self.format.key_end.map(|separator| memchr(separator, line)) {
            None => (&self.offset, line),
            Some(None) => (line, &[]),
            Some(Some(at)) => (&line[..at], &line[at + 1..]),
        }
    }

    fn offset(&self) -> u64 {
        u64::from_be_bytes(self.offset)
    }

    fn meter(&self) -> &Meter {
        &self.window.meter
    }

    fn has_lines(&self) -> bool {
        let TextInput { delimiter, key_end, skip_len, .. } = &self.format;
        matches!((delimiter, key_end, *skip_len), (Delimiter::LineEnd, None, usize::MAX))
    }

    fn advance_lines(&mut self) -> Result<u64> {
        if !self.owns_next_line() {
            return Ok(0);
        }
        let Some(first) = self.read_to_delimiter()? else { return Ok(0) };
        if first.start > self.record_max {
            return Err(self.window.meter.record_too_large(self.next_offset()));
        }
        if first.is_empty() {
            self.window.push(b'\n');
        }
        // Lines that end within this span are the piece's own, and none of them is too large.
        let span =
            self.lines_end().saturating_sub(self.window.offset()).min(self.record_max as u64);
        let unread = self.window.unread();
        let len = whole_lines(&unread[..unread.len().min(span as usize)])
            .max(first.end + usize::from(first.is_empty()));

        self.offset = self.next_offset().to_be_bytes();
        let block = self.window.take(len);
        let len = normalize_line_ends(self.window.bytes_mut(block.clone()));
        self.current = block.start..block.start + len;
        Ok(memchr_iter(b'\n', self.window.bytes(self.current.clone())).count() as u64)
    }
}

impl LineReader {
    /// Where the next line starts. The first starts at 0, even after a byte order mark.
    #[inline]
    fn next_offset(&self) -> u64 {
        Some(self.window.offset()).filter(|&offset| offset != self.text_start).unwrap_or(0)
    }

    #[inline]
    fn lines_end(&self) -> u64 {
        self.window.piece_end().saturating_add(self.reach)
    }

    #[inline]
    fn owns_next_line(&self) -> bool {
        self.next_offset() < self.lines_end()
    }

    fn read_start_of_file(&mut self) -> Result<()> {
        self.window.fill_to(4)?;
        match self.window.unread() {
            start if start.starts_with(BOM) => {
                self.text_start = self.window.take(BOM.len()).len() as u64
            }
            [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, ..] => {
                let problem = "looks like UTF-16, but is read as plain bytes, as Hadoop would; \
                               convert it with `iconv -f UTF-16 -t UTF-8`";
                self.window.meter.warn("UTF-16 input", problem);
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads on until the next line's ending is among the unread bytes, and returns its place. It is
    /// empty for a last line that has none, and for one that is already too long to keep.
    #[cold]
    fn read_to_delimiter(&mut self) -> Result<Option<Range<usize>>> {
        let mut searched = 0;
        loop {
            let unread = self.window.unread();
            if let Some(ending) = self.format.delimiter.find(unread, searched) {
                return Ok(Some(ending));
            }
            let len = unread.len();
            searched = len.saturating_sub(self.format.delimiter.max_partial());
            if searched > self.record_max || searched >= self.format.skip_len {
                return Ok(Some(searched..searched));
            }
            if !self.window.fill()? {
                let ends_in_cr = matches!(self.format.delimiter, Delimiter::LineEnd)
                    && self.window.unread().ends_with(b"\r");
                return Ok((len > 0).then(|| len - usize::from(ends_in_cr)..len));
            }
        }
    }

    #[cold]
    fn skip_long_line(&mut self) -> Result<()> {
        let problem = format!(
            "has a line at byte {} that reaches {}; such lines are skipped",
            self.next_offset(),
            keys::LINE_MAXLENGTH
        );
        self.window.meter.warn("long lines skipped", &problem);
        self.skip_line().map(drop)
    }

    /// Passes the next delimiter, in constant memory. False if the piece has no line after it.
    fn skip_line(&mut self) -> Result<bool> {
        while self.owns_next_line() {
            let unread = self.window.unread();
            if let Some(ending) = self.format.delimiter.find(unread, 0) {
                self.window.take(ending.end);
                return Ok(true);
            }
            self.window.take(unread.len().saturating_sub(self.format.delimiter.max_partial()));
            if !self.window.fill()? {
                self.window.take(self.window.unread().len());
                break;
            }
        }
        Ok(false)
    }
}
