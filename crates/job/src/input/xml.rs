//! Hadoop's `StreamXmlRecordReader`: the text from one mark to another.

use std::ops::Range;

use overhand_formats::Writable;
use overhand_formats::codec::FileCodec;
use overhand_shuffle::{Error, Result};

use super::mark::{Mark, Search};
use super::pieces::{self, Meter, PieceReader};
use super::window::Window;
use super::{InputFormat, Piece, ReadContext, RecordReader, Split};

/// Each record runs from a `begin` mark to the next `end` mark, both included. It is a `Text` key
/// with an empty value. What lies between records is skipped.
#[derive(Clone, Debug)]
pub struct XmlInput {
    begin: Mark,
    end: Mark,
}

impl XmlInput {
    /// The marks are plain text.
    pub fn new(begin: &str, end: &str) -> Result<Self> {
        check_given(begin, end)?;
        Ok(Self { begin: Mark::literal(begin), end: Mark::literal(end) })
    }

    /// Hadoop's `slowmatch`: the marks are regular expressions, and do not count inside CDATA.
    pub fn with_patterns(begin: &str, end: &str) -> Result<Self> {
        check_given(begin, end)?;
        Ok(Self { begin: Mark::pattern(begin)?, end: Mark::pattern(end)? })
    }
}

fn check_given(begin: &str, end: &str) -> Result<()> {
    if begin.is_empty() || end.is_empty() {
        return Err(Error::invalid("StreamXmlRecordReader needs both begin= and end="));
    }
    Ok(())
}

impl InputFormat for XmlInput {
    fn can_split(&self, codec: Option<FileCodec>) -> bool {
        // From the middle of a file, one cannot tell whether one is inside CDATA.
        codec.is_none() && matches!(self.begin, Mark::Literal(_))
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        pieces::open::<XmlReader>(self, split, context)
    }
}

/// Reads the records that start in one piece.
struct XmlReader {
    window: Window,
    marks: XmlInput,
    record: Range<usize>,
    offset: u64,
}

impl XmlReader {
    /// Moves to the next begin mark. False if the piece has no more.
    fn skip_to_begin(&mut self) -> Result<bool> {
        let (window, mut search) = (&mut self.window, Search::default());
        while window.offset() < window.piece_end() {
            if let Some(mark) =
                self.marks.begin.find(window.unread(), window.is_exhausted(), &mut search)
            {
                window.take(mark.start);
                return Ok(window.offset() < window.piece_end());
            } else if window.is_exhausted() {
                break;
            }
            window.take(std::mem::take(&mut search.from));
            window.fill()?;
        }
        Ok(false)
    }

    /// The length of the record that starts here, if it ends.
    fn read_to_end_mark(&mut self) -> Result<Option<usize>> {
        let (window, mut search) = (&mut self.window, Search::default());
        loop {
            let mark = self.marks.end.find(window.unread(), window.is_exhausted(), &mut search);
            let len = mark.map(|mark| mark.end);
            if len.unwrap_or(search.from) > window.meter.context.record_max {
                return Err(window.meter.record_too_large(self.offset));
            } else if len.is_some() || window.is_exhausted() {
                return Ok(len);
            }
            window.fill()?;
        }
    }
}

impl PieceReader for XmlReader {
    type Format = XmlInput;

    fn open(marks: &XmlInput, piece: &Piece, context: &ReadContext) -> Result<Self> {
        let window = Window::open(marks, piece, piece.start, context)?;
        Ok(Self { window, marks: marks.clone(), record: 0..0, offset: piece.start })
    }

    fn types(&self) -> (Writable, Writable) {
        (Writable::Text, Writable::Text)
    }

    fn advance(&mut self) -> Result<bool> {
        if !self.skip_to_begin()? {
            return Ok(false);
        }
        self.offset = self.window.offset();
        let Some(len) = self.read_to_end_mark()? else {
            let problem = format!(
                "has a record at byte {} with no end mark; as in Hadoop, it is left out",
                self.offset
            );
            self.meter().warn("XML record without an end", &problem);
            return Ok(false);
        };
        self.record = self.window.take(len);
        Ok(true)
    }

    fn record(&self) -> (&[u8], &[u8]) {
        (self.window.bytes(self.record.clone()), &[])
    }

    fn offset(&self) -> u64 {
        self.offset
    }

    fn meter(&self) -> &Meter {
        &self.window.meter
    }
}
