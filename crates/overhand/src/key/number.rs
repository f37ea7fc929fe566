//! Keys of a fixed size.

use std::fmt::Arguments;
use std::io::Write;

use super::{AsKey, Decoder, Key};
use crate::shape::Shape;

fn append(text: Arguments<'_>, out: &mut Vec<u8>) {
    out.write_fmt(text).expect("a vector takes any bytes");
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl AsKey<Self> for $type {
            #[inline]
            fn encode(&self, _last: bool, out: &mut Vec<u8>) {
                out.extend_from_slice(&(self ^ Self::MIN).to_be_bytes());
            }

            fn print(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }
        }

        impl Key for $type {
            fn key_shape() -> Shape {
                Shape::scalar(stringify!($type))
            }

            #[inline]
            fn decode(input: &mut Decoder<'_>, _last: bool, _old: Option<Self>) -> Option<Self> {
                Some(Self::from_be_bytes(input.array()?) ^ Self::MIN)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);

/// Keys that are encoded as an integer with the same order.
macro_rules! as_integers {
    ($($type:ty as $integer:ty: $to:expr, $from:expr, $format:literal;)*) => {$(
        impl AsKey<Self> for $type {
            #[inline]
            fn encode(&self, last: bool, out: &mut Vec<u8>) {
                let to: fn(Self) -> $integer = $to;
                to(*self).encode(last, out);
            }

            fn print(&self, out: &mut Vec<u8>) {
                append(format_args!($format, self), out);
            }
        }

        impl Key for $type {
            fn key_shape() -> Shape {
                // `usize` and `isize` are stored as 64 bits.
                Shape::scalar(stringify!($type).replace("size", "64"))
            }

            #[inline]
            fn decode(input: &mut Decoder<'_>, last: bool, _old: Option<Self>) -> Option<Self> {
                <$integer>::decode(input, last, None).and_then($from)
            }
        }
    )*};
}

as_integers! {
    usize as u64: |n| n as u64, |n| n.try_into().ok(), "{}";
    isize as i64: |n| n as i64, |n| n.try_into().ok(), "{}";
    bool as u8: u8::from, |n| (n < 2).then_some(n == 1), "{}";
    char as u32: u32::from, char::from_u32, "{}";
    f32 as i32: |x| order32(x.to_bits() as i32), |n| Some(f32::from_bits(order32(n) as u32)), "{:?}";
    f64 as i64: |x| order64(x.to_bits() as i64), |n| Some(f64::from_bits(order64(n) as u64)), "{:?}";
}

/// A negative float's bits grow as it falls, so all but the sign are flipped. Its own inverse.
#[inline]
fn order32(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

#[inline]
fn order64(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}
