//! One value of a leaf column, as a key's value and as text.

use std::io::Write;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, NaiveTime};
use num_bigint::BigInt;

use super::cell;
use super::schema::Kind;
use crate::Value;

const SECONDS_A_DAY: i64 = 86_400;
const BILLION: i128 = 1_000_000_000;
/// The Julian day of 1 January 1970.
const JULIAN_EPOCH: i64 = 2_440_588;

/// The value whose bytes are `row[range]`.
#[derive(Clone)]
pub struct Scalar<'a> {
    pub kind: Kind,
    pub row: &'a [u8],
    pub range: Range<usize>,
}

impl<'a> Scalar<'a> {
    /// A type that keys do not have goes by its text, which is put in `text`.
    #[inline]
    pub fn key_value(&self, text: &'a mut Vec<u8>) -> Value<'a> {
        let as_text = |text: &'a mut Vec<u8>| {
            text.clear();
            self.append_text(text);
            &text[..]
        };
        match self.kind {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(self.int() != 0),
            Kind::Int { .. } => Value::Int(self.int()),
            Kind::Decimal { scale, .. } if self.range.len() <= 16 => {
                Value::Decimal(self.int(), scale as i32)
            }
            Kind::Decimal { .. } => Value::Number(as_text(text)),
            Kind::Float { bits } => match self.float() {
                // Every digit of a whole number counts, so that it matches an integer.
                whole if whole.fract() == 0.0 && whole.abs() <= u64::MAX as f64 => {
                    Value::Int(whole as i128)
                }
                // The float32 that prints as 0.1 matches 0.1 in any other type.
                narrow if bits < 64 && narrow.is_finite() => Value::Number(as_text(text)),
                other => Value::Float(other),
            },
            Kind::Date | Kind::Timestamp { .. } | Kind::Int96 => {
                let (seconds, nanos) = self.instant();
                Value::Instant { seconds, nanos }
            }
            Kind::Interval => {
                let [months, days, millis] = self.interval().map(i128::from);
                Value::Int((30 * months + days) * 86_400_000 + millis)
            }
            Kind::Time(_) | Kind::Uuid => Value::Text(as_text(text)),
            Kind::Text | Kind::Bytes { .. } => Value::Text(self.bytes()),
        }
    }

    pub fn bytes(&self) -> &'a [u8] {
        &self.row[self.range.clone()]
    }

    /// Whether its text is JSON as it is. Any other text must become a string.
    pub fn is_json_literal(&self) -> bool {
        match self.kind {
            Kind::Null | Kind::Bool | Kind::Int { .. } | Kind::Decimal { .. } => true,
            Kind::Float { .. } => self.float().is_finite(),
            _ => false,
        }
    }

    /// Dates, times and intervals are in ISO 8601, and binary values in Base64.
    pub fn append_text(&self, out: &mut Vec<u8>) {
        let mut append = |text: &str| out.extend_from_slice(text.as_bytes());
        let mut digits = itoa::Buffer::new();
        match self.kind {
            Kind::Null => append("null"),
            Kind::Bool => append(if self.int() != 0 { "true" } else { "false" }),
            Kind::Int { .. } => append(digits.format(self.int())),
            Kind::Decimal { scale, .. } if self.range.len() <= 16 => {
                append_scaled(digits.format(self.int()), scale, out);
            }
            Kind::Decimal { scale, .. } => {
                append_scaled(&BigInt::from_signed_bytes_le(self.bytes()).to_string(), scale, out);
            }
            Kind::Float { bits } => match self.float() {
                f64::INFINITY => append("Infinity"),
                f64::NEG_INFINITY => append("-Infinity"),
                nan if nan.is_nan() => append("NaN"),
                wide if bits == 64 => serde_json::to_writer(out, &wide).expect(IN_MEMORY),
                narrow => serde_json::to_writer(out, &(narrow as f32)).expect(IN_MEMORY),
            },
            Kind::Text => out.extend_from_slice(self.bytes()),
            Kind::Bytes { .. } => append(&BASE64_STANDARD.encode(self.bytes())),
            _ => self.write_formatted(out).expect(IN_MEMORY),
        }
    }

    fn write_formatted(&self, out: &mut Vec<u8>) -> std::io::Result<()> {
        match self.kind {
            Kind::Time(unit) => {
                let (seconds, nanos) = split_nanos(self.int() * unit.nanos());
                let seconds = u32::try_from(seconds).unwrap_or(u32::MAX);
                match NaiveTime::from_num_seconds_from_midnight_opt(seconds, nanos) {
                    Some(time) => write!(out, "{time}"),
                    None => write!(
                        out,
                        "{:02}:{:02}:{:02}",
                        seconds / 3600,
                        seconds / 60 % 60,
                        seconds % 60
                    ),
                }
            }
            Kind::Uuid => self.bytes().iter().enumerate().try_for_each(|(at, byte)| {
                write!(out, "{}{byte:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" })
            }),
            Kind::Interval => {
                let [months, days, millis] = self.interval();
                write!(out, "P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000)
            }
            _ => {
                let (seconds, nanos) = self.instant();
                match (DateTime::from_timestamp(seconds, nanos), self.kind) {
                    // DuckDB and PostgreSQL store their infinities as the type's extremes.
                    (None, _) => write!(out, "{}infinity", if seconds < 0 { "-" } else { "" }),
                    (Some(at), Kind::Date) => write!(out, "{}", at.date_naive()),
                    (Some(at), Kind::Timestamp { utc: true, .. }) => write!(out, "{at:?}"),
                    (Some(at), _) => write!(out, "{:?}", at.naive_utc()),
                }
            }
        }
    }

    /// An integer of up to 16 bytes.
    #[inline]
    pub fn int(&self) -> i128 {
        if self.range.len() > 8 {
            let (last, lower) = self.bytes().split_last().expect("it has over 8 bytes");
            let shift_in = |high: i128, &byte: &u8| high << 8 | i128::from(byte);
            return lower.iter().rev().fold(i128::from(*last as i8), shift_in);
        }
        let stored = cell::int(self.row, self.range.clone());
        match self.kind {
            Kind::Int { signed: false, bits: 64 } => (stored as u64).into(),
            Kind::Int { signed: false, .. } => (stored as u32).into(),
            _ => stored.into(),
        }
    }

    pub fn float(&self) -> f64 {
        let word = cell::word(self.row, self.range.start);
        match self.range.len() {
            2 => half::f16::from_bits(word as u16).into(),
            4 => f32::from_bits(word as u32).into(),
            _ => f64::from_bits(word),
        }
    }

    /// Seconds and nanoseconds since 1970.
    #[inline]
    fn instant(&self) -> (i64, u32) {
        match self.kind {
            Kind::Timestamp { unit, .. } => {
                let (ticks, per_second) = (self.int() as i64, (BILLION / unit.nanos()) as i64);
                let nanos = ticks.rem_euclid(per_second) * unit.nanos() as i64;
                (ticks.div_euclid(per_second), nanos as u32)
            }
            Kind::Int96 => {
                let (seconds, nanos) = split_nanos((cell::word(self.bytes(), 0) as i64).into());
                let day = i64::from(cell::word(self.bytes(), 8) as i32) - JULIAN_EPOCH;
                (day * SECONDS_A_DAY + seconds, nanos)
            }
            _ => (self.int() as i64 * SECONDS_A_DAY, 0),
        }
    }

    /// Months, days and milliseconds.
    fn interval(&self) -> [u32; 3] {
        [0, 4, 8].map(|at| cell::word(self.bytes(), at) as u32)
    }
}

const IN_MEMORY: &str = "writing to memory cannot fail";

fn split_nanos(nanos: i128) -> (i64, u32) {
    (nanos.div_euclid(BILLION) as i64, nanos.rem_euclid(BILLION) as u32)
}

/// Appends the integer `text`, divided by ten to the power of `scale`.
fn append_scaled(text: &str, scale: u32, out: &mut Vec<u8>) {
    let digits = text.trim_start_matches('-').as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale as usize));
    out.extend(text.starts_with('-').then_some(b'-'));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale as usize - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}
