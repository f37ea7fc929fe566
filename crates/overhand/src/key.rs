//! Keys, in an encoding whose byte order is the order of the type.
//!
//! | Type | Encoding |
//! |---|---|
//! | integer | big-endian, with the sign bit flipped |
//! | float | its bits, all flipped if negative, else the sign alone |
//! | string, bytes | `00` as `01 01`, `01` as `01 02`, then `00`; as they are if they end the key |
//! | option, enum | the variant's number in one byte, then its fields |
//! | tuple, struct | the fields, one after another |
//! | `Reverse` | every bit flipped |
//!
//! No encoding is a prefix of another of its type, but for a string that ends the key. That is why
//! fields can follow one another, and why flipping the bits reverses the order.

mod composite;
mod decoder;
mod number;
mod string;

use std::any::type_name;

pub use decoder::Decoder;
use overhand_formats::Writable;
use overhand_shuffle::{Error, Result};

use crate::shape::Shape;

/// A type that records can be sorted by.
///
/// Keys are integers, floats, `bool`, `char`, `String`, `Vec<u8>`, `[u8; N]`, `()`, and options,
/// tuples and [`Reverse`](std::cmp::Reverse)s of keys. They sort as `Ord` sorts them, and floats as
/// [`f64::total_cmp`] does. Implement the trait by deriving it, and in no other way:
///
/// ```
/// use std::cmp::Reverse;
///
/// #[derive(overhand::Key)]
/// struct Visit {
///     user: String,
///     latest_first: Reverse<u64>,
/// }
/// ```
pub trait Key: AsKey<Self> + Sized + Send + Sync + 'static {
    /// What Hadoop would call the whole key.
    #[doc(hidden)]
    const WRITABLE: Writable = Writable::Text;

    /// How many fields a job can group on.
    #[doc(hidden)]
    const FIELDS: usize = 1;

    /// Whether text output can take the payload as it is, with no need of [`AsKey::print`].
    #[doc(hidden)]
    const IS_PLAIN: bool = false;

    #[doc(hidden)]
    fn key_shape() -> Shape {
        Shape::Unknown
    }

    /// Undoes [`AsKey::encode`]. The memory of `old` is used again, so no key needs an allocation.
    #[doc(hidden)]
    fn decode(input: &mut Decoder<'_>, last: bool, old: Option<Self>) -> Option<Self>;

    /// Passes over the first `fields` fields, none of which ends the key.
    #[doc(hidden)]
    fn skip(input: &mut Decoder<'_>, _fields: usize) -> Option<()> {
        Self::decode(input, false, None).map(drop)
    }

    /// Undoes [`AsKey::payload`].
    #[doc(hidden)]
    #[inline]
    fn from_payload(payload: &[u8], old: Option<Self>) -> Option<Self> {
        let mut input = Decoder::new(payload);
        Self::decode(&mut input, true, old).filter(|_| input.remaining() == 0)
    }
}

/// A [`Key`], or a borrowed form of one that can be emitted with no allocation.
///
/// `&str` stands for `String`, `&[u8]` for `Vec<u8>`, `&K` for `K`, `(&str, u32)` for
/// `(String, u32)`, and so on.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key here",
    note = "all keys have one type; for a type of your own, add `#[derive(overhand::Key)]`"
)]
pub trait AsKey<K> {
    /// Appends the encoding; `last` says that nothing will follow it.
    #[doc(hidden)]
    fn encode(&self, last: bool, out: &mut Vec<u8>);

    /// Appends the key as text, with tabs between its fields.
    #[doc(hidden)]
    fn print(&self, out: &mut Vec<u8>);

    /// The bytes of a record with this key, made in `buffer` unless they are there already.
    #[doc(hidden)]
    #[inline]
    fn payload<'a>(&'a self, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        buffer.clear();
        self.encode(true, buffer);
        buffer
    }
}

/// Decodes `payload` into `slot`, using the memory of the key that was there.
#[inline]
pub(crate) fn read_into<'a, K: Key>(slot: &'a mut Option<K>, payload: &[u8]) -> Result<&'a mut K> {
    let key = read_reusing(payload, slot.take())?;
    Ok(slot.insert(key))
}

#[inline]
pub(crate) fn read<K: Key>(payload: &[u8]) -> Result<K> {
    read_reusing(payload, None)
}

#[inline]
pub(crate) fn read_reusing<K: Key>(payload: &[u8], old: Option<K>) -> Result<K> {
    K::from_payload(payload, old).ok_or_else(not_a::<K>)
}

/// The part of `payload` that holds the first `fields` fields.
#[inline]
pub(crate) fn leading<K: Key>(payload: &[u8], fields: usize) -> &[u8] {
    let mut input = Decoder::new(payload);
    if fields < K::FIELDS && K::skip(&mut input, fields).is_some() {
        return &payload[..payload.len() - input.remaining()];
    }
    payload
}

/// The key as a job would print it.
pub(crate) fn text<K: Key>(payload: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    read::<K>(payload).ok()?.print(&mut text);
    Some(text)
}

/// The text of the first `fields` fields. `None` if tabs within fields hide where they end.
pub(crate) fn leading_text<K: Key>(payload: &[u8], fields: usize) -> Option<Vec<u8>> {
    let text = text::<K>(payload).filter(|_| fields < K::FIELDS)?;
    let columns: Vec<_> = text.split(|&byte| byte == b'\t').collect();
    (columns.len() == K::FIELDS).then(|| columns[..fields].join(&b'\t'))
}

#[cold]
fn not_a<K>() -> Error {
    Error::invalid(format!("a record's key is not of the type {}", type_name::<K>()))
}
