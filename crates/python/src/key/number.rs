//! Integers of any size and floats, in one exact order.
//!
//! ```text
//! | tag, with the length of the whole part | whole part | 00, or 01 and the fraction's bits |
//! ```
//!
//! A negative number is its magnitude, inverted, under a tag that mirrors the positive one.

use super::{Part, invert};

/// The tag of a whole part of no bytes. Each byte, up to eight, adds one.
const SHORT: u8 = 0x30;
/// Eight bytes of length follow.
const LONG: u8 = SHORT + 9;
const INFINITY: u8 = LONG + 1;
/// Python gives NaN no place, so all NaNs are one key after the other numbers.
const NAN: u8 = INFINITY + 1;

const fn mirrored(tag: u8) -> u8 {
    2 * SHORT - 1 - tag
}

#[inline]
pub fn append_int(number: i64, out: &mut Vec<u8>) {
    append(number < 0, &number.unsigned_abs().to_be_bytes(), 0.0, out);
}

/// `magnitude` has its highest byte first.
pub fn append_big_int(is_negative: bool, magnitude: &[u8], out: &mut Vec<u8>) {
    append(is_negative, magnitude, 0.0, out);
}

pub fn append_float(number: f64, out: &mut Vec<u8>) {
    let (is_negative, magnitude) = (number < 0.0, number.abs());
    if number.is_nan() {
        out.push(NAN);
    } else if number.is_infinite() {
        out.push(if is_negative { mirrored(INFINITY) } else { INFINITY });
    } else if magnitude < 2f64.powi(64) {
        append(is_negative, &(magnitude as u64).to_be_bytes(), magnitude.fract(), out);
    } else {
        let bits = magnitude.to_bits();
        let (mantissa, shift) = (bits & ((1 << 52) - 1) | 1 << 52, (bits >> 52) as usize - 1075);
        let mut whole = (mantissa << (shift % 8)).to_be_bytes().to_vec();
        whole.resize(8 + shift / 8, 0);
        append(is_negative, &whole, 0.0, out);
    }
}

#[inline]
fn append(is_negative: bool, whole: &[u8], fraction: f64, out: &mut Vec<u8>) {
    let (start, whole) = (out.len(), &whole[whole.iter().take_while(|&&it| it == 0).count()..]);
    if whole.len() <= 8 {
        out.push(SHORT + whole.len() as u8);
    } else {
        out.push(LONG);
        out.extend_from_slice(&(whole.len() as u64).to_be_bytes());
    }
    out.extend_from_slice(whole);
    out.push(u8::from(fraction > 0.0));
    if fraction > 0.0 {
        out.extend_from_slice(&fraction.to_be_bytes());
    }
    if is_negative {
        out[start] = mirrored(out[start]);
        invert(&mut out[start + 1..]);
    }
}

pub(super) fn take<'a>(input: &mut &'a [u8]) -> Option<Part<'a>> {
    let (all, tag) = (*input, *input.split_off_first()?);
    let (tag, mask) = if tag < SHORT { (mirrored(tag), 0xff) } else { (tag, 0) };
    let value = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | u64::from(byte ^ mask));
    let len = match tag {
        SHORT..LONG => usize::from(tag - SHORT),
        LONG => value(input.split_off(..8)?) as usize,
        _ => return Some(Part::Number(&all[..1])),
    };
    let whole = input.split_off(..len)?;
    if input.split_off_first()? ^ mask == 1 {
        input.split_off(..8)?;
    } else if len <= 8 {
        let magnitude = i128::from(value(whole));
        if let Ok(number) = i64::try_from(if mask == 0 { magnitude } else { -magnitude }) {
            return Some(Part::Int(number));
        }
    }
    Some(Part::Number(&all[..all.len() - input.len()]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(append: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut key = Vec::new();
        append(&mut key);
        let mut rest = &key[..];
        assert!(take(&mut rest).is_some() && rest.is_empty());
        key
    }

    #[test]
    fn floats_keep_their_order() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut floats = vec![0.0, -0.0, 5e-324, -5e-324, f64::INFINITY, f64::NEG_INFINITY];
        floats.extend((0..200).map(|_| f64::from_bits(rng.u64(..))).filter(|it| !it.is_nan()));
        floats.extend((0..200).map(|_| f64::from(rng.i8(..)) * 2f64.powi(rng.i32(-4..70))));
        let keys: Vec<_> =
            floats.iter().map(|&it| (it, key(|out| append_float(it, out)))).collect();
        for (a, first) in &keys {
            assert!(*first < key(|out| append_float(f64::NAN, out)));
            for (b, second) in &keys {
                assert_eq!(Some(first.cmp(second)), a.partial_cmp(b), "{a} {b}");
            }
        }
    }

    #[test]
    fn an_integer_meets_a_float_only_where_they_are_equal() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let number = rng.i128(..) >> rng.u32(1..128);
            let magnitude = number.unsigned_abs().to_be_bytes();
            let int = key(|out| append_big_int(number < 0, &magnitude, out));
            let float = key(|out| append_float(number as f64, out));
            assert_eq!(int.cmp(&float), number.cmp(&(number as f64 as i128)), "{number}");
            if let Ok(small) = i64::try_from(number) {
                assert_eq!(key(|out| append_int(small, out)), int);
                assert_eq!(take(&mut &int[..]), Some(Part::Int(small)));
            }
        }
    }
}
