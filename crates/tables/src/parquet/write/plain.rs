//! Turns the values in cells back into Parquet's `PLAIN` encoding.

use std::ops::Range;

use parquet::basic::Type as Physical;
use parquet::schema::types::Type;

use crate::parquet::cell;
use crate::parquet::schema::{Kind, fixed_len};

/// Where a value lies in a buffer.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// How a column stores each value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A byte for each, until the page packs them into bits.
    Bool,
    Int32,
    Int64,
    Fixed(usize),
    Variable,
    FixedDecimal(usize),
    VariableDecimal,
}

impl Layout {
    pub fn of(leaf: &Type) -> Self {
        let is_decimal = matches!(Kind::of(leaf), Kind::Decimal { .. });
        match leaf.get_physical_type() {
            Physical::BOOLEAN => Self::Bool,
            Physical::INT32 => Self::Int32,
            Physical::INT64 => Self::Int64,
            Physical::INT96 => Self::Fixed(12),
            Physical::FLOAT => Self::Fixed(4),
            Physical::DOUBLE => Self::Fixed(8),
            Physical::BYTE_ARRAY if is_decimal => Self::VariableDecimal,
            Physical::BYTE_ARRAY => Self::Variable,
            Physical::FIXED_LEN_BYTE_ARRAY if is_decimal => Self::FixedDecimal(fixed_len(leaf)),
            Physical::FIXED_LEN_BYTE_ARRAY => Self::Fixed(fixed_len(leaf)),
        }
    }

    pub fn append(self, bytes: &[u8], values: &[Span], out: &mut Vec<u8>) {
        let int = |value: &Span| cell::int(bytes, value.range());
        let word = |value: &Span| cell::word(bytes, value.start as usize);
        let slices = values.iter().map(|value| &bytes[value.range()]);
        match self {
            Self::Bool => out.extend(values.iter().map(|value| word(value) as u8)),
            Self::Int32 => append_arrays(values, out, |value| (int(value) as i32).to_le_bytes()),
            Self::Int64 => append_arrays(values, out, |value| int(value).to_le_bytes()),
            Self::Fixed(4) => {
                append_arrays(values, out, |value| (word(value) as u32).to_le_bytes())
            }
            Self::Fixed(8) => append_arrays(values, out, |value| word(value).to_le_bytes()),
            Self::Fixed(_) => slices.for_each(|value| out.extend_from_slice(value)),
            Self::Variable => slices.for_each(|value| {
                out.extend_from_slice(&(value.len() as u32).to_le_bytes());
                out.extend_from_slice(value);
            }),
            Self::FixedDecimal(len) => slices.for_each(|value| {
                let sign = cell::sign_byte(value[value.len() - 1]);
                out.extend((0..len).rev().map(|at| value.get(at).copied().unwrap_or(sign)));
            }),
            Self::VariableDecimal => slices.for_each(|value| {
                out.extend_from_slice(&(value.len() as u32).to_le_bytes());
                out.extend(value.iter().rev());
            }),
        }
    }
}

fn append_arrays<const N: usize>(
    values: &[Span],
    out: &mut Vec<u8>,
    convert: impl Fn(&Span) -> [u8; N],
) {
    let start = out.len();
    out.resize(start + N * values.len(), 0);
    for (slot, value) in out[start..].as_chunks_mut().0.iter_mut().zip(values) {
        *slot = convert(value);
    }
}
