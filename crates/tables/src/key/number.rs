//! Numbers as keys. All go by way of their decimal digits, so none loses any.

use std::cell::RefCell;
use std::io::{Cursor, Write};

use overhand_formats::key_encoding::Decimal;

use super::{Notation, Tag, is_placeholder, null_hint};

#[inline]
pub(super) fn append(number: Decimal, key: &mut Vec<u8>) {
    key.push(Tag::Number as u8);
    number.append(key);
}

#[inline]
pub(super) fn append_scaled(value: i128, scale: i32, key: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    // Formatting 64 bits is much quicker.
    let digits = match u64::try_from(value.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(value.unsigned_abs()),
    };
    let (negative, exponent) = (value < 0, -i64::from(scale));
    append(Decimal { negative, whole: digits.as_bytes(), fraction: &[], exponent }, key);
}

pub(super) fn append_float(value: f64, key: &mut Vec<u8>) {
    let mut buffer = Cursor::new([0; 32]);
    write!(buffer, "{value:e}").expect("any float fits");
    let text = &buffer.get_ref()[..buffer.position() as usize];
    match Decimal::parse(text) {
        Some(number) => append(number, key),
        None => append_word(text, key).expect("a float without digits is infinite or NaN"),
    }
}

/// Appends an infinity or NaN, if `text` is the word for one.
pub(super) fn append_word(text: &[u8], key: &mut Vec<u8>) -> Option<()> {
    let tag = match str::from_utf8(text).ok()?.parse::<f64>().ok()? {
        _ if text.iter().any(u8::is_ascii_digit) => return None,
        f64::INFINITY => Tag::Infinity,
        f64::NEG_INFINITY => Tag::NegativeInfinity,
        _ => Tag::NotANumber,
    };
    key.push(tag as u8);
    Some(())
}

/// Appends a number as a person or a spreadsheet writes it. The error is a hint for the user.
#[inline]
pub(super) fn append_text(
    text: &[u8],
    notation: &Notation,
    key: &mut Vec<u8>,
) -> Result<(), String> {
    let text = text.trim_ascii();
    if !notation.decimal_comma
        && notation.thousands.is_none()
        && let Some(number) = Decimal::parse(text)
    {
        append(number, key);
        return Ok(());
    }
    append_in_notation(text, notation, key).ok_or_else(|| hint(text, notation))
}

fn append_in_notation(text: &[u8], notation: &Notation, key: &mut Vec<u8>) -> Option<()> {
    thread_local!(static PLAIN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    PLAIN.with_borrow_mut(|plain| {
        plain.clear();
        to_plain(text, notation, plain)?;
        Decimal::parse(plain).map(|it| append(it, key)).or_else(|| append_word(plain, key))
    })
}

/// `None` if a separator is where none can be, which suggests another notation.
fn to_plain(text: &[u8], notation: &Notation, plain: &mut Vec<u8>) -> Option<()> {
    let text = str::from_utf8(text).ok()?.trim();
    let point = if notation.decimal_comma { ',' } else { '.' };
    let is_separator = |c: char| {
        // Spreadsheets group digits with spaces that do not break.
        notation.thousands.is_some_and(|it| it == c || it.is_whitespace() && c.is_whitespace())
    };
    let mut is_whole_part = true;
    for (at, c) in text.char_indices() {
        if is_separator(c) {
            let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
            let rest = &text[at + c.len_utf8()..];
            // In India, all groups but the last have two digits.
            let is_group = digits(rest) == 3 || digits(rest) == 2 && rest[2..].starts_with(c);
            (is_whole_part && is_group && plain.last()?.is_ascii_digit()).then_some(())?;
            continue;
        }
        is_whole_part &= c != point && !c.is_ascii_alphabetic();
        plain.push(match c {
            _ if c == point => b'.',
            '.' => return None,
            '\u{2212}' => b'-',
            _ => u8::try_from(c).ok()?,
        });
    }
    Some(())
}

/// The options under which `text` would be a number.
#[cold]
fn hint(text: &[u8], given: &Notation) -> String {
    let mut options = Vec::new();
    for decimal_comma in [given.decimal_comma, !given.decimal_comma] {
        let point = if decimal_comma { ',' } else { '.' };
        let fits = |&thousands: &Option<char>| {
            let notation = Notation { decimal_comma, thousands, nulls: Vec::new() };
            thousands != Some(point)
                && append_in_notation(text, &notation, &mut Vec::new()).is_some()
        };
        let separators = [None, Some(','), Some('.'), Some(' '), Some('\''), Some('’'), Some('_')];
        options.extend(separators.into_iter().find(fits).map(|thousands| {
            let comma = if decimal_comma { "with --decimal-comma" } else { "" };
            match thousands {
                Some(c) if decimal_comma => format!("{comma} --thousands \"{c}\""),
                Some(c) if !given.decimal_comma => format!("with --thousands \"{c}\""),
                Some(c) => format!("with --thousands \"{c}\" and without --decimal-comma"),
                None if decimal_comma => comma.to_owned(),
                None if given.decimal_comma => "without --decimal-comma".to_owned(),
                None => "without --thousands".to_owned(),
            }
        }));
    }
    match options.is_empty() {
        false => format!("it would be one {}", options.join(", or ")),
        true if is_placeholder(text) => null_hint(text),
        true => "compare it as :text".to_owned(),
    }
}

/// Whether `text` is a number, with a decimal point or a decimal comma.
pub fn looks_numeric(text: &[u8]) -> bool {
    let plain: Vec<_> = text.iter().map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    Decimal::parse(plain.trim_ascii()).is_some()
}

pub(super) fn scaled_text(value: i128, scale: i32) -> String {
    let Ok(places @ 1..) = usize::try_from(scale) else {
        return format!("{value}{}", "0".repeat(scale.unsigned_abs() as usize));
    };
    let digits = format!("{:0>1$}", value.unsigned_abs(), places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!("{}{whole}.{fraction}", if value < 0 { "-" } else { "" })
}
