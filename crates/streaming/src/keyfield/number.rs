//! Hadoop's `-n` order: a decimal's value, then the ways in which Hadoop breaks ties.

use overhand_formats::key_encoding::{Decimal, invert};

/// Appends the number that `text` starts with, or zero. The first byte is never 0 or 0xff.
pub fn append(text: &[u8], out: &mut Vec<u8>) {
    let (number, after) = Decimal::leading(text);
    number.append(out);

    let start = out.len();
    let has_fraction = number.fraction.iter().any(|&digit| digit != b'0');
    // Hadoop orders equal whole numbers by the signed byte after them or, failing that, their first.
    let tie_breaker = match text.get(usize::from(number.negative) + number.whole.len()) {
        _ if has_fraction => 0,
        Some(&suffix) if suffix != b'.' => suffix,
        _ if number.is_zero() => b'0',
        _ => text[0],
    };
    out.push(tie_breaker ^ 0x80);
    // After equal decimals Hadoop reads on, and lets any later digits decide.
    if has_fraction {
        let len = after.iter().rposition(u8::is_ascii_digit).map_or(0, |last| last + 1);
        out.extend(after[..len].iter().map(|&byte| if byte.is_ascii_digit() { byte } else { 1 }));
        out.push(0);
    }

    if number.negative && !number.is_zero() {
        invert(&mut out[start..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(text: &str) -> Vec<u8> {
        let mut out = Vec::new();
        append(text.as_bytes(), &mut out);
        out
    }

    #[test]
    fn bytes_sort_as_the_values_do_and_none_starts_another() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut number = || {
            let sign = ["", "-"][rng.usize(..2)];
            let mut digits = || -> String { (0..rng.usize(..4)).map(|_| rng.digit(3)).collect() };
            let (whole, fraction) = (digits(), digits());
            let value: f64 = format!("{sign}0{whole}.{fraction}0").parse().unwrap();
            let point = if fraction.is_empty() { "" } else { "." };
            (format!("{sign}{whole}{point}{fraction}"), value)
        };
        for _ in 0..20_000 {
            let ((a, x), (b, y)) = (number(), number());
            let (left, right) = (encoded(&a), encoded(&b));
            assert!(x == y || Some(left.cmp(&right)) == x.partial_cmp(&y), "{a} and {b}");
            assert!(left == right || !left.starts_with(&right), "{a} and {b}");
        }
    }

    #[test]
    fn spellings_tie_where_they_do_in_hadoop() {
        for (a, b) in [("2", "2.0"), ("-0", "0.00"), (".5", "00.50"), ("-1.5", "-1.5kg")] {
            assert_eq!(encoded(a), encoded(b), "{a} and {b}");
        }
    }

    #[test]
    fn length_and_suffix_are_ordered() {
        let nines = |count| "9".repeat(count);
        let texts = [
            format!("-{}", nines(300)),
            format!("-{}", nines(125)),
            "+5".into(),
            "0".into(),
            "n/a".into(),
            "1e3".into(),
            "4.5\t17".into(),
            "4.5\t23".into(),
            "007".into(),
            "7".into(),
            "12kg".into(),
            "12lb".into(),
            nines(125),
            nines(126),
            nines(300),
        ];
        assert!(texts.iter().map(|text| encoded(text)).is_sorted_by(|a, b| a < b));
    }
}
