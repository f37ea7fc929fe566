//! A deserializer that notes what a type's `Deserialize` asks for.
//!
//! Each probe follows one path of fields into the type, notes what is asked for there, and gives up.
//! Fields before the path get placeholder values.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use serde::de::value::Error;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

/// Types that contain one another could otherwise take exponential time.
pub(super) const MOST_PROBES: usize = 2000;
const DEEPEST: usize = 64;

/// Placeholders for a type that parses its text or bytes, such as a date, a URL, a UUID or JSON.
const TEXTS: [&str; 9] = [
    "1",
    "2000-01-01",
    "2000-01-01T00:00:00Z",
    "2000-01-01T00:00:00",
    "00:00:00",
    "file:///",
    "sixteen bytes...",
    "{}",
    "[]",
];

/// What `T` asks for at the end of `path`, if a probe can get there.
pub(super) fn probe<T: DeserializeOwned>(path: &[usize]) -> Option<Found> {
    let state = State::default();
    loop {
        let _ = T::deserialize(Probe { path: Some(path), state: &state, depth: 0 });
        if state.found.get().is_some() || !state.try_next_text() {
            return state.found.get();
        }
    }
}

/// What the attempts at one path share.
#[derive(Default)]
struct State {
    found: Cell<Option<Found>>,
    /// Which of [`TEXTS`] each type gets, by the type's name.
    texts: RefCell<BTreeMap<&'static str, usize>>,
    /// The type that was last given one, and so may have refused it.
    last_asker: Cell<Option<&'static str>>,
}

impl State {
    fn text_for<V>(&self) -> &'static str {
        self.last_asker.set(Some(type_name::<V>()));
        TEXTS[*self.texts.borrow_mut().entry(type_name::<V>()).or_default()]
    }

    fn try_next_text(&self) -> bool {
        let mut texts = self.texts.borrow_mut();
        let number = self.last_asker.take().and_then(|asker| texts.get_mut(asker));
        number.filter(|number| **number + 1 < TEXTS.len()).map(|number| *number += 1).is_some()
    }
}

/// What was asked for at the end of a path, and by which type.
#[derive(Clone, Copy)]
pub(super) struct Found(pub Request, pub Option<&'static str>);

#[derive(Clone, Copy)]
pub(super) enum Request {
    Scalar(&'static str),
    Option,
    Sequence,
    Map,
    Fields(usize),
    Enum(usize),
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    /// The rest of the path, or `None` for a field that only needs a placeholder.
    path: Option<&'a [usize]>,
    state: &'a State,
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
                self.state.found.set(Some(found));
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
            self.state.found.set(Some(Found(Request::Fields(0), None)));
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
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.enter(Found(Request::Scalar("str"), None))?;
        visitor.visit_borrowed_str(self.state.text_for::<V>())
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.enter(Found(Request::Scalar("str"), None))?;
        visitor.visit_borrowed_bytes(self.state.text_for::<V>().as_bytes())
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_bytes(visitor)
    }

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
