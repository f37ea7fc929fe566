//! The type of a column, and finding it from what a serde type's `Deserialize` asks for.

use std::any::type_name;
use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};

/// A type that contains itself is noticed by its depth.
const DEEPEST: usize = 24;
/// The step of a path that asks for a struct's last name by its number.
const LAST_BY_NUMBER: &str = "\0";

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum DataType {
    Bool,
    Int {
        bits: u8,
        signed: bool,
    },
    Float {
        bits: u8,
    },
    Text,
    Bytes,
    Optional(Box<DataType>),
    List(Box<DataType>),
    /// The type of the values. The keys are text.
    Map(Box<DataType>),
    Struct(Vec<(String, DataType)>),
}

impl DataType {
    /// The type of the struct `T`. An enum is the name of its variant.
    pub fn of<T: DeserializeOwned>() -> Result<Self, String> {
        column_names::<T>()?;
        Self::at::<T>(&[])
    }

    fn at<T: DeserializeOwned>(path: &[&'static str]) -> Result<Self, String> {
        let child = |name| Self::at::<T>(&[path, &[name]].concat());
        let refused = |what| {
            let field = path.iter().filter(|name| !name.is_empty()).copied().collect::<Vec<_>>();
            Err(format!("the field {:?} of {} is {what}", field.join("."), type_name::<T>()))
        };
        Ok(match probe::<T>(path) {
            _ if path.len() > DEEPEST => return refused("nested too deeply, or within itself"),
            Request::Scalar(scalar) => scalar,
            Request::Option => Self::Optional(child("")?.into()),
            Request::List => Self::List(child("")?.into()),
            Request::Map => Self::Map(child("")?.into()),
            Request::Struct(_) if has_alias::<T>(path) => {
                return refused("a struct with an `alias`");
            }
            Request::Struct(names @ [_, ..]) => {
                let fields = names.iter().map(|&name| Ok((name.to_owned(), child(name)?)));
                Self::Struct(fields.collect::<Result<_, String>>()?)
            }
            Request::Struct([]) | Request::Ignored | Request::Other => {
                return refused(
                    "not a number, text, bytes, a struct, or an Option, a Vec or a map with text keys of those",
                );
            }
        })
    }
}

/// The names under which the struct `T` writes its fields.
pub(super) fn column_names<T: DeserializeOwned>() -> Result<&'static [&'static str], String> {
    if has_alias::<T>(&[]) {
        return Err(format!(
            "{} has a field with an `alias`, so its columns cannot be told",
            type_name::<T>()
        ));
    }
    field_names::<T>()
}

/// Serde lists aliases among a struct's names, so the last name's number is then no field's.
fn has_alias<T: DeserializeOwned>(path: &[&'static str]) -> bool {
    matches!(probe::<T>(&[path, &[LAST_BY_NUMBER]].concat()), Request::Ignored)
}

pub(super) fn field_names<T: DeserializeOwned>() -> Result<&'static [&'static str], String> {
    match probe::<T>(&[]) {
        Request::Struct(names @ [_, ..]) => Ok(names),
        _ => Err(format!(
            "a table's columns come from a struct with named fields and no `flatten`, which {} is not",
            type_name::<T>()
        )),
    }
}

/// What `T` asks for at the end of `path`. An empty name steps into an option, a list or a map.
fn probe<T: DeserializeOwned>(path: &[&'static str]) -> Request {
    T::deserialize(Probe(path)).err().unwrap_or(Request::Other)
}

/// A probe's finding. It is the deserializer's error, so no value is ever made.
#[derive(Debug)]
enum Request {
    Scalar(DataType),
    Option,
    List,
    Map,
    Struct(&'static [&'static str]),
    Ignored,
    Other,
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl std::error::Error for Request {}

impl de::Error for Request {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Other
    }
}

/// The rest of a path.
#[derive(Clone, Copy)]
struct Probe<'a>(&'a [&'static str]);

impl Probe<'_> {
    /// The path's next step, and the probe beyond it. At the path's end, `request` is the finding.
    fn step(self, request: Request) -> Result<(&'static str, Self), Request> {
        self.0.split_first().map(|(&name, rest)| (name, Self(rest))).ok_or(request)
    }
}

impl IntoDeserializer<'_, Request> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! scalars {
    ($($method:ident $scalar:expr;)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Request> {
            Err(Request::Scalar($scalar))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Request;

    scalars! {
        deserialize_bool DataType::Bool;
        deserialize_i8 DataType::Int { bits: 8, signed: true };
        deserialize_i16 DataType::Int { bits: 16, signed: true };
        deserialize_i32 DataType::Int { bits: 32, signed: true };
        deserialize_i64 DataType::Int { bits: 64, signed: true };
        deserialize_u8 DataType::Int { bits: 8, signed: false };
        deserialize_u16 DataType::Int { bits: 16, signed: false };
        deserialize_u32 DataType::Int { bits: 32, signed: false };
        deserialize_u64 DataType::Int { bits: 64, signed: false };
        deserialize_f32 DataType::Float { bits: 32 };
        deserialize_f64 DataType::Float { bits: 64 };
        deserialize_char DataType::Text;
        deserialize_str DataType::Text;
        deserialize_string DataType::Text;
        deserialize_bytes DataType::Bytes;
        deserialize_byte_buf DataType::Bytes;
    }

    serde::forward_to_deserialize_any!(i128 u128 unit unit_struct tuple tuple_struct identifier);

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Request> {
        Err(Request::Ignored)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Request> {
        Err(Request::Other)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Request> {
        visitor.visit_some(self.step(Request::Option)?.1)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Request> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Request> {
        visitor.visit_seq(SeqDeserializer::new([self.step(Request::List)?.1].into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Request> {
        visitor.visit_map(MapDeserializer::new([self.step(Request::Map)?].into_iter()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Request> {
        match self.step(Request::Struct(fields))? {
            (LAST_BY_NUMBER, rest) => {
                let last = fields.len().saturating_sub(1) as u64;
                visitor.visit_map(MapDeserializer::new([(last, rest)].into_iter()))
            }
            entry => visitor.visit_map(MapDeserializer::new([entry].into_iter())),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        _: V,
    ) -> Result<V::Value, Request> {
        Err(Request::Scalar(DataType::Text))
    }
}
