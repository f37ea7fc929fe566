//! What a leaf column's values mean, whichever way a writer spells its type.

use std::fmt;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The type of a column that can hold only nulls.
    Null,
    Bool,
    Int {
        bits: u8,
        signed: bool,
    },
    Float {
        bits: u8,
    },
    Decimal {
        precision: u32,
        scale: u32,
    },
    Date,
    Time(Unit),
    Timestamp {
        unit: Unit,
        utc: bool,
    },
    /// The timestamp that Spark, Hive and Impala write.
    Int96,
    Text,
    Uuid,
    Interval,
    Bytes {
        len: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Millis,
    Micros,
    Nanos,
}

impl Unit {
    pub fn nanos(self) -> i128 {
        match self {
            Self::Millis => 1_000_000,
            Self::Micros => 1_000,
            Self::Nanos => 1,
        }
    }
}

impl From<&TimeUnit> for Unit {
    fn from(unit: &TimeUnit) -> Self {
        match unit {
            TimeUnit::MILLIS => Self::Millis,
            TimeUnit::MICROS => Self::Micros,
            TimeUnit::NANOS => Self::Nanos,
        }
    }
}

impl Kind {
    /// # Panics
    /// If `leaf` is a group.
    pub fn of(leaf: &Type) -> Self {
        let info = leaf.get_basic_info();
        match info.logical_type_ref() {
            Some(LogicalType::Unknown) => return Self::Null,
            Some(LogicalType::Uuid) => return Self::Uuid,
            Some(LogicalType::Float16) => return Self::Float { bits: 16 },
            Some(LogicalType::Time(time)) => return Self::Time(Unit::from(&time.unit)),
            Some(LogicalType::Timestamp(it)) => {
                return Self::Timestamp {
                    unit: Unit::from(&it.unit),
                    utc: it.is_adjusted_to_u_t_c,
                };
            }
            // The parser derives a converted type from each of the other logical types.
            _ => {}
        }
        let int = |bits, signed| Self::Int { bits, signed };
        match info.converted_type() {
            ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON => Self::Text,
            ConvertedType::DECIMAL => Self::Decimal {
                precision: leaf.get_precision().max(0) as u32,
                scale: leaf.get_scale().max(0) as u32,
            },
            ConvertedType::DATE => Self::Date,
            ConvertedType::TIME_MILLIS => Self::Time(Unit::Millis),
            ConvertedType::TIME_MICROS => Self::Time(Unit::Micros),
            ConvertedType::TIMESTAMP_MILLIS => Self::Timestamp { unit: Unit::Millis, utc: true },
            ConvertedType::TIMESTAMP_MICROS => Self::Timestamp { unit: Unit::Micros, utc: true },
            ConvertedType::INT_8 => int(8, true),
            ConvertedType::INT_16 => int(16, true),
            ConvertedType::UINT_8 => int(8, false),
            ConvertedType::UINT_16 => int(16, false),
            ConvertedType::UINT_32 => int(32, false),
            ConvertedType::UINT_64 => int(64, false),
            ConvertedType::INTERVAL => Self::Interval,
            _ => match leaf.get_physical_type() {
                Physical::BOOLEAN => Self::Bool,
                Physical::INT32 => int(32, true),
                Physical::INT64 => int(64, true),
                Physical::INT96 => Self::Int96,
                Physical::FLOAT => Self::Float { bits: 32 },
                Physical::DOUBLE => Self::Float { bits: 64 },
                Physical::BYTE_ARRAY => Self::Bytes { len: None },
                Physical::FIXED_LEN_BYTE_ARRAY => Self::Bytes { len: Some(fixed_len(leaf)) },
            },
        }
    }
}

/// The length of each value in a `FIXED_LEN_BYTE_ARRAY` column.
pub fn fixed_len(leaf: &Type) -> usize {
    match *leaf {
        Type::PrimitiveType { type_length, .. } => type_length.max(0) as usize,
        Type::GroupType { .. } => 0,
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let symbol = |unit| match unit {
            Unit::Millis => "ms",
            Unit::Micros => "us",
            Unit::Nanos => "ns",
        };
        match *self {
            Self::Null => write!(f, "null"),
            Self::Bool => write!(f, "boolean"),
            Self::Int { bits, signed: true } => write!(f, "int{bits}"),
            Self::Int { bits, signed: false } => write!(f, "uint{bits}"),
            Self::Float { bits } => write!(f, "float{bits}"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision}, {scale})"),
            Self::Date => write!(f, "date"),
            Self::Time(unit) => write!(f, "time({})", symbol(unit)),
            Self::Timestamp { unit, utc: true } => write!(f, "timestamp({}, UTC)", symbol(unit)),
            Self::Timestamp { unit, utc: false } => write!(f, "timestamp({})", symbol(unit)),
            Self::Int96 => write!(f, "timestamp(int96)"),
            Self::Text => write!(f, "string"),
            Self::Uuid => write!(f, "uuid"),
            Self::Interval => write!(f, "interval"),
            Self::Bytes { len: None } => write!(f, "binary"),
            Self::Bytes { len: Some(len) } => write!(f, "binary({len})"),
        }
    }
}
