//! Finds a serde type's shape from what its `Deserialize` asks for.
//!
//! Each probe follows one path of fields into the type, notes what is asked for there, and gives up.
//! Fields before the path get placeholder values.

use std::any::type_name;
use std::cell::Cell;

use serde::de::value::Error;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::Shape;

/// Types that contain one another could otherwise take exponential time.
const MOST_PROBES: usize = 2000;
const DEEPEST: usize = 64;

pub(crate) fn of_serde_type<T: DeserializeOwned>() -> Shape {
    let probe = |path: &[usize]| {
        let found = Cell::new(None);
        let _ = T::deserialize(Probe { path: Some(path), found: &found, depth: 0 });
        found.get()
    };
    Walk { probe: &probe, path: Vec::new(), enclosing: Vec::new(), probes: 0 }.shape()
}

/// What was asked for at the end of a path, and by which type.
#[derive(Clone, Copy)]
struct Found(Request, Option<&'static str>);

#[derive(Clone, Copy)]
enum Request {
    Scalar(&'static str),
    Option,
    Sequence,
    Map,
    Fields(usize),
    Enum(usize),
}

struct Walk<'a> {
    probe: &'a dyn Fn(&[usize]) -> Option<Found>,
    path: Vec<usize>,
    /// The types along the path, by which a recursive one is noticed.
    enclosing: Vec<Option<&'static str>>,
    probes: usize,
}

impl Walk<'_> {
    fn shape(&mut self) -> Shape {
        self.probes += 1;
        let found = (self.probes <= MOST_PROBES).then(|| (self.probe)(&self.path)).flatten();
        let Some(Found(request, asker)) = found else { return Shape::Unknown };
        if asker.is_some() && self.enclosing.contains(&asker) {
            return Shape::Unknown;
        }
        self.enclosing.push(asker);
        let shape = match request {
            Request::Scalar(name) => Shape::scalar(name),
            Request::Option => Shape::Option(Shape::fields(self.children(1)).into()),
            Request::Sequence => Shape::List(Shape::fields(self.children(1)).into()),
            Request::Map => Shape::List(Shape::fields(self.children(2)).into()),
            Request::Fields(count) => Shape::fields(self.children(count)),
            Request::Enum(count) => Shape::Enum(self.children(count)),
        };
        self.enclosing.pop();
        shape
    }

    fn children(&mut self, count: usize) -> Vec<Shape> {
        let child = |number| {
            self.path.push(number);
            let shape = self.shape();
            self.path.pop();
            shape
        };
        (0..count).map(child).collect()
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    /// The rest of the path, or `None` for a field that only needs a placeholder.
    path: Option<&'a [usize]>,
    found: &'a Cell<Option<Found>>,
    depth: usize,
}

fn give_up<T>() -> Result<T, Error> {
    Err(de::Error::custom("the probe has ended"))
}

impl Probe<'_> {
    /// Ends the probe if its path ends here. Otherwise returns the next step of the path, if any.
    fn enter(self, found: Found) -> Result<Option<usize>, Error> {
        match self.path {
            Some([]) => {
                self.found.set(Some(found));
                give_up()
            }
            _ if self.depth > DEEPEST => give_up(),
            path => Ok(path.map(|path| path[0])),
        }
    }

    fn child(self, number: usize) -> Self {
        let path = self.path.and_then(|path| path.strip_prefix(&[number]));
        Self { path, depth: self.depth + 1, ..self }
    }

    fn fields<'de, V: Visitor<'de>>(self, found: Found, visitor: V) -> Result<V::Value, Error> {
        let is_on_path = self.enter(found)?.is_some();
        let value = visitor.visit_seq(Children { parent: self, next: 0, count: usize::MAX })?;
        if is_on_path {
            // Serde counts a field's aliases as fields, so the path may lead past the last one.
            self.found.set(Some(Found(Request::Fields(0), None)));
            return give_up();
        }
        Ok(value)
    }
}

fn asked_by<'de, V: Visitor<'de>>(request: Request, _: &V) -> Found {
    Found(request, Some(type_name::<V::Value>()))
}

macro_rules! scalars {
    ($($method:ident $name:literal $visit:ident $placeholder:expr;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.enter(Found(Request::Scalar($name), None))?;
            visitor.$visit($placeholder)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Error;

    // The placeholder is 1, since some integer types refuse 0.
    scalars! {
        deserialize_bool "bool" visit_bool false;
        deserialize_u8 "u8" visit_u8 1;
        deserialize_u16 "u16" visit_u16 1;
        deserialize_u32 "u32" visit_u32 1;
        deserialize_u64 "u64" visit_u64 1;
        deserialize_u128 "u128" visit_u128 1;
        deserialize_i8 "i8" visit_i8 1;
        deserialize_i16 "i16" visit_i16 1;
        deserialize_i32 "i32" visit_i32 1;
        deserialize_i64 "i64" visit_i64 1;
        deserialize_i128 "i128" visit_i128 1;
        deserialize_f32 "f32" visit_f32 1.0;
        deserialize_f64 "f64" visit_f64 1.0;
        deserialize_char "char" visit_char '1';
        deserialize_str "str" visit_str "1";
        deserialize_string "str" visit_str "1";
        deserialize_bytes "str" visit_bytes b"1";
        deserialize_byte_buf "str" visit_bytes b"1";
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        give_up()
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.enter(Found(Request::Fields(0), None))?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.enter(asked_by(Request::Option, &visitor))? {
            Some(_) => visitor.visit_some(self.child(0)),
            None => visitor.visit_none(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.enter(asked_by(Request::Fields(1), &visitor))?;
        visitor.visit_newtype_struct(self.child(0))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let count = usize::from(self.enter(asked_by(Request::Sequence, &visitor))?.is_some());
        visitor.visit_seq(Children { parent: self, next: 0, count })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let count = 2 * usize::from(self.enter(asked_by(Request::Map, &visitor))?.is_some());
        visitor.visit_map(Children { parent: self, next: 0, count })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.fields(asked_by(Request::Fields(len), &visitor), visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let number = self.enter(asked_by(Request::Enum(variants.len()), &visitor))?.unwrap_or(0);
        visitor.visit_enum(Variant { number, fields: self.child(number) })
    }
}

/// The fields of a struct, the item of a sequence, or the key and the value of a map.
struct Children<'a> {
    parent: Probe<'a>,
    next: usize,
    count: usize,
}

impl<'de> de::SeqAccess<'de> for Children<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.next >= self.count.min(MOST_PROBES) {
            return Ok(None);
        }
        self.next += 1;
        seed.deserialize(self.parent.child(self.next - 1)).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Children<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        de::SeqAccess::next_element_seed(self, seed)?.map_or_else(give_up, Ok)
    }
}

struct Variant<'a> {
    number: usize,
    fields: Probe<'a>,
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize((self.number as u32).into_deserializer())?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.fields.enter(Found(Request::Fields(0), None)).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.fields)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        // The visitor's type is the enum itself, which is no sign of recursion here.
        self.fields.fields(Found(Request::Fields(len), None), visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.tuple_variant(fields.len(), visitor)
    }
}
