//! Typed bytes: a value is a type code and then its contents, which may be further values.

use std::cmp::Ordering;
use std::io::{self, Write};

use crate::{Writable, invalid, java};

/// How deep vectors, lists and maps may lie within one another.
pub const MAX_NESTING: usize = 256;

const BYTES: u8 = 0;
const BYTE: u8 = 1;
const BOOL: u8 = 2;
const INT: u8 = 3;
const LONG: u8 = 4;
const FLOAT: u8 = 5;
const DOUBLE: u8 = 6;
const STRING: u8 = 7;
const VECTOR: u8 = 8;
const LIST: u8 = 9;
const MAP: u8 = 10;
/// The first of the codes left to applications. Hadoop uses it for any other Writable.
const WRITABLE: u8 = 50;
const LAST_CUSTOM: u8 = 200;
const LIST_END: u8 = 255;

/// The length of the value at the start of `bytes`, or `None` if `bytes` ends first.
pub fn value_len(bytes: &[u8]) -> io::Result<Option<usize>> {
    match skip(bytes, 0) {
        Ok(rest) => Ok(Some(bytes.len() - rest.len())),
        Err(ParseError::Short) => Ok(None),
        Err(ParseError::Code(code)) => Err(invalid(format!("the type code {code} is unknown"))),
        Err(ParseError::Negative(count)) => Err(invalid(format!("a length of {count}"))),
        Err(ParseError::Deep) => Err(invalid(format!("values are nested over {MAX_NESTING} deep"))),
    }
}

enum ParseError {
    Short,
    Code(u8),
    Negative(i32),
    Deep,
}

/// What follows the value at the start of `bytes`.
fn skip(bytes: &[u8], depth: usize) -> Result<&[u8], ParseError> {
    let (&code, mut rest) = bytes.split_first().ok_or(ParseError::Short)?;
    let mut count = || {
        let (count, after) = rest.split_first_chunk().ok_or(ParseError::Short)?;
        let count = i32::from_be_bytes(*count);
        rest = after;
        usize::try_from(count).map_err(|_| ParseError::Negative(count))
    };
    let len = match code {
        BYTE | BOOL => 1,
        INT | FLOAT => 4,
        LONG | DOUBLE => 8,
        BYTES | STRING | WRITABLE..=LAST_CUSTOM => count()?,
        VECTOR | LIST | MAP if depth == MAX_NESTING => return Err(ParseError::Deep),
        VECTOR | MAP => {
            let items = count()? * if code == MAP { 2 } else { 1 };
            return (0..items).try_fold(rest, |rest, _| skip(rest, depth + 1));
        }
        LIST => {
            while rest.first() != Some(&LIST_END) {
                rest = skip(rest, depth + 1)?;
            }
            1
        }
        _ => return Err(ParseError::Code(code)),
    };
    rest.get(len..).ok_or(ParseError::Short)
}

/// Appends a Writable's payload as the typed value that Hadoop makes of it.
pub fn append_writable(writable: Writable, payload: &[u8], out: &mut Vec<u8>) {
    let mut append = |code, parts: &[&[u8]]| {
        out.push(code);
        parts.iter().for_each(|part| out.extend_from_slice(part));
    };
    let len = |len: usize| (len as u32).to_be_bytes();
    match writable {
        Writable::TypedBytes => out.extend_from_slice(payload),
        Writable::Bytes | Writable::Opaque => append(BYTES, &[&len(payload.len()), payload]),
        Writable::Text => append(STRING, &[&len(payload.len()), payload]),
        Writable::Byte => append(BYTE, &[payload]),
        Writable::Boolean => append(BOOL, &[payload]),
        Writable::Float => append(FLOAT, &[payload]),
        Writable::Double => append(DOUBLE, &[payload]),
        Writable::Int | Writable::VInt => {
            append(INT, &[&(writable.number(payload) as i32).to_be_bytes()])
        }
        Writable::Long | Writable::VLong => {
            append(LONG, &[&writable.number(payload).to_be_bytes()])
        }
        Writable::Short | Writable::Null => {
            let class = writable.class().as_bytes();
            append(
                WRITABLE,
                &[&len(4 + class.len() + payload.len()), &len(class.len()), class, payload],
            );
        }
    }
}

/// Appends what Java prints for the value. Bytes that are no value are printed in hex.
pub fn append_text(bytes: &[u8], out: &mut Vec<u8>) {
    match values(bytes).next() {
        Some(value) => append_value(value, out),
        None => append_hex(bytes, out),
    }
}

/// The whole values at the start of `bytes`.
fn values(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || bytes.split_off(..value_len(bytes).ok()??))
}

fn append_value(value: &[u8], out: &mut Vec<u8>) {
    let number = Writable::Long.number(&value[1..value.len().min(9)]);
    match value[0] {
        BOOL => out.extend_from_slice(if number == 0 { b"false" } else { b"true" }),
        BYTE | INT | LONG => drop(write!(out, "{number}")),
        FLOAT => java::append_float(f32::from_bits(number as u32), out),
        DOUBLE => java::append_double(f64::from_bits(number as u64), out),
        STRING => out.extend_from_slice(&value[5..]),
        VECTOR => append_all(*b"[]", values(&value[5..]), out, append_value),
        LIST => append_all(*b"[]", values(&value[1..value.len() - 1]), out, append_value),
        MAP => {
            let mut items = values(&value[5..]);
            let mut pairs: Vec<_> = std::iter::from_fn(|| items.next().zip(items.next())).collect();
            pairs.sort_by(|a, b| compare(a.0, b.0));
            append_all(*b"{}", pairs.into_iter(), out, |(key, value), out| {
                append_value(key, out);
                out.push(b'=');
                append_value(value, out);
            });
        }
        _ => append_hex(&value[5..], out),
    }
}

fn append_all<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    append: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for (index, item) in items.enumerate() {
        out.extend_from_slice(if index == 0 { b"" } else { b", " });
        append(item, out);
    }
    out.push(close);
}

fn append_hex(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.iter().for_each(|byte| drop(write!(out, "{byte:02x}")));
}

/// Java prints a map in the natural order of its keys.
fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let number = |value: &[u8]| Writable::Long.number(&value[1..]);
    let double = |value| f64::from_bits(number(value) as u64);
    let float = |value| f32::from_bits(number(value) as u32);
    a[0].cmp(&b[0]).then_with(|| match a[0] {
        BYTE..=LONG => number(a).cmp(&number(b)),
        FLOAT => float(a).total_cmp(&float(b)),
        DOUBLE => double(a).total_cmp(&double(b)),
        STRING => java::compare_strings(&a[5..], &b[5..]),
        _ => a.get(5..).cmp(&b.get(5..)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(bytes: &[u8]) -> String {
        let mut out = Vec::new();
        append_text(bytes, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    #[test]
    fn values_have_their_length_and_print_as_in_java() {
        for (bytes, printed) in [
            (&b"\x00\0\0\0\x02\x0a\xff"[..], "0aff"),
            (b"\x01\xfe", "-2"),
            (b"\x05\x3f\xc0\0\0", "1.5"),
            (b"\x08\0\0\0\x02\x02\x01\x09\x07\0\0\0\x01a\x09\xff\xff", "[true, [a, []]]"),
            (b"\x0a\0\0\0\x02\x01\x05\x02\0\x01\xff\x02\x01", "{-1=true, 5=false}"),
            (b"\x64\0\0\0\x01\x01", "01"),
        ] {
            assert_eq!(text(bytes), printed);
            assert_eq!(value_len(&[bytes, b"more"].concat()).unwrap(), Some(bytes.len()));
            assert!((0..bytes.len()).all(|cut| value_len(&bytes[..cut]).unwrap().is_none()));
        }
    }

    #[test]
    fn writables_become_typed_values() {
        let mut out = Vec::new();
        append_writable(Writable::VInt, &[0xff], &mut out);
        append_writable(Writable::Text, b"a", &mut out);
        append_writable(Writable::Null, b"", &mut out);
        let expected = b"\x03\xff\xff\xff\xff\x07\0\0\0\x01a\x32\0\0\0\x25\0\0\0\x21org.apache.hadoop.io.NullWritable";
        assert_eq!(out, expected);
    }

    #[test]
    fn bad_codes_lengths_and_depths_are_errors() {
        let nested = |depth| [vec![LIST; depth], vec![LIST_END; depth]].concat();
        assert_eq!(value_len(&nested(MAX_NESTING)).unwrap(), Some(2 * MAX_NESTING));
        for bytes in [&nested(MAX_NESTING + 1)[..], b"\x0b", b"\xff", b"\x07\xff\xff\xff\xff"] {
            assert!(value_len(bytes).is_err());
        }
        assert_eq!(value_len(b"\x0a\x7f\xff\xff\xff\x02\x01").unwrap(), None);
    }

    #[test]
    fn random_bytes_are_measured_and_printed_without_a_panic() {
        let mut rng = fastrand::Rng::with_seed(8);
        let alphabet = [0, 0, 0, 0, 0, 0, 1, 1, 2, 3, 5, 6, 7, 8, 9, 9, 10, 255, 255];
        for _ in 0..50_000 {
            let bytes: Vec<u8> = (0..rng.usize(..40)).flat_map(|_| rng.choice(alphabet)).collect();
            match value_len(&bytes) {
                Ok(Some(len)) => assert_eq!(text(&bytes), text(&bytes[..len])),
                _ => assert_eq!(text(&bytes).len(), 2 * bytes.len()),
            }
        }
    }
}
