//! A record's key: its key fields one after another, as bytes that sort in their order.
//!
//! A field is a byte for its type, and then its value. A descending field is inverted, but for a
//! null, which comes last either way. No field's bytes are a prefix of another's.

mod date;
mod number;
mod text;

use overhand_formats::key_encoding::{Decimal, append_text, invert};
use overhand_storage::{Error, Result, quote};
use serde::{Deserialize, Serialize};

use crate::{FieldKind, FieldSpec};
use date::DateFormat;
pub(crate) use number::looks_numeric;
pub(crate) use text::key_text;

/// The first byte of a field. Values of different types sort in this order.
#[derive(Clone, Copy)]
enum Tag {
    False = 1,
    True,
    NegativeInfinity,
    Number,
    Infinity,
    NotANumber,
    EarlyDay,
    Day,
    LateDay,
    Text,
    Nested,
    Null = 0xff,
}

/// A field's value, with the type that its file gives it. Equal numbers have equal keys.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i128),
    /// The integer, divided by ten to the power of the scale.
    Decimal(i128, i32),
    /// It stands for the shortest decimal that reads back as it.
    Float(f64),
    /// A number as JSON spells it.
    Number(&'a [u8]),
    /// A date or a time, from the start of 1970 in UTC. `nanos` is below a billion.
    Instant {
        seconds: i64,
        nanos: u32,
    },
    Text(&'a [u8]),
    /// A list or a structure, as bytes that are equal when the values are.
    Nested(&'a [u8]),
}

/// How the input spells numbers and nulls in text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notation {
    pub decimal_comma: bool,
    /// What stands between groups of digits.
    pub thousands: Option<char>,
    /// Texts that mean null, such as `NA`.
    pub nulls: Vec<String>,
}

/// Encodes the values of one key field.
#[derive(Clone, Debug)]
pub struct KeyField {
    spec: FieldSpec,
    notation: Notation,
    date_format: DateFormat,
}

impl KeyField {
    pub fn new(spec: &FieldSpec, notation: &Notation) -> Result<Self> {
        let date_format = match &spec.kind {
            FieldKind::Date(Some(format)) => DateFormat::custom(format).map_err(Error::invalid)?,
            _ => DateFormat::Iso,
        };
        Ok(Self { spec: spec.clone(), notation: notation.clone(), date_format })
    }

    /// Appends `value` to `key`, as the kind that the user asked for. Returns whether it is null,
    /// or a [`crate::Row::problem`] that names the field, the text and the option that would help.
    #[inline]
    pub fn append(&self, value: Value, key: &mut Vec<u8>) -> Result<bool, String> {
        let start = key.len();
        match (value, &self.spec.kind) {
            (Value::Null, _) => return Ok(append_null(key)),
            (Value::Text(text), _) if self.means_null(text) => return Ok(append_null(key)),
            (Value::Text(text), FieldKind::Own | FieldKind::Text) => tagged(Tag::Text, text, key),
            (Value::Text(text), FieldKind::Number) => {
                number::append_text(text, &self.notation, key)
                    .map_err(|hint| self.problem(text, "a number", &hint))?
            }
            (Value::Text(text), FieldKind::Date(_)) => self.append_date(text, key)?,
            (_, FieldKind::Own) | (Value::Instant { .. }, FieldKind::Date(_)) => {
                self.append_typed(value, key)?
            }
            (_, FieldKind::Number) if value.is_number() => self.append_typed(value, key)?,
            _ => self.append_converted(value, key)?,
        }
        if self.spec.descending {
            invert(&mut key[start..]);
        }
        Ok(false)
    }

    #[inline]
    fn means_null(&self, text: &[u8]) -> bool {
        let is_parsed = matches!(self.spec.kind, FieldKind::Number | FieldKind::Date(_));
        is_parsed && text.trim_ascii().is_empty()
            || self.notation.nulls.iter().any(|null| null.as_bytes() == text.trim_ascii())
    }

    #[inline]
    fn append_typed(&self, value: Value, key: &mut Vec<u8>) -> Result<(), String> {
        match value {
            Value::Null => key.push(Tag::Null as u8),
            Value::Bool(value) => key.push(if value { Tag::True } else { Tag::False } as u8),
            Value::Int(value) => number::append_scaled(value, 0, key),
            Value::Decimal(value, scale) => number::append_scaled(value, scale, key),
            Value::Float(value) => number::append_float(value, key),
            Value::Number(text) => match Decimal::parse(text) {
                Some(number) => number::append(number, key),
                None => number::append_word(text, key)
                    .ok_or_else(|| self.problem(text, "a number", ""))?,
            },
            Value::Instant { seconds, nanos } => date::append(seconds, nanos, key),
            Value::Text(text) => tagged(Tag::Text, text, key),
            Value::Nested(bytes) => tagged(Tag::Nested, bytes, key),
        }
        Ok(())
    }

    /// A value that is asked for as another kind than its own goes by way of its text.
    fn append_converted(&self, value: Value, key: &mut Vec<u8>) -> Result<(), String> {
        let text = value.to_text();
        match self.spec.kind {
            FieldKind::Own | FieldKind::Text => tagged(Tag::Text, &text, key),
            FieldKind::Date(_) => self.append_date(&text, key)?,
            FieldKind::Number => return Err(self.problem(&text, "a number", "")),
        }
        Ok(())
    }

    #[inline]
    fn append_date(&self, text: &[u8], key: &mut Vec<u8>) -> Result<(), String> {
        let parsed = self.date_format.parse(text.trim_ascii());
        let (seconds, nanos) = parsed.ok_or_else(|| self.not_a_date(text))?;
        date::append(seconds, nanos, key);
        Ok(())
    }

    #[cold]
    fn not_a_date(&self, text: &[u8]) -> String {
        if let FieldKind::Date(Some(format)) = &self.spec.kind {
            return self.problem(text, &format!("a date in the format {format:?}"), "");
        }
        let option = |format| format!("--by '{}:date={format}'", self.spec.name);
        let options: Vec<_> = date::formats_of(text.trim_ascii()).into_iter().map(option).collect();
        let hint = match options.is_empty() {
            false => format!("give its format: {}", options.join(" or ")),
            true if is_placeholder(text) => null_hint(text),
            true => format!("give its format, as in {}", option("%d/%m/%Y".to_owned())),
        };
        self.problem(text, "an ISO 8601 date", &hint)
    }

    #[cold]
    fn problem(&self, text: &[u8], expected: &str, hint: &str) -> String {
        let separator = if hint.is_empty() { "" } else { "; " };
        let (name, text) = (&self.spec.name, quote(text));
        format!("the field {name:?} is {text}, which is not {expected}{separator}{hint}")
    }
}

impl Value<'_> {
    fn is_number(self) -> bool {
        matches!(self, Self::Int(_) | Self::Decimal(..) | Self::Float(_) | Self::Number(_))
    }

    fn to_text(self) -> Vec<u8> {
        match self {
            Self::Number(text) | Self::Text(text) | Self::Nested(text) => return text.to_vec(),
            Self::Null => String::new(),
            Self::Bool(value) => value.to_string(),
            Self::Int(value) => value.to_string(),
            Self::Decimal(value, scale) => number::scaled_text(value, scale),
            Self::Float(value) => format!("{value:?}"),
            Self::Instant { seconds, nanos } => date::text(seconds, nanos),
        }
        .into_bytes()
    }
}

/// Whether `text` may stand for a missing value, as `n/a` and a spreadsheet's `#DIV/0!` do.
fn is_placeholder(text: &[u8]) -> bool {
    text.starts_with(b"#") || !text.iter().any(u8::is_ascii_digit)
}

fn null_hint(text: &[u8]) -> String {
    format!("if it means that there is no value, give --null {}", quote(text))
}

#[inline]
fn append_null(key: &mut Vec<u8>) -> bool {
    key.push(Tag::Null as u8);
    true
}

#[inline]
fn tagged(tag: Tag, text: &[u8], key: &mut Vec<u8>) {
    key.push(tag as u8);
    append_text(text, key);
}
