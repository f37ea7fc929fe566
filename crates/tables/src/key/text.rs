//! A key as the values of its fields, for a report.

use overhand_formats::key_encoding::{Decimal, read_text};

use super::{Tag, date};

const TAGS: [Tag; 11] = [
    Tag::False,
    Tag::True,
    Tag::NegativeInfinity,
    Tag::Number,
    Tag::Infinity,
    Tag::NotANumber,
    Tag::EarlyDay,
    Tag::Day,
    Tag::LateDay,
    Tag::Text,
    Tag::Nested,
];

/// Such as `city=Paris, day=2024-05-01`. Of a key that is cut short, the fields that are there.
pub fn key_text(names: &[String], key: &[u8]) -> Vec<u8> {
    let mut bytes = key.iter().copied();
    let field = |name: &String| Some([name.as_bytes(), b"=", &value(&mut bytes)?].concat());
    names.iter().map_while(field).collect::<Vec<_>>().join(&b", "[..])
}

fn value(bytes: &mut impl Iterator<Item = u8>) -> Option<Vec<u8>> {
    let first = bytes.next()?;
    if first == Tag::Null as u8 {
        return Some(b"null".into());
    }
    // A descending field is inverted, and so is its tag.
    let mask = if first > 0x7f { 0xff } else { 0 };
    let tag = TAGS.into_iter().find(|&tag| tag as u8 == first ^ mask)?;
    let bytes = &mut bytes.map(|byte| byte ^ mask);
    Some(match tag {
        Tag::False => b"false".into(),
        Tag::True => b"true".into(),
        Tag::NegativeInfinity => b"-inf".into(),
        Tag::Infinity => b"inf".into(),
        Tag::NotANumber => b"NaN".into(),
        Tag::Number => Decimal::read_text(bytes)?.into(),
        Tag::EarlyDay | Tag::Day | Tag::LateDay => date::read_text(tag, bytes)?.into(),
        Tag::Text | Tag::Nested | Tag::Null => read_text(bytes),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{KeyField, Notation, Value};

    #[test]
    fn every_kind_of_value_reads_back_in_both_directions() {
        let instant = |seconds, nanos| Value::Instant { seconds, nanos };
        let values = [
            (Value::Null, "null"),
            (Value::Bool(true), "true"),
            (Value::Int(-1200), "-1200"),
            (Value::Int(0), "0"),
            (Value::Decimal(1250, 2), "12.5"),
            (Value::Float(0.00125), "0.00125"),
            (Value::Float(f64::NEG_INFINITY), "-inf"),
            (instant(1_714_521_600, 0), "2024-05-01"),
            (instant(-86_399, 0), "1969-12-31 00:00:01"),
            (instant(0, 500_000_000), "1970-01-01 00:00:00.500"),
            (Value::Text(b"a\0\x01b"), "a\0\x01b"),
        ];
        for spec in ["a", "a:desc"] {
            let field = KeyField::new(&spec.parse().unwrap(), &Notation::default()).unwrap();
            for ((a, first), (b, second)) in values.iter().flat_map(|a| values.map(|b| (*a, b))) {
                let mut key = Vec::new();
                field.append(a, &mut key).unwrap();
                field.append(b, &mut key).unwrap();
                let text = key_text(&["a".into(), "b".into()], &key);
                assert_eq!(String::from_utf8(text).unwrap(), format!("a={first}, b={second}"));
            }
        }
    }
}
