//! Deserialises a row straight from its cells.

use std::marker::PhantomData;

use overhand_job::input::RecordReader;
use overhand_storage::Result;
use serde::de::value::{Error, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, Visitor};

use crate::ParquetTable;
use crate::parquet::json::{Assembler, Buffers};
use crate::parquet::scalar::Scalar;
use crate::parquet::schema::{Kind, Node, Schema, Shape};

/// Decodes the rows of one file.
pub struct ParquetDecoder<T> {
    schema: Schema,
    buffers: Buffers,
    record: PhantomData<T>,
}

impl<T: DeserializeOwned> ParquetDecoder<T> {
    pub fn new(reader: &dyn RecordReader) -> Result<Self> {
        let mut schema = crate::typed::table_of::<ParquetTable>(reader)?.into_schema();
        let columns: Vec<_> = schema.fields.iter().map(|field| field.name.clone()).collect();
        let spelled = crate::typed::spelled_as_fields::<T>(&columns)?;
        schema.fields.iter_mut().zip(spelled).for_each(|(field, name)| field.name = name);
        Ok(Self { schema, buffers: Buffers::default(), record: PhantomData })
    }

    pub fn decode(&mut self, row: &[u8]) -> Result<T, String> {
        let mut values = Assembler::new(&self.schema, row, &mut self.buffers.cells);
        let fields = Fields::new(&mut values, &self.schema.fields, &[]);
        T::deserialize(de::value::MapAccessDeserializer::new(fields)).map_err(|it| it.to_string())
    }
}

/// The next value of `node`.
struct Next<'a, 'r> {
    values: &'a mut Assembler<'r>,
    node: &'a Node,
}

/// Calls `visit` with a value's text. Dates and times are in ISO 8601.
fn with_text<R>(scalar: &Scalar, visit: impl FnOnce(&str) -> Result<R, Error>) -> Result<R, Error> {
    let mut text = Vec::new();
    let bytes = match scalar.kind {
        // Old writers do not mark which binary columns are text.
        Kind::Text | Kind::Bytes { .. } => scalar.bytes(),
        _ => {
            scalar.append_text(&mut text);
            &text
        }
    };
    visit(str::from_utf8(bytes).map_err(Error::custom)?)
}

fn visit_scalar<'de, V: Visitor<'de>>(scalar: &Scalar, visitor: V) -> Result<V::Value, Error> {
    match scalar.kind {
        Kind::Null => visitor.visit_unit(),
        Kind::Bool => visitor.visit_bool(scalar.int() != 0),
        Kind::Int { signed: true, .. } => visitor.visit_i64(scalar.int() as i64),
        Kind::Int { signed: false, .. } => visitor.visit_u64(scalar.int() as u64),
        Kind::Float { .. } => visitor.visit_f64(scalar.float()),
        Kind::Decimal { .. } => with_text(scalar, |text| match text.parse() {
            Ok(whole) => visitor.visit_i64(whole),
            Err(_) => visitor.visit_f64(text.parse().map_err(Error::custom)?),
        }),
        Kind::Bytes { .. } => visitor.visit_bytes(scalar.bytes()),
        _ => with_text(scalar, |text| visitor.visit_str(text)),
    }
}

impl<'de> de::Deserializer<'de> for Next<'_, '_> {
    type Error = Error;

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct
        tuple tuple_struct map identifier
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self { values, node } = self;
        if let Some(scalar) = values.scalar(node) {
            return visit_scalar(&scalar, visitor);
        }
        let is_null = values.is_null(node);
        match &node.shape {
            Shape::Struct(fields) if !is_null => {
                visitor.visit_map(Fields::new(values, fields, &[]))
            }
            Shape::List { repetition, item } if !is_null => {
                let mut items = Items::new(values, node, *repetition, [item, item]);
                let list = visitor.visit_seq(&mut items)?;
                items.expect_end().map(|()| list)
            }
            Shape::Map { repetition, key, value } if !is_null => {
                visitor.visit_map(Items::new(values, node, *repetition, [key, value]))
            }
            _ => {
                values.skip_cells(node);
                visitor.visit_unit().map_err(|_: Error| Error::custom("a null needs an Option"))
            }
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        wanted: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match &self.node.shape {
            Shape::Struct(fields) if !self.values.is_null(self.node) => {
                visitor.visit_map(Fields::new(self.values, fields, wanted))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.values.scalar(self.node).is_none() {
            self.values.append(self.node, &mut Vec::new());
        }
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.values.is_null(self.node) {
            return visitor.visit_some(self);
        }
        self.values.skip_cells(self.node);
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    /// Any value can be read as text, which keeps all of a decimal's digits.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.values.scalar(self.node) {
            Some(scalar) => with_text(&scalar, |text| visitor.visit_str(text)),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    /// A `Vec<u8>` asks for a sequence.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if let Shape::Value(Kind::Bytes { .. }) = self.node.shape
            && let Some(scalar) = self.values.scalar(self.node)
        {
            return visitor.visit_seq(SeqDeserializer::new(scalar.bytes().iter().copied()));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.values.scalar(self.node) {
            Some(scalar) => with_text(&scalar, |name| visitor.visit_enum(name.into_deserializer())),
            None => self.deserialize_any(visitor),
        }
    }
}

/// The fields that a row or a struct has left.
struct Fields<'a, 'r> {
    values: &'a mut Assembler<'r>,
    all: &'a [Node],
    rest: &'a [Node],
    /// The names that the type being read has.
    wanted: &'static [&'static str],
}

impl<'a, 'r> Fields<'a, 'r> {
    fn new(
        values: &'a mut Assembler<'r>,
        all: &'a [Node],
        wanted: &'static [&'static str],
    ) -> Self {
        Self { values, all, rest: all, wanted }
    }

    /// `name`, or the wanted name that differs from it only in case and that no field has exactly.
    fn spelled(&self, name: &'a str) -> &'a str {
        let is_free = |wanted: &str| self.all.iter().all(|field| field.name != wanted);
        let fits = |wanted: &&str| wanted.eq_ignore_ascii_case(name.trim()) && is_free(wanted);
        if self.wanted.contains(&name) {
            name
        } else {
            self.wanted.iter().copied().find(fits).unwrap_or(name)
        }
    }
}

impl<'de> de::MapAccess<'de> for Fields<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let name = self.rest.first().map(|field| self.spelled(&field.name));
        name.map(|name| seed.deserialize(name.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let node = self.rest.split_off_first().expect("a value follows its key");
        seed.deserialize(Next { values: self.values, node })
            .map_err(|cause| Error::custom(format_args!("the field {:?}: {cause}", node.name)))
    }
}

/// The items that a list or a map has left.
struct Items<'a, 'r> {
    values: &'a mut Assembler<'r>,
    collection: &'a Node,
    repetition: u8,
    /// A map's key and value. For a list, both are its item.
    parts: [&'a Node; 2],
    is_first: bool,
    has_ended: bool,
}

impl<'a, 'r> Items<'a, 'r> {
    fn new(
        values: &'a mut Assembler<'r>,
        collection: &'a Node,
        repetition: u8,
        parts: [&'a Node; 2],
    ) -> Self {
        Self { values, collection, repetition, parts, is_first: true, has_ended: false }
    }

    fn advance(&mut self) -> bool {
        let is_first = std::mem::take(&mut self.is_first);
        self.has_ended =
            self.has_ended || !self.values.has_item(self.collection, self.repetition, is_first);
        !self.has_ended
    }

    /// A tuple or an array stops reading at its own length.
    fn expect_end(mut self) -> Result<(), Error> {
        if self.advance() { Err(Error::custom("the list has too many items")) } else { Ok(()) }
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let (has_item, node) = (self.advance(), self.parts[0]);
        has_item.then(|| seed.deserialize(Next { values: self.values, node })).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(Next { values: self.values, node: self.parts[1] })
    }
}
