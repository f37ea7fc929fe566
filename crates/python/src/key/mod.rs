//! Keys, as bytes that are equal when Python's keys are, and sort as those do.
//!
//! Each part of a key starts with a tag, which orders the kinds that Python cannot compare. No key is
//! a prefix of another, so keys can follow one another, and inverting the bits reverses the order.

mod number;

use std::borrow::Cow;
use std::io::Write;

pub use number::{append_big_int, append_float, append_int};

/// Ends a tuple, and is less than any tag, inverted or not. Numbers have the tags below `STR`.
const END: u8 = 0;
const STR: u8 = 0x40;
const BYTES: u8 = 0x41;
/// The first of the tags of [`TIME_KINDS`].
const TIME: u8 = 0x42;
const TUPLE: u8 = 0x45;
/// `None` comes last, as a null does in a table.
const NONE: u8 = 0xf0;

/// The kinds of time, of which none can be compared with another.
const TIME_KINDS: [&str; 3] = ["date", "naive datetime", "aware datetime"];

/// A part of a key that has been read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part<'a> {
    Int(i64),
    /// The encoding of any other number.
    Number(&'a [u8]),
    Str(Escaped<'a>),
    Bytes(Escaped<'a>),
    /// See [`append_time`].
    Time(u8, i64),
    Tuple,
    End,
    None,
}

/// A string in which `00` is `01 01`, and `01` is `01 02`, so that `00` can end it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Escaped<'a>(&'a [u8]);

#[inline]
pub fn append_str(utf8: &[u8], out: &mut Vec<u8>) {
    append_escaped(STR, utf8, out);
}

pub fn append_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    append_escaped(BYTES, bytes, out);
}

/// `kind` is 0 for a date, 1 for a naive datetime and 2 for an aware one. `ticks` rise with time.
pub fn append_time(kind: u8, ticks: i64, out: &mut Vec<u8>) {
    out.push(TIME + kind);
    out.extend_from_slice(&(ticks ^ i64::MIN).to_be_bytes());
}

pub fn append_none(out: &mut Vec<u8>) {
    out.push(NONE);
}

pub fn begin_tuple(out: &mut Vec<u8>) {
    out.push(TUPLE);
}

pub fn end_tuple(out: &mut Vec<u8>) {
    out.push(END);
}

#[inline]
pub fn invert(key: &mut [u8]) {
    key.iter_mut().for_each(|byte| *byte = !*byte);
}

#[inline]
fn append_escaped(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    // Most keys are too short for a call of `memchr` to pay.
    if bytes.iter().fold(u8::MAX, |least, &byte| least.min(byte)) > 1 {
        out.extend_from_slice(bytes);
    } else {
        for &byte in bytes {
            if byte > 1 { out.push(byte) } else { out.extend([1, byte + 1]) }
        }
    }
    out.push(0);
}

impl<'a> Escaped<'a> {
    #[inline]
    fn take(input: &mut &'a [u8]) -> Option<Self> {
        let escaped = input.split_off(..memchr::memchr(0, input)?)?;
        input.split_off_first().map(|_| Self(escaped))
    }

    #[inline]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        if !self.0.contains(&1) {
            return self.0.into();
        }
        let mut rest = self.0.iter();
        let next = || match *rest.next()? {
            1 => rest.next().map(|byte| byte - 1),
            byte => Some(byte),
        };
        std::iter::from_fn(next).collect()
    }
}

impl<'a> Part<'a> {
    /// Takes the first part of `input`, unless that is inverted.
    #[inline]
    pub fn take(input: &mut &'a [u8]) -> Option<Self> {
        if (END + 1..STR).contains(input.first()?) {
            return number::take(input);
        }
        Some(match *input.split_off_first()? {
            END => Self::End,
            STR => Self::Str(Escaped::take(input)?),
            BYTES => Self::Bytes(Escaped::take(input)?),
            tag @ TIME..TUPLE => {
                let ticks = i64::from_be_bytes(input.split_off(..8)?.try_into().ok()?);
                Self::Time(tag - TIME, ticks ^ i64::MIN)
            }
            TUPLE => Self::Tuple,
            NONE => Self::None,
            _ => return None,
        })
    }

    /// Python can order two parts if they are of one kind. The end of a tuple has none.
    fn kind(self) -> Option<&'static str> {
        Some(match self {
            Self::Int(_) | Self::Number(_) => "number",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::Time(kind, _) => TIME_KINDS[usize::from(kind)],
            Self::Tuple => "tuple",
            Self::None => "None",
            Self::End => return None,
        })
    }
}

fn parts(mut key: &[u8]) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || Part::take(&mut key))
}

/// The two kinds that Python would refuse to compare in ordering these keys, if there are such.
pub fn incomparable(first: &[u8], second: &[u8]) -> Option<[&'static str; 2]> {
    let (first, second) = parts(first).zip(parts(second)).find(|(a, b)| a != b)?;
    Some([first.kind()?, second.kind()?]).filter(|[first, second]| first != second)
}

/// A key for a report, with tabs between its parts. Only strings and small integers show in full.
pub fn text(key: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for part in parts(key).filter(|part| !matches!(part, Part::Tuple | Part::End)) {
        match part {
            Part::Int(number) => write!(text, "{number}").ok()?,
            Part::Str(string) | Part::Bytes(string) => text.extend_from_slice(&string.bytes()),
            other => write!(text, "<{}>", other.kind()?).ok()?,
        }
        text.push(b'\t');
    }
    text.pop().map(|_| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tuple(strings: &[Vec<u8>]) -> Vec<u8> {
        let mut key = Vec::new();
        begin_tuple(&mut key);
        strings.iter().for_each(|string| append_bytes(string, &mut key));
        end_tuple(&mut key);
        key
    }

    #[test]
    fn tuples_of_strings_keep_their_order_and_come_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut strings = || -> Vec<Vec<u8>> {
            (0..rng.u8(..3)).map(|_| (0..rng.u8(..3)).map(|_| rng.u8(..4)).collect()).collect()
        };
        for _ in 0..5000 {
            let (first, second) = (strings(), strings());
            let (mut a, mut b) = (tuple(&first), tuple(&second));
            assert_eq!(a.cmp(&b), first.cmp(&second));
            assert_eq!(incomparable(&a, &b), None);
            let read = |part| if let Part::Bytes(it) = part { Some(it.bytes()) } else { None };
            assert!(parts(&a).filter_map(read).eq(first.iter().map(Cow::from)));
            invert(&mut a);
            invert(&mut b);
            assert_eq!(a.cmp(&b), second.cmp(&first));
        }
    }

    #[test]
    fn only_the_first_difference_must_be_comparable() {
        let key = |first, second: fn(&mut Vec<u8>)| {
            let mut key = Vec::new();
            begin_tuple(&mut key);
            append_float(first, &mut key);
            second(&mut key);
            end_tuple(&mut key);
            key
        };
        let word = |key: &mut Vec<u8>| append_str(b"a", key);
        assert_eq!(incomparable(&key(1.5, word), &key(2.0, append_none)), None);
        assert_eq!(incomparable(&key(1.5, word), &key(1.5, append_none)), Some(["str", "None"]));
        assert_eq!(text(&key(2.0, word)).unwrap(), b"2\ta");
    }
}
