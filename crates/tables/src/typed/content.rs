//! A serialised value, without the wrappers that a table does not show.

use std::borrow::Cow;

use serde::Serialize;
use serde_content::{Data, Number, Serializer, Value};

use crate::names;

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Float32(f32),
    Float64(f64),
    Char(char),
    Text(&'a str),
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    Bytes(&'a [u8]),
    #[cfg_attr(not(feature = "parquet"), expect(dead_code))]
    List(&'a [Value<'a>]),
    Map(&'a [(Value<'a>, Value<'a>)]),
    Struct(&'a [(Cow<'static, str>, Value<'a>)]),
    /// What no column can hold, as a message names it.
    Other(&'static str),
}

impl<'a> Content<'a> {
    pub fn serialize(record: &impl Serialize) -> Result<Value<'static>, String> {
        Serializer::new().human_readable().serialize(record).map_err(|cause| cause.to_string())
    }

    pub fn of(value: &'a Value<'a>) -> Self {
        match value {
            Value::Unit | Value::Option(None) => Self::Null,
            Value::Option(Some(inner)) => Self::of(inner),
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Number(number) => Self::of_number(*number),
            Value::Char(character) => Self::Char(*character),
            Value::String(text) => Self::Text(text),
            Value::Bytes(bytes) => Self::Bytes(bytes),
            Value::Seq(items) | Value::Tuple(items) => Self::List(items),
            Value::Map(entries) => Self::Map(entries),
            Value::Struct(inner) => match &inner.data {
                Data::Unit => Self::Null,
                Data::NewType { value } => Self::of(value),
                Data::Tuple { values } => Self::List(values),
                Data::Struct { fields } => Self::Struct(fields),
            },
            Value::Enum(inner) if matches!(inner.data, Data::Unit) => Self::Text(&inner.variant),
            Value::Enum(_) => Self::Other("an enum's variant with data"),
        }
    }

    fn of_number(number: Number) -> Self {
        match number {
            Number::I8(it) => Self::Int(it.into()),
            Number::I16(it) => Self::Int(it.into()),
            Number::I32(it) => Self::Int(it.into()),
            Number::I64(it) => Self::Int(it.into()),
            Number::I128(it) => Self::Int(it),
            Number::U8(it) => Self::Int(it.into()),
            Number::U16(it) => Self::Int(it.into()),
            Number::U32(it) => Self::Int(it.into()),
            Number::U64(it) => Self::Int(it.into()),
            Number::U128(it) if let Ok(it) = it.try_into() => Self::Int(it),
            Number::F32(it) => Self::Float32(it),
            Number::F64(it) => Self::Float64(it),
            _ => Self::Other("a number of over 127 bits"),
        }
    }

    /// The values of a struct's or a map's fields, in the order of `columns`. One that is left out is
    /// null, and one that has no column is an error.
    pub fn fields(self, columns: &[impl AsRef<str>]) -> Result<Vec<Self>, String> {
        let mut values = vec![Self::Null; columns.len()];
        let mut place = |number: usize, name: &str, value| {
            let is_named = |column: &_| AsRef::<str>::as_ref(column) == name;
            let at = columns.get(number).is_some_and(is_named).then_some(number);
            let Some(at) = at.or_else(|| columns.iter().position(is_named)) else {
                return Err(format!("the field {name:?} is not among {}", names::list(columns)));
            };
            values[at] = Self::of(value);
            Ok(())
        };
        match self {
            Self::Struct(fields) => {
                (0..).zip(fields).try_for_each(|(at, (name, value))| place(at, name, value))
            }
            Self::Map(entries) => {
                (0..).zip(entries).try_for_each(|(at, (name, value))| match Self::of(name) {
                    Self::Text(name) => place(at, name, value),
                    other => Err(format!("{} cannot name a field", other.description())),
                })
            }
            other => Err(format!("{} has no named fields", other.description())),
        }?;
        Ok(values)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Null => "a null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float32(_) | Self::Float64(_) => "a float",
            Self::Char(_) | Self::Text(_) => "text",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Struct(_) => "a struct",
            Self::Other(description) => description,
        }
    }
}
