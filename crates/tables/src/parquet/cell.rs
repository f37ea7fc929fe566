//! The bytes in which a Parquet row goes through the shuffle.
//!
//! A row is the cells of its leaf columns, in the schema's order. A cell starts with a tag:
//!
//! ```text
//! 00..=bf         a value of that many bytes follows
//! c0 LL LL LL LL  a longer value follows
//! c1..=fe         a null, whose definition level is 1..=62 below the column's highest
//! ff RR           the next cell is in the same column, with repetition level RR
//! ```
//!
//! Integers and decimals are little-endian two's complement in as few bytes as hold them. Other
//! values are as Parquet stores them. A row can be walked without its schema, and stays valid when
//! a top-level column becomes optional, so two rows are joined by concatenation.

use std::ops::Range;

pub const LONGEST_INLINE: u8 = 0xbf;
const LONG: u8 = 0xc0;
const REPEAT: u8 = 0xff;
/// The highest definition level that a null's tag can express.
pub const MAX_LEVEL: u8 = REPEAT - LONG - 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    /// Where the value's bytes are.
    Value(Range<usize>),
    /// `depth` is how far the definition level is below the column's highest.
    Null { depth: u8 },
}

/// The cell at `at`, and where it ends.
#[inline]
pub fn read(bytes: &[u8], at: usize) -> (Cell, usize) {
    let (start, len) = match bytes[at] {
        len @ ..=LONGEST_INLINE => (at + 1, usize::from(len)),
        LONG => {
            let len = bytes[at + 1..].first_chunk().expect("a long value has a length");
            (at + 5, u32::from_le_bytes(*len) as usize)
        }
        tag => return (Cell::Null { depth: tag - LONG }, at + 1),
    };
    (Cell::Value(start..start + len), start + len)
}

/// If the column goes on at `at`: the next cell's repetition level, and where that cell is.
#[inline]
pub fn repetition(bytes: &[u8], at: usize) -> Option<(u8, usize)> {
    (bytes.get(at) == Some(&REPEAT)).then(|| (bytes[at + 1], at + 2))
}

/// Where the cells of the column that starts at `at` end.
#[inline]
pub fn column_end(bytes: &[u8], mut at: usize) -> usize {
    loop {
        let (_, end) = read(bytes, at);
        match repetition(bytes, end) {
            Some((_, next)) => at = next,
            None => return end,
        }
    }
}

/// The length of a cell with this tag. For a long value it is only known to be over 192.
#[inline]
pub fn least_len(tag: u8) -> usize {
    if tag > LONG { 1 } else { usize::from(tag) + 1 }
}

/// The first eight bytes of `bytes[start..]`, as a little-endian word. Missing bytes are zero.
#[inline]
pub fn word(bytes: &[u8], start: usize) -> u64 {
    #[cold]
    fn short(bytes: &[u8]) -> u64 {
        bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let rest = &bytes[start..];
    rest.first_chunk().map_or_else(|| short(rest), |word| u64::from_le_bytes(*word))
}

/// The integer in `value`, which has one to eight bytes.
#[inline]
pub fn int(bytes: &[u8], value: Range<usize>) -> i64 {
    let unused = 64 - 8 * (value.end - value.start) as u32;
    ((word(bytes, value.start) << unused) as i64) >> unused
}

/// The byte that extends the sign of a number whose most significant byte is `top`.
#[inline]
pub fn sign_byte(top: u8) -> u8 {
    ((top as i8) >> 7) as u8
}

#[inline]
pub fn push_int(out: &mut Vec<u8>, value: i64) {
    let len = (72 - (value ^ (value >> 63)).leading_zeros() as usize) / 8;
    // A store of fixed size and a cut are much faster than a copy of `len` bytes.
    let end = out.len() + 1 + len;
    out.push(len as u8);
    out.extend_from_slice(&value.to_le_bytes());
    out.truncate(end);
}

#[inline]
pub fn push_bytes(out: &mut Vec<u8>, value: &[u8]) {
    push_len(out, value.len());
    out.extend_from_slice(value);
}

/// Takes a big-endian decimal, and gives the same cell as [`push_int`] would.
pub fn push_decimal(out: &mut Vec<u8>, mut value: &[u8]) {
    while let [first, second, ..] = *value
        && first == sign_byte(second)
    {
        value = &value[1..];
    }
    if value.is_empty() {
        value = &[0];
    }
    push_len(out, value.len());
    out.extend(value.iter().rev());
}

#[inline]
pub fn push_null(out: &mut Vec<u8>, depth: u8) {
    out.push(LONG + depth);
}

#[inline]
pub fn push_repetition(out: &mut Vec<u8>, level: u8) {
    out.extend_from_slice(&[REPEAT, level]);
}

#[inline]
fn push_len(out: &mut Vec<u8>, len: usize) {
    if len <= usize::from(LONGEST_INLINE) {
        out.push(len as u8);
    } else {
        out.push(LONG);
        out.extend_from_slice(&(len as u32).to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_and_an_equal_decimal_are_the_same_shortest_cell() {
        let powers = (0..64).map(|bit| 1i64 << bit);
        for value in powers.flat_map(|it| [it, it.wrapping_sub(1), it.wrapping_neg(), !it]) {
            let (mut as_int, mut as_decimal) = (Vec::new(), Vec::new());
            push_int(&mut as_int, value);
            push_decimal(&mut as_decimal, &i128::from(value).to_be_bytes());
            assert_eq!(as_int, as_decimal, "{value}");
            assert_eq!(read(&as_int, 0), (Cell::Value(1..as_int.len()), as_int.len()));
            assert_eq!(int(&as_int, 1..as_int.len()), value);
        }
    }
}
