//! Decimal numbers of any length, compared exactly.
//!
//! ```text
//! zero        80
//! positive    magnitude  significant digits, two to a byte  a nibble of 0
//! negative    the positive number's bytes, inverted
//! ```
//!
//! The magnitude is the `m` in `0.DIGITS × 10^m`. It takes one byte unless it is extreme, so the
//! sort's key prefix decides most comparisons.

use super::invert;

const ZERO: u8 = 0x80;
/// After these two, the magnitude follows in eight bytes.
const TINY: u8 = 0x81;
const HUGE: u8 = 0xfe;
/// The byte of a magnitude of 0.
const BIAS: i64 = 0xb0;

/// The parts of a number's text. `whole` and `fraction` hold ASCII digits only, and may be empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decimal<'a> {
    pub negative: bool,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    /// The power of ten that multiplies the number.
    pub exponent: i64,
}

impl<'a> Decimal<'a> {
    /// Reads `[-][DIGITS][.DIGITS]` from the start of `text`, as `sort -n` does, and returns the
    /// rest. With no digits, the number is zero.
    #[inline]
    pub fn leading(text: &'a [u8]) -> (Self, &'a [u8]) {
        let unsigned = text.strip_prefix(b"-");
        let (whole, rest) = split_digits(unsigned.unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        (Self { negative: unsigned.is_some(), whole, fraction, exponent: 0 }, rest)
    }

    /// Reads all of `text` as `[+|-][DIGITS][.DIGITS][(e|E)[+|-]DIGITS]`. `None` if there is
    /// anything else, no digit before the exponent, or an exponent that does not fit in 32 bits.
    #[inline]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let text = text.strip_prefix(b"+").filter(|rest| !rest.starts_with(b"-")).unwrap_or(text);
        let (number, rest) = Self::leading(text);
        let exponent: i32 = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
            _ => return None,
        };
        number.has_digits().then_some(Self { exponent: exponent.into(), ..number })
    }

    /// Whether any digit was written, even a 0.
    #[inline]
    pub fn has_digits(&self) -> bool {
        !(self.whole.is_empty() && self.fraction.is_empty())
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.whole.iter().chain(self.fraction).all(|&digit| digit == b'0')
    }

    /// The same number, with no zero before its first other digit or after its last.
    #[inline]
    pub fn trimmed(self) -> Self {
        let whole = trim_start(self.whole);
        let fraction = trim_end(self.fraction);
        let (kept_whole, kept_fraction) = match (whole, fraction) {
            ([], _) => (whole, trim_start(fraction)),
            (_, []) => (trim_end(whole), fraction),
            _ => (whole, fraction),
        };
        let shift = (whole.len() - kept_whole.len()) as i64;
        let shift = shift - (fraction.len() - kept_fraction.len()) as i64;
        let exponent = self.exponent.saturating_add(shift);
        Self { whole: kept_whole, fraction: kept_fraction, exponent, ..self }
    }

    /// Appends bytes that sort by value, and are the same for every spelling of it, `-0` included.
    /// The first is never 0 or 0xff, which leaves those to mark a missing value or an infinity.
    #[inline]
    pub fn append(&self, out: &mut Vec<u8>) {
        let number = self.trimmed();
        if !number.has_digits() {
            return out.push(ZERO);
        }
        let start = out.len();
        let magnitude = number.exponent.saturating_add(number.whole.len() as i64);
        match u8::try_from(magnitude.saturating_add(BIAS)) {
            Ok(byte) if TINY < byte && byte < HUGE => out.push(byte),
            _ => {
                out.push(if magnitude < 0 { TINY } else { HUGE });
                out.extend_from_slice(&magnitude.to_be_bytes());
            }
        }
        let nibble = |digit: u8| digit - b'0' + 1;
        let pack = |&[high, low]: &[u8; 2]| nibble(high) << 4 | nibble(low);
        let (pairs, odd) = number.whole.as_chunks();
        out.extend(pairs.iter().map(pack));
        let rest = match (odd, number.fraction) {
            (&[high], [low, rest @ ..]) => {
                out.push(pack(&[high, *low]));
                rest
            }
            ([], rest) | (rest, _) => rest,
        };
        let (pairs, odd) = rest.as_chunks();
        out.extend(pairs.iter().map(pack));
        out.push(odd.first().map_or(0, |&last| nibble(last) << 4));
        if self.negative {
            invert(&mut out[start..]);
        }
    }

    /// Undoes [`Self::append`]. The text has an exponent only if it would need many zeros.
    pub fn read_text(bytes: &mut impl Iterator<Item = u8>) -> Option<String> {
        let first = bytes.next()?;
        let (sign, mask) = if first < ZERO { ("-", 0xff) } else { ("", 0) };
        let mut next = || Some(bytes.next()? ^ mask);
        let magnitude = match first ^ mask {
            _ if first == ZERO => return Some("0".to_owned()),
            TINY | HUGE => (0..8).try_fold(0, |sum: i64, _| Some(sum << 8 | i64::from(next()?)))?,
            byte => i64::from(byte) - BIAS,
        };
        let nibbles = std::iter::from_fn(next).flat_map(|byte| [byte >> 4, byte & 15]);
        let digit = |nibble: u8| Some(char::from(b'0' + nibble.checked_sub(1)?));
        let digits: String = nibbles.map_while(digit).collect();
        let (point, len) = (magnitude.unsigned_abs() as usize, digits.len());
        Some(match magnitude {
            -8..=0 => format!("{sign}0.{}{digits}", "0".repeat(point)),
            1.. if point < len => format!("{sign}{}.{}", &digits[..point], &digits[point..]),
            1.. if point - len <= 20 => format!("{sign}{digits}{}", "0".repeat(point - len)),
            _ => format!("{sign}0.{digits}e{magnitude}"),
        })
    }
}

#[inline]
fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

#[inline]
fn trim_start(digits: &[u8]) -> &[u8] {
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

#[inline]
fn trim_end(digits: &[u8]) -> &[u8] {
    &digits[..digits.len() - digits.iter().rev().take_while(|&&digit| digit == b'0').count()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(text: &str) -> Vec<u8> {
        let mut out = Vec::new();
        Decimal::parse(text.as_bytes()).expect(text).append(&mut out);
        out
    }

    #[test]
    fn bytes_sort_as_the_values_do_and_none_starts_another() {
        let mut rng = fastrand::Rng::with_seed(2);
        // With so few digits, different values are different floats.
        let mut number = || {
            let sign = ["", "+", "-"][rng.usize(..3)];
            let mut digits = || -> String { (0..rng.usize(..4)).map(|_| rng.digit(3)).collect() };
            let (whole, fraction) = (digits(), digits());
            let exponent = rng.choice([0, 0, 0, -47, 77, 200, -200]).unwrap() + rng.i32(-2..3);
            let text = format!("{sign}0{whole}.{fraction}e{exponent}");
            (text.parse::<f64>().unwrap(), text)
        };
        for _ in 0..50_000 {
            let ((x, a), (y, b)) = (number(), number());
            let (left, right) = (encoded(&a), encoded(&b));
            assert_eq!(Some(left.cmp(&right)), x.partial_cmp(&y), "{a} and {b}");
            assert!(left == right || !left.starts_with(&right), "{a} and {b}");
            assert!(!matches!(left[0], 0 | 0xff), "{a}");
            let mut both = left.iter().chain(&right).copied();
            assert_eq!(encoded(&Decimal::read_text(&mut both).unwrap()), left, "{a}");
            assert!(both.eq(right.iter().copied()), "{a}");
        }
    }

    #[test]
    fn digits_beyond_a_floats_count() {
        let texts = ["-1e999999", "1e-999999", "9007199254740992", "9007199254740993", "1e400"];
        assert!(texts.map(encoded).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn only_a_whole_number_parses() {
        for text in ["", "-", ".", "e3", "1e", "+-1", "1 ", " 1", "1.2.3", "0x1", "1e99999999999"] {
            assert!(Decimal::parse(text.as_bytes()).is_none(), "{text}");
        }
    }
}
