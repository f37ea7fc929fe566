//! Keys that are text or bytes.

use super::{AsKey, Decoder, Key};
use crate::shape::Shape;

#[inline]
fn encode(mut bytes: &[u8], last: bool, out: &mut Vec<u8>) {
    if last {
        return out.extend_from_slice(bytes);
    }
    while let Some(at) = memchr::memchr2(0, 1, bytes) {
        out.extend_from_slice(&bytes[..at]);
        out.extend_from_slice(&[1, bytes[at] + 1]);
        bytes = &bytes[at + 1..];
    }
    out.extend_from_slice(bytes);
    out.push(0);
}

macro_rules! strings {
    ($($type:ty => $key:ty),*) => {$(
        impl AsKey<$key> for $type {
            #[inline]
            fn encode(&self, last: bool, out: &mut Vec<u8>) {
                encode(self.as_ref(), last, out);
            }

            #[inline]
            fn print(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(self.as_ref());
            }

            #[inline]
            fn payload<'a>(&'a self, _buffer: &'a mut Vec<u8>) -> &'a [u8] {
                self.as_ref()
            }
        }
    )*};
}

strings!(str => String, String => String, [u8] => Vec<u8>, Vec<u8> => Vec<u8>);

impl Key for Vec<u8> {
    const IS_PLAIN: bool = true;

    fn key_shape() -> Shape {
        Shape::scalar("str")
    }

    #[inline]
    fn decode(input: &mut Decoder<'_>, last: bool, old: Option<Self>) -> Option<Self> {
        input.string(last, old.unwrap_or_default())
    }

    #[inline]
    fn skip(input: &mut Decoder<'_>, _fields: usize) -> Option<()> {
        input.escaped().map(drop)
    }
}

impl Key for String {
    const IS_PLAIN: bool = true;

    fn key_shape() -> Shape {
        Shape::scalar("str")
    }

    #[inline]
    fn decode(input: &mut Decoder<'_>, last: bool, old: Option<Self>) -> Option<Self> {
        Self::from_utf8(input.string(last, old.unwrap_or_default().into_bytes())?).ok()
    }

    #[inline]
    fn skip(input: &mut Decoder<'_>, _fields: usize) -> Option<()> {
        input.escaped().map(drop)
    }
}

impl<const N: usize> AsKey<Self> for [u8; N] {
    #[inline]
    fn encode(&self, _last: bool, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn print(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    #[inline]
    fn payload<'a>(&'a self, _buffer: &'a mut Vec<u8>) -> &'a [u8] {
        self
    }
}

impl<const N: usize> Key for [u8; N] {
    const IS_PLAIN: bool = true;

    fn key_shape() -> Shape {
        Shape::scalar(format!("[u8; {N}]"))
    }

    #[inline]
    fn decode(input: &mut Decoder<'_>, _last: bool, _old: Option<Self>) -> Option<Self> {
        input.array()
    }
}
