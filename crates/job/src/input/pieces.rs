//! What all file formats share: going through a split's pieces, counting, and noticing a file that
//! changes under the job.

use std::path::Path;

use overhand_formats::Writable;
use overhand_shuffle::{Error, Result};

use super::{LineBlocks, Piece, Prefetcher, ReadContext, RecordReader, Split, Splits};

/// The records of one piece.
pub(super) trait PieceReader: Send + Sized + 'static {
    type Format: Clone + Send;

    fn open(format: &Self::Format, piece: &Piece, context: &ReadContext) -> Result<Self>;

    fn types(&self) -> (Writable, Writable);

    /// Moves to the next record, if there is one.
    fn advance(&mut self) -> Result<bool>;

    fn record(&self) -> (&[u8], &[u8]);

    /// Where the current record or block starts.
    fn offset(&self) -> u64;

    fn meter(&self) -> &Meter;

    fn metadata(&self, _name: &str) -> Option<&[u8]> {
        None
    }

    /// Whether [`Self::advance_lines`] works.
    fn has_lines(&self) -> bool {
        false
    }

    /// Makes the next block of lines the current value. Returns their number, or 0 at the end.
    fn advance_lines(&mut self) -> Result<u64> {
        Ok(0)
    }
}

/// Counts a piece's stored bytes as they are read, and tells the task.
pub(super) struct Meter {
    pub piece: Piece,
    pub context: ReadContext,
    bytes: u64,
}

impl Meter {
    pub fn new(piece: &Piece, context: &ReadContext) -> Self {
        Self { piece: piece.clone(), context: context.clone(), bytes: 0 }
    }

    /// Notes that the file has been read up to `position`. Fails if the task is cancelled.
    pub fn reached(&mut self, position: u64) -> Result<()> {
        let before = self.bytes;
        self.bytes = position.saturating_sub(self.piece.start).clamp(before, self.piece.len);
        (self.context.progress)(self.bytes - before)
    }

    /// Names the file in an error from reading it. Bad data is not worth another attempt.
    pub fn error(&self, cause: std::io::Error) -> Error {
        let cause = match cause.downcast::<Error>() {
            Ok(own) => return own,
            Err(cause) => cause,
        };
        let is_bad_data = cause.kind() == std::io::ErrorKind::InvalidData;
        let error = Error::io("read", &self.piece.path, cause);
        if is_bad_data { Error::invalid(error.to_string()) } else { error }
    }

    pub fn warn(&self, kind: &'static str, problem: &str) {
        (self.context.warn)(kind, format!("{} {problem}", self.piece.path.display()));
    }

    pub fn record_too_large(&self, offset: u64) -> Error {
        self.context.record_too_large(&self.piece.path, offset)
    }

    fn check_unchanged(&self) -> Result<()> {
        self.piece.stamp.check(&self.piece.path, &self.context.disk)
    }
}

pub(super) fn open<R: PieceReader>(
    format: &R::Format,
    split: &Split,
    context: &ReadContext,
) -> Result<Box<dyn RecordReader>> {
    // A combined split may have 100,000 pieces, so the reader's copy is a packed one.
    let pieces: Splits = split.pieces.iter().cloned().map(Split::from).collect();
    let first = split.pieces.first().ok_or_else(|| Error::invalid("a split names no file"))?;
    let reader = open_piece::<R>(format, first, context)?;
    let format = format.clone();
    Ok(Box::new(SplitReader {
        format,
        pieces,
        prefetcher: Prefetcher::default(),
        opened: 1,
        reader,
        records: 0,
        earlier_bytes: 0,
        ended: false,
    }))
}

fn open_piece<R: PieceReader>(
    format: &R::Format,
    piece: &Piece,
    context: &ReadContext,
) -> Result<R> {
    piece.stamp.check(&piece.path, &context.disk)?;
    R::open(format, piece, context)
}

struct SplitReader<R: PieceReader> {
    format: R::Format,
    /// Each piece as a split of its own.
    pieces: Splits,
    prefetcher: Prefetcher,
    /// How many pieces have been opened.
    opened: usize,
    reader: R,
    records: u64,
    /// The length of the pieces that are finished.
    earlier_bytes: u64,
    ended: bool,
}

impl<R: PieceReader> SplitReader<R> {
    /// Repeats `advance`, piece after piece, until it finds some records.
    #[inline]
    fn step(&mut self, advance: impl Fn(&mut R) -> Result<u64>) -> Result<bool> {
        while !self.ended {
            match advance(&mut self.reader) {
                Ok(0) => self.next_piece()?,
                Ok(records) => {
                    self.records += records;
                    return Ok(true);
                }
                // A file that is being rewritten looks damaged; the change is the better message.
                Err(error) => return self.reader.meter().check_unchanged().and(Err(error)),
            }
        }
        Ok(false)
    }

    #[cold]
    fn next_piece(&mut self) -> Result<()> {
        let meter = self.reader.meter();
        meter.check_unchanged()?;
        (meter.context.progress)(meter.piece.len - meter.bytes)?;
        self.earlier_bytes += meter.piece.len;
        let count = self.pieces.len();
        let nth = |number| (number < count).then(|| self.pieces.get(number).pieces.pop())?;
        let Some(piece) = nth(self.opened) else {
            self.ended = true;
            return Ok(());
        };
        self.prefetcher.advance(self.opened, count, nth, &meter.context.disk);
        self.opened += 1;
        let next = open_piece::<R>(&self.format, &piece, &meter.context)?;
        if next.types() != self.reader.types() {
            return Err(Error::invalid(format!(
                "{} and {} hold different types, so one map cannot read both",
                meter.piece.path.display(),
                piece.path.display()
            )));
        }
        self.reader = next;
        Ok(())
    }
}

impl<R: PieceReader> RecordReader for SplitReader<R> {
    fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        Ok(self.step(|reader| reader.advance().map(u64::from))?.then(|| self.reader.record()))
    }

    fn types(&self) -> (Writable, Writable) {
        self.reader.types()
    }

    fn position(&self) -> (&Path, u64) {
        (&self.reader.meter().piece.path, self.reader.offset())
    }

    fn records_read(&self) -> u64 {
        self.records
    }

    fn bytes_read(&self) -> u64 {
        self.earlier_bytes + if self.ended { 0 } else { self.reader.meter().bytes }
    }

    fn metadata(&self, name: &str) -> Option<&[u8]> {
        self.reader.metadata(name)
    }

    fn as_lines(&mut self) -> Option<&mut dyn LineBlocks> {
        if self.reader.has_lines() { Some(self) } else { None }
    }
}

impl<R: PieceReader> LineBlocks for SplitReader<R> {
    fn next_lines(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.step(R::advance_lines)?.then(|| self.reader.record().1))
    }
}
