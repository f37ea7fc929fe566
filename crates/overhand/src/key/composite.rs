//! Keys that are made of other keys.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Deref;

use overhand_formats::Writable;

use super::{AsKey, Decoder, Key};
use crate::shape::Shape;

macro_rules! pointers {
    ($($type:ty $(where $bound:path)?),*) => {$(
        impl<K, T: AsKey<K> + ?Sized $(+ $bound)?> AsKey<K> for $type {
            #[inline]
            fn encode(&self, last: bool, out: &mut Vec<u8>) {
                T::encode(Deref::deref(self), last, out);
            }

            #[inline]
            fn print(&self, out: &mut Vec<u8>) {
                T::print(Deref::deref(self), out);
            }

            #[inline]
            fn payload<'a>(&'a self, buffer: &'a mut Vec<u8>) -> &'a [u8] {
                T::payload(Deref::deref(self), buffer)
            }
        }
    )*};
}

pointers!(&T, Cow<'_, T> where ToOwned);

impl AsKey<Self> for () {
    fn encode(&self, _last: bool, _out: &mut Vec<u8>) {}

    fn print(&self, _out: &mut Vec<u8>) {}
}

impl Key for () {
    const WRITABLE: Writable = Writable::Null;
    const IS_PLAIN: bool = true;

    fn key_shape() -> Shape {
        Shape::fields([])
    }

    fn decode(_input: &mut Decoder<'_>, _last: bool, _old: Option<Self>) -> Option<Self> {
        Some(())
    }
}

impl<K, T: AsKey<K>> AsKey<Option<K>> for Option<T> {
    #[inline]
    fn encode(&self, last: bool, out: &mut Vec<u8>) {
        self.is_some().encode(false, out);
        if let Some(key) = self {
            key.encode(last, out);
        }
    }

    fn print(&self, out: &mut Vec<u8>) {
        if let Some(key) = self {
            key.print(out);
        }
    }
}

impl<T: Key> Key for Option<T> {
    fn key_shape() -> Shape {
        Shape::Option(T::key_shape().into())
    }

    #[inline]
    fn decode(input: &mut Decoder<'_>, last: bool, old: Option<Self>) -> Option<Self> {
        match bool::decode(input, false, None)? {
            true => T::decode(input, last, old.flatten()).map(Some),
            false => Some(None),
        }
    }

    fn skip(input: &mut Decoder<'_>, _fields: usize) -> Option<()> {
        if bool::decode(input, false, None)? { T::skip(input, usize::MAX) } else { Some(()) }
    }
}

impl<K, T: AsKey<K>> AsKey<Reverse<K>> for Reverse<T> {
    #[inline]
    fn encode(&self, _last: bool, out: &mut Vec<u8>) {
        let start = out.len();
        self.0.encode(false, out);
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }

    fn print(&self, out: &mut Vec<u8>) {
        self.0.print(out);
    }
}

impl<T: Key> Key for Reverse<T> {
    const FIELDS: usize = T::FIELDS;

    fn key_shape() -> Shape {
        Shape::Reverse(T::key_shape().into())
    }

    #[inline]
    fn decode(input: &mut Decoder<'_>, _last: bool, old: Option<Self>) -> Option<Self> {
        input.reversed(|input| T::decode(input, false, old.map(|old| old.0))).map(Self)
    }

    fn skip(input: &mut Decoder<'_>, fields: usize) -> Option<()> {
        input.reversed(|input| T::skip(input, fields))
    }
}

macro_rules! tuples {
    ($(($($field:ident $key:ident $number:tt,)* ; $end:ident $end_key:ident $end_number:tt))*) => {$(
        impl<$($key, $field: AsKey<$key>,)* $end_key, $end: AsKey<$end_key>>
            AsKey<($($key,)* $end_key,)> for ($($field,)* $end,)
        {
            #[inline]
            fn encode(&self, last: bool, out: &mut Vec<u8>) {
                $(self.$number.encode(false, out);)*
                self.$end_number.encode(last, out);
            }

            fn print(&self, out: &mut Vec<u8>) {
                $(self.$number.print(out); out.push(b'\t');)*
                self.$end_number.print(out);
            }
        }

        impl<$($field: Key,)* $end: Key> Key for ($($field,)* $end,) {
            const FIELDS: usize = $end_number + 1;

            fn key_shape() -> Shape {
                Shape::fields([$($field::key_shape(),)* $end::key_shape()])
            }

            #[inline]
            fn decode(input: &mut Decoder<'_>, last: bool, old: Option<Self>) -> Option<Self> {
                let old = old.map(|old| ($(Some(old.$number),)* Some(old.$end_number),));
                let old = old.unwrap_or_default();
                Some((
                    $($field::decode(input, false, old.$number)?,)*
                    $end::decode(input, last, old.$end_number)?,
                ))
            }

            #[inline]
            fn skip(input: &mut Decoder<'_>, fields: usize) -> Option<()> {
                $(if fields > $number { $field::skip(input, usize::MAX)?; })*
                if fields > $end_number { $end::skip(input, usize::MAX) } else { Some(()) }
            }
        }
    )*};
}

tuples! {
    (; A K0 0)
    (A K0 0, ; B K1 1)
    (A K0 0, B K1 1, ; C K2 2)
    (A K0 0, B K1 1, C K2 2, ; D K3 3)
    (A K0 0, B K1 1, C K2 2, D K3 3, ; E K4 4)
    (A K0 0, B K1 1, C K2 2, D K3 3, E K4 4, ; F K5 5)
    (A K0 0, B K1 1, C K2 2, D K3 3, E K4 4, F K5 5, ; G K6 6)
    (A K0 0, B K1 1, C K2 2, D K3 3, E K4 4, F K5 5, G K6 6, ; H K7 7)
}
