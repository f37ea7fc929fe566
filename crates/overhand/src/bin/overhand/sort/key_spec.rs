//! Parsing a key: `-k START[,END]`, the obsolete `+START [-END]`, and their letters.

use anyhow::{Context, Result, bail, ensure};

use super::encoding::{Encoding, Keep, Kind};
use super::field::{Extent, Position};

/// The letters that choose how a key compares. Each is also a flag that applies to all keys.
pub const LETTERS: &str = "bdfghiMnRrV";

/// A key as it was written. The default is the whole line, as bytes.
#[derive(Clone, Debug, Default)]
pub struct KeySpec {
    pub extent: Extent,
    /// Its letters, except `b`, which belongs to a position.
    letters: String,
}

impl KeySpec {
    /// Parses the value of `-k`, which counts fields and characters from 1.
    pub fn parse(mut text: &str) -> Result<Self> {
        let mut spec = Self::default();
        let (field, character) = take_position(&mut text)?;
        let from_zero = |field: usize| field.checked_sub(1).context("fields are counted from 1");
        let bytes = character.unwrap_or(1).checked_sub(1);
        let bytes = bytes.context("characters are counted from 1")?;
        spec.extent.start = spec.take_letters(from_zero(field)?, bytes, &mut text);
        if let Some(rest) = text.strip_prefix(',') {
            text = rest;
            let (field, character) = take_position(&mut text)?;
            let end = spec.take_letters(from_zero(field)?, character.unwrap_or(0), &mut text);
            spec.extent.end = Some(end);
        }
        expect_end(text).map(|()| spec)
    }

    /// Parses what follows the `+` of an obsolete key, which counts from 0.
    pub fn parse_obsolete_start(mut text: &str) -> Option<Self> {
        let mut spec = Self::default();
        let (field, bytes) = take_position(&mut text).ok()?;
        spec.extent.start = spec.take_letters(field, bytes.unwrap_or(0), &mut text);
        text.is_empty().then_some(spec)
    }

    /// Parses what follows the `-` of an obsolete key: the first place that is not in the key.
    pub fn parse_obsolete_end(&mut self, mut text: &str) -> Result<()> {
        let (field, bytes) = take_position(&mut text)?;
        let bytes = bytes.unwrap_or(0);
        let field = if bytes == 0 { field.saturating_sub(1) } else { field };
        self.extent.end = Some(self.take_letters(field, bytes, &mut text));
        expect_end(text)
    }

    /// A key with no letter of its own takes all the `global` ones.
    pub fn inherit(mut self, global: &str) -> Self {
        let Extent { start, end } = &mut self.extent;
        let mut positions: Vec<_> = [Some(start), end.as_mut()].into_iter().flatten().collect();
        if self.letters.is_empty() && positions.iter().all(|position| !position.skip_blanks) {
            positions.iter_mut().for_each(|position| position.skip_blanks = global.contains('b'));
            self.letters = global.replace('b', "");
        }
        self
    }

    pub fn encoding(&self) -> Result<Encoding> {
        let has = |letter| self.letters.contains(letter);
        let keep = match (has('d'), has('i')) {
            (true, _) => Keep::Dictionary,
            (_, true) => Keep::Printable,
            _ => Keep::All,
        };
        // R, V, d and i all treat a key as text, so they go together.
        let ways = ["g", "h", "M", "n", "RVdi"];
        let given: Vec<_> = ways.iter().filter_map(|way| way.chars().find(|&it| has(it))).collect();
        let kind = match given[..] {
            [first, second, ..] => bail!("-{first} and -{second} are incompatible"),
            ['g'] => Kind::GeneralNumeric,
            ['h'] => Kind::HumanNumeric,
            ['M'] => Kind::Month,
            ['n'] => Kind::Numeric,
            ['R'] => Kind::Random,
            ['V'] => Kind::Version,
            _ => Kind::Text,
        };
        Ok(Encoding { kind, keep, fold_case: has('f'), reverse: has('r') })
    }

    fn take_letters(&mut self, field: usize, bytes: usize, text: &mut &str) -> Position {
        let rest = text.trim_start_matches(|letter| LETTERS.contains(letter));
        let letters = &text[..text.len() - rest.len()];
        *text = rest;
        self.letters += &letters.replace('b', "");
        Position { field, bytes, skip_blanks: letters.contains('b') }
    }
}

/// Takes `FIELD[.CHARACTER]`.
fn take_position(text: &mut &str) -> Result<(usize, Option<usize>)> {
    let field = take_number(text)?;
    let Some(rest) = text.strip_prefix('.') else { return Ok((field, None)) };
    *text = rest;
    Ok((field, Some(take_number(text)?)))
}

/// Takes a count as C's `strtoul` does: after any spaces and `+`, and `usize::MAX` if too large.
pub fn take_number(text: &mut &str) -> Result<usize> {
    let number = text.trim_ascii_start();
    let number = number.strip_prefix('+').unwrap_or(number);
    let digits;
    (digits, *text) = number.split_at(number.bytes().take_while(u8::is_ascii_digit).count());
    ensure!(!digits.is_empty(), "a number is missing");
    Ok(digits.parse().unwrap_or(usize::MAX))
}

fn expect_end(text: &str) -> Result<()> {
    ensure!(text.is_empty(), "{text:?} is left over; a key's letters are {LETTERS}");
    Ok(())
}
