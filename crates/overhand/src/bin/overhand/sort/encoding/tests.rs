//! Each encoding beside a plain comparator.

use std::cmp::Ordering::{self, Equal};

use fastrand::Rng;

use super::*;

fn of(kind: Kind) -> Encoding {
    Encoding { kind, ..Encoding::default() }
}

fn encoded(encoding: Encoding, text: &str) -> Vec<u8> {
    let mut out = Vec::new();
    encoding.append(text.as_bytes(), &[7; 16], &mut Vec::new(), &mut out);
    out
}

/// Compares every two of some texts that are made of `pieces`, in both directions.
fn assert_agrees(encoding: Encoding, pieces: &[&str], compare: impl Fn(&str, &str) -> Ordering) {
    let mut rng = Rng::with_seed(1);
    let reversed = Encoding { reverse: true, ..encoding };
    let mut sample = || {
        let text: String = (0..rng.usize(..6)).map(|_| *rng.choice(pieces).unwrap()).collect();
        (encoded(encoding, &text), encoded(reversed, &text), text)
    };
    let samples: Vec<_> = (0..300).map(|_| sample()).collect();
    for (at, (left, left_reversed, a)) in samples.iter().enumerate() {
        for (right, right_reversed, b) in &samples[..at] {
            assert_eq!(left.cmp(right), compare(a, b), "{encoding:?}: {a:?} and {b:?}");
            assert_eq!(right_reversed.cmp(left_reversed), left.cmp(right), "{a:?} and {b:?}");
            let is_prefix = left.starts_with(right) || right.starts_with(left);
            assert!(left == right || !is_prefix, "{a:?} and {b:?}");
        }
    }
}

/// The longest start of `text` that is a float, and the rest.
fn leading_float(text: &str) -> Option<(f64, &str)> {
    (1..=text.len()).rev().find_map(|end| Some((text[..end].parse().ok()?, &text[end..])))
}

#[test]
fn text_is_filtered_and_folded() {
    let pieces = ["a", "A", "b", "_", " ", "\t", "1", "\0", "\x01", "\x7f", "é"];
    for keep in [Keep::All, Keep::Printable, Keep::Dictionary] {
        for fold_case in [false, true] {
            let plain = |text: &str| {
                let text = if fold_case { text.to_ascii_uppercase() } else { text.to_owned() };
                let is_kept = |c: &char| match keep {
                    Keep::All => true,
                    Keep::Printable => c.is_ascii_graphic() || *c == ' ',
                    Keep::Dictionary => c.is_ascii_alphanumeric() || " \t".contains(*c),
                };
                text.chars().filter(is_kept).collect::<String>()
            };
            let encoding = Encoding { keep, fold_case, ..of(Kind::Text) };
            assert_agrees(encoding, &pieces, |a, b| plain(a).cmp(&plain(b)));
        }
    }
}

#[test]
fn sizes_compare_by_unit_and_then_by_number() {
    let plain = |text: &str| {
        let (value, rest) = leading_float(text.trim_start()).unwrap_or_default();
        let unit = rest.chars().next().and_then(|unit| "KMG".find(unit).or("k".find(unit)));
        let rank = unit.filter(|_| value != 0.0).map_or(0.0, |at| at as f64 + 1.0);
        (rank * value.signum(), value)
    };
    let pieces = ["0", "1", "20", "-", ".", " ", "k", "K", "M", "m", "G"];
    assert_agrees(of(Kind::HumanNumeric), &pieces, |a, b| plain(a).partial_cmp(&plain(b)).unwrap());
}

#[test]
fn months_are_known_by_three_letters() {
    let plain = |text: &str| {
        ["jan", "may", "dec"].iter().position(|it| text.trim().to_lowercase().starts_with(it))
    };
    let pieces = ["JAN", "ma", "y", "May", "Dec", " ", "x"];
    assert_agrees(of(Kind::Month), &pieces, |a, b| plain(a).cmp(&plain(b)));
}

#[test]
fn floats_of_few_digits_compare_as_doubles_do() {
    let plain = |text: &str| {
        let (value, _) = leading_float(text.trim_start())?;
        Some(if value.is_nan() { (0, f64::from(value.is_sign_negative())) } else { (1, value) })
    };
    let pieces = ["0", "1", "5", "25", "-", "+", ".", ".", " ", "e1 ", "E-2 ", "e ", "inf", "nan"];
    let compare = |a: &str, b: &str| plain(a).partial_cmp(&plain(b)).unwrap();
    assert_agrees(of(Kind::GeneralNumeric), &pieces, compare);
}

#[test]
fn floats_round_to_64_bits_with_ties_to_even() {
    let float = |text: &str| encoded(of(Kind::GeneralNumeric), text);
    let mut rng = Rng::with_seed(3);
    for _ in 0..2000 {
        let mantissa = u128::from(rng.u64(1 << 63..));
        // In decimal, a unit of the mantissa is 2^shift or, with the exponent, 2^-shift.
        let shift = rng.u32(2..26);
        for (unit, scale, power) in [
            (1u128 << shift, 0, i64::from(shift)),
            (5u128.pow(shift) * 10, shift + 1, -i64::from(shift)),
        ] {
            let halfway = mantissa * unit + unit / 2;
            for (digits, is_up) in [(halfway - 1, 0), (halfway, mantissa % 2), (halfway + 1, 1)] {
                let rounded = format!("0x{:x}p{power}", mantissa + is_up);
                assert_eq!(float(&format!("{digits}e-{scale}")), float(&rounded), "{rounded}");
            }
            let just_over = format!("{halfway}.{}1e-{scale}", "0".repeat(40));
            assert_eq!(float(&just_over), float(&format!("0x{:x}p{power}", mantissa + 1)));
        }
    }
}

#[test]
fn floats_have_the_range_of_a_long_double() {
    let rising: [&[&str]; 9] = [
        &["-inf", "-1e5000", "-INFINITY"],
        &["-1e4932"],
        &["0", "-0", "1.8e-4951", "-1e-99999999999999999999", "0x1p-16446", "0x", "0xg"],
        &["1.9e-4951", "3.6e-4951", "0x1p-16445", "0x1.000000000000000000000000000000001p-16446"],
        &["1e-400"],
        &["0.5", "0x.8", "\x0b+5e-1"],
        &["1", "1e", "1.00000000000000000001", "0x1.0000000000000001"],
        &["1.18973149535723176502e4932", "0xffffffffffffffffp16320"],
        &["inf", "1.19e4932", "0xffffffffffffffff.8p16320"],
    ];
    let float = |text: &str| encoded(of(Kind::GeneralNumeric), text);
    assert!(rising.map(|equals| float(equals[0])).is_sorted_by(|a, b| a < b));
    for equals in rising {
        equals.iter().for_each(|text| assert_eq!(float(text), float(equals[0]), "{text}"));
    }
}

/// Debian's comparison of versions: text and numbers in turn.
fn compare_pairs(a: &str, b: &str) -> Ordering {
    fn first_pair(name: &str) -> (Vec<i32>, (usize, &str), &str) {
        let rank = |c: char| match c {
            '~' => -1,
            _ if c.is_ascii_alphabetic() => c as i32,
            _ => c as i32 + 256,
        };
        let number = name.trim_start_matches(|c: char| !c.is_ascii_digit());
        let text = name[..name.len() - number.len()].chars().map(rank).chain([0]).collect();
        let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = number[..number.len() - rest.len()].trim_start_matches('0');
        (text, (digits.len(), digits), rest)
    }
    if a.is_empty() && b.is_empty() {
        return Equal;
    }
    let (a, b) = (first_pair(a), first_pair(b));
    (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| compare_pairs(a.2, b.2))
}

#[test]
fn versions_compare_by_stem_and_then_whole() {
    let suffix = regex::Regex::new(r"(\.[A-Za-z~][A-Za-z0-9~]*)*$").unwrap();
    let stem = |name: &str| name[..suffix.find(name).unwrap().start()].to_owned();
    let class = |name: &str| (!name.is_empty(), name != ".", name != "..", !name.starts_with('.'));
    let compare = |a: &str, b: &str| {
        let by_stem = || compare_pairs(&stem(a), &stem(b));
        class(a).cmp(&class(b)).then_with(by_stem).then_with(|| compare_pairs(a, b))
    };
    let long = "7".repeat(254);
    let many = ["a", "Z", "0", "1", "10", "12345678", &long, ".", ".", "~", "-", "\0"];
    for pieces in [&many[..], &["a", "0", ".a", ".~", "~"]] {
        assert_agrees(of(Kind::Version), pieces, compare);
    }
}
