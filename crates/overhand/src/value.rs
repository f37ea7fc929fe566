//! Values: strings and bytes as they are, and anything else in postcard's encoding.

use std::any::{Any, TypeId, type_name};
use std::fmt::Display;

use overhand_formats::Writable;
use overhand_shuffle::{Error, Result};
use postcard::ser_flavors::Size;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Key;
use crate::shape::{self, Shape};

/// A type that can travel with a key: anything that implements serde's `Serialize` and
/// `Deserialize`, and the types in [`hadoop`](crate::hadoop).
///
/// The encoding is compact and does not describe itself. A type that needs it to fails the job
/// with a message: one with serde's `untagged`, `tag`, `flatten` or `skip_serializing_if`. Wrap
/// such a type in [`Json`](crate::Json).
///
/// A value is serialised and read back in every shuffle, so `Deserialize` must undo `Serialize`. A
/// field with `skip` is lost, and a `deserialize_with` alone is applied again.
pub trait Value: Sized + Send + Sync + 'static {
    /// What Hadoop would call the value.
    #[doc(hidden)]
    fn writable() -> Writable;

    #[doc(hidden)]
    fn value_shape() -> Shape {
        Shape::Unknown
    }

    /// Whether text output can take the payload as it is, with no need of [`Self::to_text`].
    #[doc(hidden)]
    fn is_plain() -> bool;

    /// The bytes of a record with this value, made in `buffer` unless they are there already.
    #[doc(hidden)]
    fn to_bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]>;

    #[doc(hidden)]
    fn to_text<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.to_bytes(buffer)
    }

    /// The length of [`Self::to_bytes`].
    #[doc(hidden)]
    fn bytes_len(&self, buffer: &mut Vec<u8>) -> usize {
        self.to_bytes(buffer).map_or(0, <[u8]>::len)
    }

    /// Undoes [`Self::to_bytes`], in the memory of `old` where it can.
    #[doc(hidden)]
    fn from_bytes(payload: &[u8], old: Option<Self>) -> Result<Self>;
}

/// A [`Value`], or a borrowed form of one that can be emitted with no allocation.
///
/// `&str` stands for `String`, `&[u8]` for `Vec<u8>`, and `&V` for `V`. The compiler cannot infer
/// the first two, since serde knows them too. If nothing else names the type, name it:
///
/// ```
/// # use overhand::Input;
/// let by_length = Input::lines("words").map::<_, String>(|word, out| out.emit(word.len(), word));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a value here",
    note = "values implement serde's `Serialize` and `Deserialize`, and all have one type"
)]
pub trait AsValue<V> {
    #[doc(hidden)]
    fn value_bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]>;

    #[doc(hidden)]
    fn value_text<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]>;

    #[doc(hidden)]
    fn into_value(self) -> V;
}

// The tests of a value's type below are all settled when the code is compiled.
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Value for T {
    fn writable() -> Writable {
        if is::<T, ()>() { Writable::Null } else { Writable::Text }
    }

    fn value_shape() -> Shape {
        // A whole value that is a string has no length before it, unlike a string in a field.
        let is_raw = is::<T, String>() || is::<T, Vec<u8>>();
        if is_raw { Shape::scalar("bytes") } else { shape::of_serde_type::<T>() }
    }

    #[inline]
    fn is_plain() -> bool {
        is::<T, String>() || is::<T, Vec<u8>>() || is::<T, ()>()
    }

    #[inline]
    fn to_bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        if let Some(bytes) = as_bytes(self) {
            return Ok(bytes);
        }
        buffer.clear();
        postcard::to_io(self, &mut *buffer).map_err(|cause| cannot::<T>("encode", &cause))?;
        Ok(buffer)
    }

    fn to_text<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        if let Some(bytes) = as_bytes(self) {
            return Ok(bytes);
        }
        buffer.clear();
        // JSON would quote a character, and has no NaN or infinity.
        let printed = [print::<char>, print::<f32>, print::<f64>].iter().any(|f| f(self, buffer));
        if !printed {
            serde_json::to_writer(&mut *buffer, self)
                .map_err(|cause| cannot::<T>("print", &cause))?;
        }
        Ok(buffer)
    }

    #[inline]
    fn bytes_len(&self, _buffer: &mut Vec<u8>) -> usize {
        let measure = || postcard::serialize_with_flavor(self, Size::default()).unwrap_or(0);
        as_bytes(self).map_or_else(measure, <[u8]>::len)
    }

    #[inline]
    fn from_bytes(payload: &[u8], mut old: Option<Self>) -> Result<Self> {
        let slot: &mut dyn Any = &mut old;
        if let Some(slot) = slot.downcast_mut::<Option<Vec<u8>>>() {
            payload.clone_into(slot.get_or_insert_default());
        } else if let Some(slot) = slot.downcast_mut::<Option<String>>() {
            let text = str::from_utf8(payload).map_err(|cause| cannot::<T>("decode", &cause))?;
            text.clone_into(slot.get_or_insert_default());
        } else {
            return decode(payload);
        }
        Ok(old.expect("the slot was just filled"))
    }
}

#[inline]
fn is<T: 'static, U: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<U>()
}

#[inline]
fn as_bytes<T: Any>(value: &T) -> Option<&[u8]> {
    let value: &dyn Any = value;
    let text = value.downcast_ref().map(String::as_bytes);
    text.or(value.downcast_ref().map(Vec::<u8>::as_slice)).or(is::<T, ()>().then_some(&[]))
}

/// Prints `value` if it is a `K`.
fn print<K: Key>(value: &dyn Any, out: &mut Vec<u8>) -> bool {
    value.downcast_ref::<K>().map(|value| value.print(out)).is_some()
}

#[inline]
fn decode<T: DeserializeOwned>(payload: &[u8]) -> Result<T> {
    let cause = match postcard::take_from_bytes(payload) {
        Ok((value, [])) => return Ok(value),
        Ok(_) | Err(postcard::Error::DeserializeUnexpectedEnd) => {
            "it was written as another type, or with serde's `skip_serializing_if`"
        }
        Err(postcard::Error::WontImplement) => {
            "it needs an encoding that describes itself, as serde's `untagged` and `tag` do; \
             `overhand::Json` can carry it"
        }
        Err(_) => "it was written as another type",
    };
    Err(cannot::<T>("decode", &cause))
}

#[cold]
pub(crate) fn cannot<T>(action: &str, cause: &dyn Display) -> Error {
    Error::invalid(format!("cannot {action} a value of the type {}: {cause}", type_name::<T>()))
}

impl<V: Value> AsValue<V> for V {
    #[inline]
    fn value_bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.to_bytes(buffer)
    }

    fn value_text<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.to_text(buffer)
    }

    #[inline]
    fn into_value(self) -> V {
        self
    }
}

impl<V: Value + Clone> AsValue<V> for &V {
    #[inline]
    fn value_bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        V::to_bytes(self, buffer)
    }

    fn value_text<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        V::to_text(self, buffer)
    }

    #[inline]
    fn into_value(self) -> V {
        self.clone()
    }
}

macro_rules! strings {
    ($($borrowed:ty => $owned:ty),*) => {$(
        impl AsValue<$owned> for &$borrowed {
            #[inline]
            fn value_bytes<'a>(&'a self, _buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
                Ok(self.as_ref())
            }

            fn value_text<'a>(&'a self, _buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
                Ok(self.as_ref())
            }

            fn into_value(self) -> $owned {
                self.to_owned()
            }
        }
    )*};
}

strings!(str => String, [u8] => Vec<u8>);

/// Decodes `payload` into `slot`, using the memory of the value that was there.
#[inline]
pub(crate) fn read_into<'a, V: Value>(
    slot: &'a mut Option<V>,
    payload: &[u8],
) -> Result<&'a mut V> {
    let value = V::from_bytes(payload, slot.take())?;
    Ok(slot.insert(value))
}
