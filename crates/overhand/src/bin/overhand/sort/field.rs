//! Finding a key in a line.

/// The part of a line that is a key. The default is the whole line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extent {
    pub start: Position,
    pub end: Option<Position>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    /// How many fields come before this one.
    pub field: usize,
    /// How far into the field. At the end of a key, 0 means all the way.
    pub bytes: usize,
    pub skip_blanks: bool,
}

impl Extent {
    /// The key in `line`. With no separator, a field is a run of blanks and the word after it.
    #[inline]
    pub fn find<'a>(&self, line: &'a [u8], separator: Option<u8>) -> &'a [u8] {
        let field = skip_fields(line, self.start.field, separator);
        let from_start = self.start.advance(field);
        let from_end = self.end.map_or(&[][..], |end| {
            let field = match end.field.checked_sub(self.start.field) {
                Some(further) => skip_fields(field, further, separator),
                None => skip_fields(line, end.field, separator),
            };
            if end.bytes == 0 { skip_field(field, separator) } else { end.advance(field) }
        });
        &from_start[..from_start.len().saturating_sub(from_end.len())]
    }
}

impl Position {
    /// Moves from the start of the field to this position, which may lie past the field's end.
    #[inline]
    fn advance(self, field: &[u8]) -> &[u8] {
        let field = if self.skip_blanks { skip_blanks(field) } else { field };
        field.get(self.bytes..).unwrap_or_default()
    }
}

/// A newline can be inside a line only with `-z`.
#[inline]
pub fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

#[inline]
pub fn skip_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| is_blank(byte)).count()..]
}

/// Moves to the end of the field that `text` starts with.
#[inline]
fn skip_field(text: &[u8], separator: Option<u8>) -> &[u8] {
    let (text, end) = match separator {
        Some(separator) => (text, memchr::memchr(separator, text)),
        None => {
            let word = skip_blanks(text);
            (word, memchr::memchr3(b' ', b'\t', b'\n', word))
        }
    };
    &text[end.unwrap_or(text.len())..]
}

#[inline]
fn skip_fields(mut text: &[u8], count: usize, separator: Option<u8>) -> &[u8] {
    for _ in 0..count {
        text = skip_field(text, separator);
        if text.is_empty() {
            break;
        }
        text = &text[usize::from(separator.is_some())..];
    }
    text
}
