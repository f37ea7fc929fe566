//! Finding the record that a mapper fails on.

use std::ops::Range;
use std::path::Path;

use overhand_formats::Writable;
use overhand_job::input::{InputFormat, Piece, RecordReader, Split};
use overhand_job::{Attempt, Mapper, Site, Task};
use overhand_shuffle::{Error, Result, Sink};

use super::target::without_invitation;
use crate::script::Script;

/// The first record that a mapper fails on.
pub struct Culprit {
    /// The record's bytes, as the mapper reads them.
    pub bytes: Vec<u8>,
    /// Where the record is, and what the mapper does with it.
    pub explanation: String,
}

pub struct Bisection<'a> {
    pub site: &'a Site<'a>,
    pub format: &'a dyn InputFormat,
    pub script: &'a Script,
    pub attempt: Attempt,
}

impl Bisection<'_> {
    pub fn run(&self) -> Result<Culprit> {
        let Self { script, .. } = self;
        let count = self.count(&self.split())?;
        let Some(mut failure) = self.failure(0..count)? else {
            return Err(Error::invalid(format!("{script} does not fail on this input now")));
        };
        let found = first_failing(count, &mut |range| Ok(self.failure(range)?.is_some()))?;
        if let Some(failure) = if found == 0 { self.failure(0..0)? } else { None } {
            let verdict = "no line is to blame, as it fails on no input too";
            return Err(Error::invalid(format!("{verdict}: {failure}")));
        }
        let mut manner = "only after the records before it";
        if let Some(alone) = self.failure(found..found + 1)? {
            (manner, failure) = ("even alone", alone);
        }

        let mut reader = self.open(&self.task()?, found..found + 1)?;
        let (types, mut bytes) = (reader.types(), Vec::new());
        if let Some((key, value)) = reader.next()? {
            script.encoder().append(types, key, value, &mut bytes);
        }
        let place = self.place(found, reader.position())?;
        Ok(Culprit { bytes, explanation: format!("{failure}\nit fails on {place}, {manner}:") })
    }

    /// Names the split's record of this `index` by its number in its file, which users can look up.
    fn place(&self, index: u64, (path, offset): (&Path, u64)) -> Result<String> {
        let (split, mut within) = (self.split(), index);
        let part = |piece: Piece| Split { input: split.input, pieces: vec![piece] };
        for piece in &split.pieces {
            let count = self.count(&part(piece.clone()))?;
            if within < count {
                if piece.start > 0 {
                    within +=
                        self.count(&part(Piece { start: 0, len: piece.start, ..piece.clone() }))?;
                }
                break;
            }
            within -= count;
        }
        let has_lines = self.open(&self.task()?, 0..0)?.reader.as_lines().is_some();
        let unit = if has_lines { "line" } else { "record" };
        Ok(format!("{unit} {} of {} (at byte {offset})", within + 1, path.display()))
    }

    /// The message, if the mapper fails on these records. Each run has a new folder.
    fn failure(&self, records: Range<u64>) -> Result<Option<String>> {
        let task = self.task()?;
        let outcome = self.script.map(&task, &mut self.open(&task, records)?, &mut Discard);
        task.cancel().check()?;
        Ok(outcome.err().as_ref().map(without_invitation))
    }

    fn count(&self, split: &Split) -> Result<u64> {
        let mut reader = self.format.open(split, &self.task()?.read_context())?;
        while reader.next()?.is_some() {}
        Ok(reader.records_read())
    }

    fn open(&self, task: &Task, records: Range<u64>) -> Result<Truncated> {
        let mut reader = self.format.open(&self.split(), &task.read_context())?;
        while reader.records_read() < records.start && reader.next()?.is_some() {}
        Ok(Truncated { reader, end: records.end })
    }

    fn split(&self) -> Split {
        self.site.plan().splits.get(self.attempt.task as usize)
    }

    fn task(&self) -> Result<Task> {
        Ok(self.site.task(self.attempt, self.site.scratch().unique_path("output")?))
    }
}

/// The record that turns a passing start of the input into a failing one, given that all `count` fail.
fn first_failing(count: u64, fails: &mut dyn FnMut(Range<u64>) -> Result<bool>) -> Result<u64> {
    // Trying each half alone reads the input about once, but misleads a mapper that needs a header.
    let guess = halve(count, fails)?;
    if guess == 0 || !fails(0..guess)? && fails(0..guess + 1)? {
        return Ok(guess);
    }
    halve(count, &mut |half| fails(0..half.end))
}

fn halve(count: u64, fails: &mut dyn FnMut(Range<u64>) -> Result<bool>) -> Result<u64> {
    let (mut start, mut end) = (0, count);
    while end - start > 1 {
        let middle = start.midpoint(end);
        (start, end) = if fails(start..middle)? { (start, middle) } else { (middle, end) };
    }
    Ok(start)
}

/// A reader that stops after its record number `end`.
struct Truncated {
    reader: Box<dyn RecordReader>,
    end: u64,
}

impl RecordReader for Truncated {
    fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        if self.reader.records_read() < self.end { self.reader.next() } else { Ok(None) }
    }

    fn types(&self) -> (Writable, Writable) {
        self.reader.types()
    }

    fn position(&self) -> (&Path, u64) {
        self.reader.position()
    }

    fn records_read(&self) -> u64 {
        self.reader.records_read()
    }

    fn bytes_read(&self) -> u64 {
        self.reader.bytes_read()
    }
}

struct Discard;

impl Sink for Discard {
    fn emit(&mut self, _: &[u8], _: &[u8]) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_bad_record_is_found_whatever_the_mapper_remembers() {
        for count in 1..20 {
            for (bad, other) in (0..count).flat_map(|bad| (0..count).map(move |other| (bad, other)))
            {
                let find = |fails: &dyn Fn(Range<u64>) -> bool| {
                    first_failing(count, &mut |range| Ok(fails(range))).unwrap()
                };
                assert_eq!(find(&|it| it.contains(&bad) || it.contains(&other)), bad.min(other));
                assert_eq!(find(&|it| it.contains(&bad) && it.contains(&other)), bad.max(other));
                assert_eq!(find(&|it| it.contains(&bad) || !it.contains(&0)), bad);
            }
        }
    }
}
