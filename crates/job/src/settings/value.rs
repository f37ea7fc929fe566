//! What values a setting takes, and how their text is read.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use overhand_formats::{Codec, Writable};

/// The values that a setting accepts.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Flag,
    Int {
        min: i64,
        max: i64,
    },
    /// A number of bytes, with an optional unit.
    Size {
        min: u64,
    },
    /// A number from 0 to 1.
    Share {
        zero_allowed: bool,
    },
    /// One of these words, in any case.
    Choice(&'static [&'static str]),
    Codec,
    Writable,
    Text,
}

impl Kind {
    pub(super) const fn int(range: RangeInclusive<i64>) -> Self {
        Self::Int { min: *range.start(), max: *range.end() }
    }

    /// The one of `values` that `text` names. `values` are in the order of the choice's words.
    pub(super) fn choose<T>(self, text: &str, values: impl IntoIterator<Item = T>) -> Option<T> {
        let Self::Choice(words) = self else { return None };
        let mut pairs = words.iter().zip(values);
        pairs.find(|(word, _)| word.eq_ignore_ascii_case(text.trim())).map(|(_, value)| value)
    }

    pub fn accepts(self, text: &str) -> bool {
        match self {
            Self::Flag => bool::parse(text).is_some(),
            Self::Int { min, max } => parse_int(text).is_some_and(|n| (min..=max).contains(&n)),
            Self::Size { min } => parse_size(text).is_some_and(|size| size >= min),
            Self::Share { zero_allowed } => f64::parse(text)
                .is_some_and(|share| (0.0..=1.0).contains(&share) && (zero_allowed || share > 0.0)),
            Self::Choice(words) => self.choose(text, words).is_some(),
            Self::Codec => <Codec as Value>::parse(text).is_some(),
            Self::Writable => Writable::parse(text).is_some(),
            Self::Text => true,
        }
    }

    /// The accepted values, in words.
    pub fn describe(self) -> String {
        match self {
            Self::Flag => "true or false".into(),
            Self::Int { min, max } => format!("a whole number from {min} to {max}"),
            Self::Size { min: 0 } => "a size such as 4096 or 256m".into(),
            Self::Size { min } => format!("a size such as 256m, at least {}", format_size(min)),
            Self::Share { zero_allowed: true } => "a number from 0 to 1".into(),
            Self::Share { zero_allowed: false } => "a number above 0, up to 1".into(),
            Self::Choice(words) => format!("one of {}", words.join(", ")),
            Self::Codec => "DefaultCodec, GzipCodec, BZip2Codec, SnappyCodec, Lz4Codec or \
                            ZStandardCodec, of org.apache.hadoop.io.compress"
                .into(),
            Self::Writable => {
                "one of Hadoop's own Writables, such as org.apache.hadoop.io.Text".into()
            }
            Self::Text => "text".into(),
        }
    }
}

/// A type that a [`Key`](super::Key) can have.
pub trait Value: Sized {
    fn parse(text: &str) -> Option<Self>;
}

/// Decimal or, as in Hadoop, hexadecimal after `0x`.
fn parse_int(text: &str) -> Option<i64> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

const UNITS: [&str; 5] = ["", "k", "m", "g", "t"];

/// Reads `4096`, `256m`, `1.5G`, `64MB` or `64MiB`. All units are powers of 1024.
pub fn parse_size(text: &str) -> Option<u64> {
    if let Some(bytes) = parse_int(text) {
        return bytes.try_into().ok();
    }
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())?);
    let unit = unit.strip_suffix("ib").or_else(|| unit.strip_suffix('b')).unwrap_or(unit);
    let power = UNITS.iter().position(|&known| known == unit)?;
    let bytes = number.trim_end().parse::<f64>().ok()? * (1u64 << (10 * power)) as f64;
    (0.0..i64::MAX as f64).contains(&bytes).then_some(bytes as u64)
}

/// The shortest text that [`parse_size`] reads as exactly `bytes`.
pub fn format_size(bytes: u64) -> String {
    let power = if bytes == 0 { 0 } else { (bytes.trailing_zeros() as usize / 10).min(4) };
    format!("{}{}", bytes >> (10 * power), UNITS[power])
}

macro_rules! values {
    ($($type:ty: $parse:expr;)*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Option<Self> {
                let parse: fn(&str) -> Option<Self> = $parse;
                parse(text)
            }
        }
    )*};
}

values! {
    bool: |text| text.trim().to_ascii_lowercase().parse().ok();
    i32: |text| parse_int(text)?.try_into().ok();
    i64: parse_int;
    u16: |text| parse_int(text)?.try_into().ok();
    u32: |text| parse_int(text)?.try_into().ok();
    u64: parse_size;
    usize: |text| parse_size(text)?.try_into().ok();
    f32: |text| text.trim().parse().ok();
    f64: |text| text.trim().parse().ok();
    // Text is not trimmed, since a separator may be a space.
    String: |text| Some(text.to_owned());
    PathBuf: |text| Some(text.into());
    Vec<String>: |text| {
        Some(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect())
    };
    Codec: |text| {
        let name = text.trim();
        Codec::from_class(name)
            .or_else(|| Codec::from_class(&format!("org.apache.hadoop.io.compress.{name}")))
            .or_else(|| Codec::from_name(name))
    };
    Writable: |text| Writable::from_class(text.trim());
}
