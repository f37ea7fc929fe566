//! The syntax of a CSV file: where records and fields end, and what a field's bytes mean.
//!
//! A quote opens a quoted field only at a field's start. Anywhere else it is text, as in `5" nail`.

use serde::{Deserialize, Serialize};

use crate::text::{Block, without_line_end};

pub(super) const QUOTE: u8 = b'"';

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    pub delimiter: u8,
    pub has_quotes: bool,
    pub line_end: LineEnd,
}

/// How a file's header ends. Records may mix the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LineEnd {
    Lf,
    CrLf,
    Cr,
}

impl LineEnd {
    pub fn bytes(self) -> &'static [u8] {
        match self {
            Self::Lf => b"\n",
            Self::CrLf => b"\r\n",
            Self::Cr => b"\r",
        }
    }

    #[inline]
    pub fn last_byte(self) -> u8 {
        if self == Self::Cr { b'\r' } else { b'\n' }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordShape {
    /// With the line's end.
    pub len: usize,
    pub fields: usize,
    pub has_text_after_quote: bool,
}

impl Dialect {
    /// Measures the record at the start of `text`, and notes in `ends` where its first fields end.
    /// `None` if the text ends first.
    #[inline]
    pub fn scan(&self, text: &[u8], ends: &mut [usize]) -> Option<RecordShape> {
        let line_end = self.line_end.last_byte();
        let quote = if self.has_quotes { QUOTE } else { line_end };
        let (mut at, mut fields, mut has_text_after_quote) = (0, 0, false);
        while at < text.len() {
            let block = Block::of(&text[at..]);
            let stops = block.places_of(line_end) | block.places_of(quote);
            let mut delimiters = block.places_of(self.delimiter) & stops.wrapping_sub(1) & !stops;
            while delimiters != 0 && fields < ends.len() {
                ends[fields] = at + delimiters.trailing_zeros() as usize;
                (fields, delimiters) = (fields + 1, delimiters & (delimiters - 1));
            }
            fields += delimiters.count_ones() as usize;
            if stops == 0 {
                at += Block::LEN;
                continue;
            }
            at += stops.trailing_zeros() as usize;
            if text[at] != line_end {
                if at > 0 && text[at - 1] != self.delimiter {
                    at += 1;
                    continue;
                }
                at = after_closing_quote(text, at)?;
                if *text.get(at)? != line_end {
                    has_text_after_quote |= !self.is_at_field_end(&text[at..]);
                    continue;
                }
            }
            if let Some(end) = ends.get_mut(fields) {
                *end = without_line_end(&text[..=at]).len();
            }
            return Some(RecordShape { len: at + 1, fields: fields + 1, has_text_after_quote });
        }
        None
    }

    #[inline]
    fn is_at_field_end(&self, text: &[u8]) -> bool {
        let line_end = self.line_end.last_byte();
        let spaces = text.iter().take_while(|&&byte| byte == b' ' && byte != self.delimiter);
        let rest = &text[spaces.count()..];
        rest.first() == Some(&self.delimiter)
            || rest.iter().find(|&&byte| byte != b'\r' || byte == line_end) == Some(&line_end)
    }

    /// Whether `record` is an empty line, or an empty row as a spreadsheet saves it.
    #[inline]
    pub fn is_blank(&self, record: &[u8]) -> bool {
        record.iter().all(|&byte| byte == self.delimiter || byte.is_ascii_whitespace())
    }

    /// The fields of a whole record, with their quotes.
    pub fn fields<'a>(&self, record: &'a [u8]) -> Fields<'a> {
        Fields { dialect: *self, rest: Some(without_line_end(record)) }
    }

    /// The text of a field. `buffer` holds it if it has quotes of its own.
    #[inline]
    pub fn unquote<'a>(&self, field: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        let Some(opened) = field.strip_prefix(&[QUOTE]).filter(|_| self.has_quotes) else {
            return field;
        };
        let text =
            &opened[..opened.iter().rposition(|&byte| byte == QUOTE).unwrap_or(opened.len())];
        if !text.contains(&QUOTE) {
            return text;
        }
        buffer.clear();
        let mut is_second = false;
        buffer.extend(text.iter().filter(|&&byte| {
            let is_dropped = is_second && byte == QUOTE;
            is_second = byte == QUOTE && !is_dropped;
            !is_dropped
        }));
        buffer
    }

    /// Appends `text` as a field, in quotes if it needs them.
    pub fn append_text(&self, text: &[u8], out: &mut Vec<u8>) {
        let is_special =
            |&byte: &u8| matches!(byte, QUOTE | b'\r' | b'\n') || byte == self.delimiter;
        if !self.has_quotes || !text.iter().any(is_special) {
            return out.extend_from_slice(text);
        }
        out.push(QUOTE);
        for part in text.split_inclusive(|&byte| byte == QUOTE) {
            out.extend_from_slice(part);
            out.extend(part.last().filter(|&&byte| byte == QUOTE));
        }
        out.push(QUOTE);
    }
}

#[inline(always)]
fn after_closing_quote(text: &[u8], mut opening: usize) -> Option<usize> {
    loop {
        let after = Block::find(text, opening + 1, [QUOTE; 2])? + 1;
        if text.get(after) != Some(&QUOTE) {
            return Some(after);
        }
        opening = after;
    }
}

pub struct Fields<'a> {
    dialect: Dialect,
    rest: Option<&'a [u8]>,
}

impl<'a> Fields<'a> {
    /// The fields that have not been taken, with the delimiters between them.
    pub fn rest(&self) -> Option<&'a [u8]> {
        self.rest
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let text = self.rest?;
        let is_quoted = self.dialect.has_quotes && text.first() == Some(&QUOTE);
        let unquoted = if is_quoted { after_closing_quote(text, 0) } else { Some(0) };
        let end = unquoted.and_then(|from| Block::find(text, from, [self.dialect.delimiter; 2]));
        self.rest = end.map(|end| &text[end + 1..]);
        Some(&text[..end.unwrap_or(text.len())])
    }
}
