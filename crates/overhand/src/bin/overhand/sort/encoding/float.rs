//! The `-g` order: the value that C's `strtold` gives on x86-64, where a `long double` has a
//! mantissa of 64 bits. Numbers that round to the same value tie. Rust has no such type.
//!
//! A number is first estimated to 128 bits. Only when that is too close to halfway between two
//! results is it compared exactly.

use std::cmp::Ordering;
use std::sync::LazyLock;

use overhand_formats::key_encoding::{Decimal, invert};

/// The powers of two of the last bit of the least number above zero, and of the largest.
const MIN_EXPONENT: i64 = -16445;
const MAX_EXPONENT: i64 = 16320;
/// Beyond this power of ten, any 38 digits give zero or infinity.
const MAX_POWER: i64 = 5000;
/// An estimate is never further than this from the truth, in units of its last bit.
const TOLERANCE: u128 = 1 << 28;

/// `mantissa × 2^exponent`, with the exponent as low as it can be.
#[derive(Clone, Copy)]
struct LongDouble {
    exponent: i64,
    mantissa: u64,
}

const ZERO: LongDouble = LongDouble { exponent: MIN_EXPONENT, mantissa: 0 };
const INFINITY: LongDouble = LongDouble { exponent: MAX_EXPONENT + 1, mantissa: 1 << 63 };

/// `bits × 2^exponent`, with the top bit set.
#[derive(Clone, Copy)]
struct Estimate {
    bits: u128,
    exponent: i64,
}

/// Text that is no number sorts first, then NaN, then the numbers from minus infinity up.
#[inline]
pub fn append(text: &[u8], out: &mut Vec<u8>) {
    let spaces = text.iter().take_while(|byte| matches!(byte, b' ' | b'\t'..=b'\r')).count();
    let (negative, text) = split_sign(&text[spaces..]);
    let is_word = |word: &[u8]| text.get(..3).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let value = match hexadecimal(text).or_else(|| decimal(text)) {
        Some(value) => value,
        None if is_word(b"inf") => INFINITY,
        None if is_word(b"nan") => return out.extend([0, 0, 1 + u8::from(negative)]),
        None => return out.extend([0, 0, 0]),
    };
    let mut bytes = [0; 10];
    bytes[..2].copy_from_slice(&(0x8000 | (value.exponent - MIN_EXPONENT) as u16).to_be_bytes());
    bytes[2..].copy_from_slice(&value.mantissa.to_be_bytes());
    if negative && value.mantissa > 0 {
        invert(&mut bytes);
    }
    out.extend_from_slice(&bytes);
}

#[inline]
fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    let negative = text.first() == Some(&b'-');
    (negative, &text[usize::from(negative || text.first() == Some(&b'+'))..])
}

/// The exponent that `text` starts with, after `marker` in either case; or else 0.
#[inline]
fn exponent(text: &[u8], marker: u8) -> i64 {
    let Some((_, rest)) = text.split_first().filter(|it| it.0.to_ascii_lowercase() == marker)
    else {
        return 0;
    };
    let (negative, rest) = split_sign(rest);
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit());
    let size = digits.fold(0, |size, digit| (size * 10 + i64::from(digit - b'0')).min(1 << 48));
    if negative { -size } else { size }
}

#[inline]
fn decimal(text: &[u8]) -> Option<LongDouble> {
    let (number, rest) = Decimal::leading(text);
    if number.negative || !number.has_digits() {
        return None;
    }
    let number = Decimal { exponent: exponent(rest, b'e'), ..number }.trimmed();
    let count = number.whole.len() + number.fraction.len();
    let digits = number.whole.iter().chain(number.fraction).map(|digit| digit - b'0');
    let leading = match count {
        0 => return Some(ZERO),
        1..=19 => digits.fold(0, |sum, digit| sum * 10 + u64::from(digit)).into(),
        _ => digits.take(38).fold(0, |sum, digit| sum * 10 + u128::from(digit)),
    };
    let power = number.exponent + number.whole.len() as i64 - count.min(38) as i64;
    let power = POWERS_OF_TEN[(power.clamp(-MAX_POWER, MAX_POWER) + MAX_POWER) as usize];
    let estimate = Estimate::new(leading, 0).times(power);
    Some(estimate.round(TOLERANCE, |below| compare_with_halfway(number, below)))
}

#[inline]
fn hexadecimal(text: &[u8]) -> Option<LongDouble> {
    fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count())
    }
    let [b'0', b'x' | b'X', text @ ..] = text else { return None };
    let (whole, rest) = split_digits(text);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    let (mut bits, mut exponent) = (0u128, exponent(rest, b'p') - 4 * fraction.len() as i64);
    for digit in whole.iter().chain(fraction).filter_map(|&it| char::from(it).to_digit(16)) {
        if bits >> 124 == 0 {
            bits = bits << 4 | u128::from(digit);
        } else {
            // A digit that does not fit matters only for being above zero.
            (bits, exponent) = (bits | u128::from(digit > 0), exponent + 4);
        }
    }
    Some(if bits == 0 { ZERO } else { Estimate::new(bits, exponent).round(0, |_| Ordering::Equal) })
}

/// From `10^-MAX_POWER` up. Each step loses under `2^-122` of the value.
static POWERS_OF_TEN: LazyLock<Vec<Estimate>> = LazyLock::new(|| {
    let powers = |step: fn(&Estimate) -> Estimate| {
        let all = std::iter::successors(Some(Estimate::new(1, 0)), |last| Some(step(last)));
        all.take(MAX_POWER as usize + 1).collect::<Vec<_>>()
    };
    let below = powers(|last| Estimate::new(last.bits / 10, last.exponent));
    let above = powers(|last| Estimate::new((last.bits >> 4) * 10, last.exponent + 4));
    below.into_iter().skip(1).rev().chain(above).collect()
});

impl Estimate {
    /// `bits` is not 0.
    #[inline]
    fn new(bits: u128, exponent: i64) -> Self {
        let shift = bits.leading_zeros();
        Self { bits: bits << shift, exponent: exponent - i64::from(shift) }
    }

    #[inline]
    fn times(self, other: Self) -> Self {
        let halves = |bits: u128| (bits >> 64, bits & u128::from(u64::MAX));
        let ((a, b), (c, d)) = (halves(self.bits), halves(other.bits));
        Self::new(a * c + ((a * d) >> 64) + ((b * c) >> 64), self.exponent + other.exponent + 128)
    }

    /// Rounds to the nearest, and ties to even. Within `tolerance` of halfway, `exactly` is given
    /// the result below, and says on which side of halfway the number lies.
    #[inline]
    fn round(self, tolerance: u128, exactly: impl FnOnce(LongDouble) -> Ordering) -> LongDouble {
        let exponent = (self.exponent + 64).max(MIN_EXPONENT);
        let (mantissa, rest, half) = match exponent - self.exponent {
            cut @ ..128 => (self.bits >> cut, self.bits & ((1 << cut) - 1), 1 << (cut - 1)),
            128 => (0, self.bits, 1 << 127),
            // An estimate just under half of the least number may stand for one just over it.
            129 => (0, self.bits >> 1, 1 << 127),
            _ => return ZERO,
        };
        if exponent > MAX_EXPONENT {
            return INFINITY;
        }
        let below = LongDouble { exponent, mantissa: mantissa as u64 };
        let side = if rest.abs_diff(half) <= tolerance { exactly(below) } else { rest.cmp(&half) };
        let is_up = side.is_gt() | (side.is_eq() & (below.mantissa % 2 == 1));
        match below.mantissa.checked_add(is_up.into()) {
            Some(mantissa) => LongDouble { exponent, mantissa },
            None => LongDouble { exponent: exponent + 1, mantissa: 1 << 63 },
        }
    }
}

/// Compares `number` with the point halfway between `below` and the next value, in decimal.
#[cold]
fn compare_with_halfway(number: Decimal, below: LongDouble) -> Ordering {
    // Halfway is an odd number times 2^power, and 2^-n is 5^n × 10^-n.
    let (odd, power) = (2 * u128::from(below.mantissa) + 1, below.exponent - 1);
    let mut digits: Vec<u8> = odd.to_string().bytes().rev().collect();
    let (base, mut left) = (if power < 0 { 5u64 } else { 2 }, power.unsigned_abs() as u32);
    while left > 0 {
        let (factor, mut carry) = (base.pow(left.min(25)), 0);
        left = left.saturating_sub(25);
        for digit in &mut digits {
            carry += u64::from(*digit - b'0') * factor;
            (*digit, carry) = (b'0' + (carry % 10) as u8, carry / 10);
        }
        digits.extend(carry.to_string().bytes().rev().filter(|_| carry > 0));
    }
    digits.reverse();
    let halfway = Decimal { whole: &digits, exponent: power.min(0), ..Decimal::default() };
    let (mut left, mut right) = (Vec::new(), Vec::new());
    number.append(&mut left);
    halfway.append(&mut right);
    left.cmp(&right)
}
