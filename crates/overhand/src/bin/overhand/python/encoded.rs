//! Any value that serde can read, as a Python value. A Parquet row takes this way and not JSON's, which
//! has no bytes and no NaN.

use std::fmt;

use overhand_python::value::Token;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

pub struct Encoded(pub Vec<u8>);

impl<'de> Deserialize<'de> for Encoded {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut bytes = Vec::with_capacity(256);
        Appender(&mut bytes).deserialize(from).map(|()| Self(bytes))
    }
}

struct Appender<'a>(&'a mut Vec<u8>);

impl Appender<'_> {
    fn append<E>(self, token: Token) -> Result<(), E> {
        token.append(self.0);
        Ok(())
    }

    /// Calls `append_item` until it finds no more, and puts the token of their number before them.
    fn collection<E>(
        self,
        token: fn(usize) -> Token<'static>,
        mut append_item: impl FnMut(&mut Vec<u8>) -> Result<Option<()>, E>,
    ) -> Result<(), E> {
        let (start, mut count) = (self.0.len(), 0);
        while append_item(self.0)?.is_some() {
            count += 1;
        }
        let end = self.0.len();
        token(count).append(self.0);
        let token_len = self.0.len() - end;
        self.0[start..].rotate_right(token_len);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Appender<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Appender<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain data")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.append(Token::None)
    }

    fn visit_bool<E: Error>(self, truth: bool) -> Result<(), E> {
        self.append(Token::Bool(truth))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.append(Token::Int(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        match number.try_into() {
            Ok(number) => self.append(Token::Int(number)),
            Err(_) => self.append(Token::Json(itoa::Buffer::new().format(number).as_bytes())),
        }
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.append(Token::Float(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.append(Token::Str(text.as_bytes()))
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<(), E> {
        self.append(Token::Bytes(bytes))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.collection(Token::List, |out| items.next_element_seed(Appender(out)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.collection(Token::Dict, |out| {
            let key = entries.next_key_seed(Appender(out))?;
            key.map(|()| entries.next_value_seed(Appender(out))).transpose()
        })
    }
}
