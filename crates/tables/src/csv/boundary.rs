//! Finding the start of a record in the middle of a file, where a line break may be inside quotes.
//!
//! A line starts either inside a quoted field or outside, so the text is read both ways. The first
//! quoted field makes the two readings agree, and what they agree on is certain. If there is none
//! nearby, the quotes are followed from the last start that is known. Nothing is guessed.

use overhand_job::input::{InputFile, Piece, ReadContext};
use overhand_storage::Result;

use super::dialect::{Dialect, QUOTE};
use crate::text::{TextStream, next_line_start};

/// How far the two readings may go without agreeing.
const LOOKAHEAD: u64 = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
enum State {
    FieldStart,
    Unquoted,
    Quoted,
    /// After a quote in a quoted field, which either closes it or is the first of two.
    AfterQuote,
}

pub(super) struct Boundaries<'a> {
    pub file: &'a InputFile,
    pub dialect: Dialect,
    pub context: &'a ReadContext,
}

impl Boundaries<'_> {
    /// The start of a record after `wanted`, given that one starts at `known`, which is no later.
    pub fn record_start(&self, known: u64, wanted: u64) -> Result<Option<u64>> {
        let line_end = self.dialect.line_end.last_byte();
        let Some(line) = next_line_start(self.file, wanted, line_end, self.context)? else {
            return Ok(None);
        };
        if !self.dialect.has_quotes {
            return Ok(Some(line));
        }
        let either = [State::FieldStart, State::Quoted];
        if let Some(start) = self.agreed_start(line, LOOKAHEAD, either)? {
            return Ok(Some(start));
        }
        match self.state_at(known, line)? {
            State::FieldStart => Ok(Some(line)),
            state => self.agreed_start(line, u64::MAX, [state]),
        }
    }

    /// The first place within `limit` bytes at which a record starts, whichever state `from` is in.
    fn agreed_start<const N: usize>(
        &self,
        from: u64,
        limit: u64,
        mut states: [State; N],
    ) -> Result<Option<u64>> {
        let mut text = self.open(from, limit)?;
        while text.fill()? {
            let offset = text.offset();
            for (at, &byte) in text.take(text.unread().len()).iter().enumerate() {
                states = states.map(|state| self.step(state, byte));
                if byte == self.dialect.line_end.last_byte() && states == [State::FieldStart; N] {
                    return Ok(Some(offset + at as u64 + 1));
                }
            }
        }
        Ok(None)
    }

    fn state_at(&self, record_start: u64, offset: u64) -> Result<State> {
        let (mut text, mut state) =
            (self.open(record_start, offset - record_start)?, State::FieldStart);
        while text.fill()? {
            for between_quotes in Quotes(text.take(text.unread().len())) {
                // Of a run without quotes, only the last byte decides the state after it.
                let last_two = &between_quotes[between_quotes.len().saturating_sub(2)..];
                state = last_two.iter().fold(state, |state, &byte| self.step(state, byte));
            }
        }
        Ok(state)
    }

    #[inline]
    fn step(&self, state: State, byte: u8) -> State {
        let ends_field =
            byte == self.dialect.delimiter || byte == self.dialect.line_end.last_byte();
        match (state, byte) {
            (State::Quoted, QUOTE) => State::AfterQuote,
            (State::Quoted, _) | (State::FieldStart | State::AfterQuote, QUOTE) => State::Quoted,
            _ if ends_field => State::FieldStart,
            _ => State::Unquoted,
        }
    }

    fn open(&self, start: u64, limit: u64) -> Result<TextStream> {
        let len = limit.min(self.file.stamp.len - start);
        TextStream::open(&Piece::new(self.file, start, len), self.context)
    }
}

/// The runs of a text that each end with their only quote, and then the rest.
struct Quotes<'a>(&'a [u8]);

impl<'a> Iterator for Quotes<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let len = memchr::memchr(QUOTE, self.0).map_or(self.0.len(), |at| at + 1);
        self.0.split_off(..len).filter(|run| !run.is_empty())
    }
}
