//! Walks JSON text as far as it is asked to. It builds nothing and never recurses.
//!
//! What is passed over is checked only for closed strings and balanced brackets.

mod unescape;

use overhand_formats::key_encoding::{Decimal, append_text};

use crate::Value;
use crate::text::Block;

/// What should have come where the parser stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expected(pub &'static str);

pub type Parsed<T> = Result<T, Expected>;

#[derive(Clone)]
pub struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    /// Whether the last thing read was the brace that opens an object.
    is_at_first_member: bool,
}

impl<'a> Parser<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, is_at_first_member: false }
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    /// Steps into the next value, if it is an object.
    #[inline]
    pub fn enter_object(&mut self) -> bool {
        self.is_at_first_member = self.take(b'{');
        self.is_at_first_member
    }

    /// The name of the object's next member, with its quotes and escapes. Its value must be read or
    /// passed before the next call.
    #[inline]
    pub fn next_name(&mut self) -> Parsed<Option<&'a [u8]>> {
        if self.take(b'}') {
            return Ok(None);
        }
        if !std::mem::take(&mut self.is_at_first_member) && !self.take(b',') {
            return Err(Expected("a comma or a closing brace"));
        }
        if self.peek() != Some(b'"') {
            return Err(Expected("a name in double quotes"));
        }
        let name = self.pass_string()?;
        if self.take(b':') { Ok(Some(name)) } else { Err(Expected("a colon")) }
    }

    /// Passes the next value, and returns its text.
    #[inline]
    pub fn pass_value(&mut self) -> Parsed<&'a [u8]> {
        match self.peek() {
            Some(b'"') => self.pass_string(),
            Some(b'{' | b'[') => self.pass_nested(),
            _ => self.pass_word(),
        }
    }

    /// Reads the next value. `buffer` holds it if it is not a plain part of the text.
    #[inline]
    pub fn value<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Parsed<Value<'b>>
    where
        'a: 'b,
    {
        Ok(match self.peek() {
            Some(b'"') => Value::Text(self.string(buffer)?),
            Some(b'{' | b'[') => {
                Self::new(self.pass_nested()?).normalize(buffer)?;
                Value::Nested(buffer)
            }
            _ => match self.pass_word()? {
                b"null" => Value::Null,
                b"true" => Value::Bool(true),
                b"false" => Value::Bool(false),
                number => Value::Number(number),
            },
        })
    }

    pub fn expect_end(&mut self) -> Parsed<()> {
        self.peek().map_or(Ok(()), |_| Err(Expected("the end of the line")))
    }

    /// Reads the string that starts here, without its escapes.
    #[inline]
    pub fn string<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Parsed<&'b [u8]>
    where
        'a: 'b,
    {
        self.at += 1;
        let (start, stop) = (self.at, self.next_quote_or_escape()?);
        if self.text[stop] == b'"' {
            self.at = stop + 1;
            return Ok(&self.text[start..stop]);
        }
        let len = self.unescape_string(buffer)?;
        Ok(&buffer[..len])
    }

    /// Writes the whole text so that spaces, escapes and the spelling of numbers make no difference,
    /// and so that lists sort by their elements.
    fn normalize(mut self, out: &mut Vec<u8>) -> Parsed<()> {
        out.clear();
        let mut unescaped = Vec::new();
        while let Some(byte) = self.peek() {
            match byte {
                b'"' => {
                    out.push(byte);
                    append_text(self.string(&mut unescaped)?, out);
                }
                b']' | b'}' | b'[' | b'{' | b',' | b':' => {
                    out.push(if matches!(byte, b']' | b'}') { b' ' } else { byte });
                    self.at += 1;
                }
                _ => {
                    let word = self.pass_word()?;
                    out.push(if Decimal::parse(word).is_some() { b'!' } else { b'w' });
                    match Decimal::parse(word) {
                        Some(number) => number.append(out),
                        None => append_text(word, out),
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn pass_string(&mut self) -> Parsed<&'a [u8]> {
        let start = self.at;
        // Quotes are far fewer than escapes, so only those are searched for.
        loop {
            self.at = Block::find(self.text, self.at + 1, [b'"'; 2])
                .ok_or(Expected("a closing quote"))?;
            let backslashes = self.text[..self.at].iter().rev().take_while(|&&byte| byte == b'\\');
            if backslashes.count().is_multiple_of(2) {
                self.at += 1;
                return Ok(&self.text[start..self.at]);
            }
        }
    }

    #[inline(always)]
    fn next_quote_or_escape(&self) -> Parsed<usize> {
        Block::find(self.text, self.at, *b"\"\\").ok_or(Expected("a closing quote"))
    }

    fn pass_nested(&mut self) -> Parsed<&'a [u8]> {
        let (start, mut depth) = (self.at, 0_usize);
        loop {
            match self.text.get(self.at).ok_or(Expected("a closing bracket"))? {
                b'"' => {
                    self.pass_string()?;
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Ok(&self.text[start..self.at]);
            }
        }
    }

    /// A number or a literal. Python writes `NaN` and `Infinity`, so they are let through.
    #[inline]
    fn pass_word(&mut self) -> Parsed<&'a [u8]> {
        let rest = &self.text[self.at..];
        let is_part =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+');
        match &rest[..rest.iter().take_while(is_part).count()] {
            word @ ([b'0'..=b'9' | b'-', ..]
            | b"null"
            | b"true"
            | b"false"
            | b"NaN"
            | b"Infinity") => {
                self.at += word.len();
                Ok(word)
            }
            _ => Err(Expected("a value")),
        }
    }

    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    /// The next byte that is no space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while self.text.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(self.text[self.at])
    }
}

/// The text of a name that [`Parser::next_name`] gave.
#[inline]
pub fn unquote<'a>(name: &'a [u8], buffer: &'a mut Vec<u8>) -> Parsed<&'a [u8]> {
    if name.contains(&b'\\') {
        Parser::new(name).string(buffer)
    } else {
        Ok(&name[1..name.len() - 1])
    }
}
