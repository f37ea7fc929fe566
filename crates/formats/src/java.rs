//! Values as Java prints and compares them.

use std::cmp::Ordering;
use std::fmt::UpperExp;
use std::io::Write;
use std::str::FromStr;

use crate::{Writable, typedbytes};

/// Appends the `toString` of a Writable's payload.
#[inline]
pub fn append_text(writable: Writable, payload: &[u8], out: &mut Vec<u8>) {
    match writable {
        Writable::Text => out.extend_from_slice(payload),
        _ => append_converted(writable, payload, out),
    }
}

fn append_converted(writable: Writable, payload: &[u8], out: &mut Vec<u8>) {
    let number = || writable.number(payload);
    match writable {
        Writable::Null => out.extend_from_slice(b"(null)"),
        Writable::TypedBytes => typedbytes::append_text(payload, out),
        Writable::Bytes | Writable::Opaque => {
            let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
            let spaced = payload.iter().flat_map(|byte| [b' ', digit(byte >> 4), digit(byte & 15)]);
            out.extend(spaced.skip(1));
        }
        Writable::Boolean => out.extend_from_slice(if number() == 0 { b"false" } else { b"true" }),
        Writable::Float => append_float(f32::from_bits(number() as u32), out),
        Writable::Double => append_double(f64::from_bits(number() as u64), out),
        _ => out.extend_from_slice(itoa::Buffer::new().format(number()).as_bytes()),
    }
}

/// `Double.toString`, as Java has specified it since version 19.
pub fn append_double(value: f64, out: &mut Vec<u8>) {
    append_real(value, out);
}

/// `Float.toString`, as Java has specified it since version 19.
pub fn append_float(value: f32, out: &mut Vec<u8>) {
    append_real(value, out);
}

fn append_real<T: Copy + PartialEq + UpperExp + FromStr + Into<f64>>(value: T, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    if wide.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    out.extend(wide.is_sign_negative().then_some(b'-'));
    if wide.is_infinite() {
        return out.extend_from_slice(b"Infinity");
    }
    let mut decimal = Decimal::of(format_args!("{value:E}"));
    // Java takes two digits at least, and the nearest two: 4.9E-324, not 5.0E-324. Halfway between
    // two shortest forms it takes the even one, as Rust does only when given a precision.
    if decimal.digits().count() == 1 || decimal.is_halfway_for(wide) {
        let precision = decimal.digits().count().max(2) - 1;
        let nearest = Decimal::of(format_args!("{value:.precision$E}"));
        if nearest.text().parse().is_ok_and(|parsed: T| parsed == value) {
            decimal = nearest;
        }
    }
    decimal.append_unsigned(out);
}

/// A number in Rust's scientific notation, such as `-1.25E7`.
struct Decimal {
    bytes: [u8; 32],
    len: usize,
}

impl Decimal {
    fn of(number: std::fmt::Arguments) -> Self {
        let mut cursor = std::io::Cursor::new([0; 32]);
        cursor.write_fmt(number).expect("a double takes 24 bytes at most");
        Self { len: cursor.position() as usize, bytes: cursor.into_inner() }
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len]).expect("it was formatted as text")
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.text().bytes().take_while(|&byte| byte != b'E').filter(u8::is_ascii_digit)
    }

    fn exponent(&self) -> i32 {
        let exponent = self.text().rsplit_once('E').and_then(|(_, it)| it.parse().ok());
        exponent.expect("scientific notation has an exponent")
    }

    /// Whether `value` may end in a 5 just after these digits. A number whose last digit is a 5 at
    /// 10^k has its lowest bit at 2^k.
    fn is_halfway_for(&self, value: f64) -> bool {
        let bits = value.abs().to_bits();
        let lowest_bit = ((bits >> 52) as i32).max(1) - 1075 + bits.trailing_zeros().min(52) as i32;
        lowest_bit == self.exponent() - self.digits().count() as i32
    }

    /// Lays the digits out as Java does: plainly from 0.001 up to 10,000,000.
    fn append_unsigned(&self, out: &mut Vec<u8>) {
        let (exponent, mut digits) = (self.exponent(), self.digits());
        let is_plain = (-3..7).contains(&exponent);
        let point = if is_plain { exponent + 1 } else { 1 };
        out.extend((0..point).map(|_| digits.next().unwrap_or(b'0')));
        out.extend_from_slice(if point > 0 { b"." } else { b"0." });
        let fraction_start = out.len();
        out.extend((point..0).map(|_| b'0').chain(digits));
        let fraction_len = out[fraction_start..].iter().rposition(|&digit| digit != b'0');
        out.resize(fraction_start + fraction_len.unwrap_or(0) + 1, b'0');
        if !is_plain {
            out.push(b'E');
            out.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
        }
    }
}

/// `String.compareTo` of UTF-8 text. It differs from the order of the bytes in one way: U+E000 to
/// U+FFFF, which start with 0xEE or 0xEF, come after the characters that take two UTF-16 units.
pub fn compare_strings(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |&byte: &u8| (matches!(byte, 0xee | 0xef), byte);
    a.iter().map(rank).cmp(b.iter().map(rank))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn payloads_print_as_in_java() {
        let double = |value: f64| (Writable::Double, value.to_be_bytes().to_vec());
        for ((writable, payload), printed) in [
            (double(-0.0), "-0.0"),
            (double(0.001), "0.001"),
            (double(-0.0001), "-1.0E-4"),
            (double(9_999_999.0), "9999999.0"),
            (double(1.25e7), "1.25E7"),
            (double(1e23), "1.0E23"),
            (double(100.0), "100.0"),
            (double(0.02), "0.02"),
            (double(16_777_215.0 + 1.0 / 1024.0 + 16_777_216.0), "3.3554431000976562E7"),
            (double(-(2f64.powi(50) + 0.25)), "-1.1258999068426242E15"),
            ((Writable::Float, (2_097_152f32 + 0.25).to_be_bytes().to_vec()), "2097152.2"),
            ((Writable::Float, (2_097_152f32 + 0.75).to_be_bytes().to_vec()), "2097152.8"),
            (double(5e-324), "4.9E-324"),
            ((Writable::Float, 1e-45f32.to_be_bytes().to_vec()), "1.4E-45"),
            (double(f64::NAN), "NaN"),
            (double(f64::NEG_INFINITY), "-Infinity"),
            ((Writable::Float, 0.1f32.to_be_bytes().to_vec()), "0.1"),
            ((Writable::Short, vec![0xff, 0xfe]), "-2"),
            ((Writable::Boolean, vec![1]), "true"),
            ((Writable::Bytes, vec![0x0a, 0xff]), "0a ff"),
            ((Writable::Null, vec![]), "(null)"),
        ] {
            let mut out = b"E.".to_vec();
            append_text(writable, &payload, &mut out);
            assert_eq!(str::from_utf8(&out[2..]).unwrap(), printed);
        }
    }

    #[test]
    fn strings_compare_as_their_utf16_does() {
        let mut rng = fastrand::Rng::with_seed(4);
        let letters = ['a', 'é', '\u{d7ff}', '\u{e000}', '\u{ff5e}', '😀', '\u{10ffff}'];
        let mut word = || (0..rng.usize(..3)).flat_map(|_| rng.choice(letters)).collect::<String>();
        for _ in 0..5000 {
            let (a, b) = (word(), word());
            let expected = a.encode_utf16().cmp(b.encode_utf16());
            assert_eq!(compare_strings(a.as_bytes(), b.as_bytes()), expected, "{a} and {b}");
        }
    }
}
