//! An input that is no file, but a range of numbers.

use std::ops::Range;
use std::path::Path;

use overhand_formats::Writable;
use overhand_job::input::{
    InputFile, InputFormat, MAX_SPLITS, Piece, ReadContext, RecordReader, Split, SplitRule, Splits,
};
use overhand_job::{Settings, keys};
use overhand_shuffle::{Error, Result};

/// The numbers between two reports of progress.
const BATCH: u64 = 1 << 12;

/// An input of the numbers below this count. Each is the key of a record, encoded as a `u64`.
pub(super) struct Numbers(pub u64);

impl InputFormat for Numbers {
    fn splits(
        &self,
        files: &[InputFile],
        settings: &Settings,
        _: SplitRule,
        _: &ReadContext,
    ) -> Result<Splits> {
        let maps = settings.value(&keys::MAPS).map_or((self.0 >> 20).min(64), u64::from).max(1);
        if !files.is_empty() {
            return Err(Error::invalid("an input of numbers cannot read files too"));
        } else if maps > MAX_SPLITS as u64 {
            return Err(Error::invalid(format!("{} is above {MAX_SPLITS}", keys::MAPS)));
        }
        let border = |map: u64| (u128::from(self.0) * u128::from(map)).div_ceil(maps.into()) as u64;
        let piece = |map| Piece {
            start: border(map),
            len: border(map + 1) - border(map),
            ..Piece::default()
        };
        Ok((0..maps).map(piece).map(Split::from).collect())
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        let range = split.pieces.first().map_or(0..0, |piece| piece.start..piece.end());
        let (start, context) = (range.start, context.clone());
        Ok(Box::new(Counter { start, rest: range, current: start.to_be_bytes(), context }))
    }
}

struct Counter {
    start: u64,
    rest: Range<u64>,
    current: [u8; 8],
    context: ReadContext,
}

impl RecordReader for Counter {
    fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        let Some(number) = self.rest.next() else { return Ok(None) };
        if self.records_read().is_multiple_of(BATCH) {
            (self.context.progress)(BATCH)?;
        }
        self.current = number.to_be_bytes();
        Ok(Some((&self.current, &[])))
    }

    fn types(&self) -> (Writable, Writable) {
        (Writable::Long, Writable::Null)
    }

    fn position(&self) -> (&Path, u64) {
        (Path::new(""), u64::from_be_bytes(self.current))
    }

    fn records_read(&self) -> u64 {
        self.rest.start - self.start
    }

    fn bytes_read(&self) -> u64 {
        0
    }
}
