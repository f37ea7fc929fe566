//! A user's closures, as the engine's combiner, partitioner, key order and grouping.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use overhand_formats::hash_bytes;
use overhand_shuffle::{
    Combiner, Error, Grouping, Groups, Partitioner, Result, Sink, SortKey, append_field,
};

use crate::encoder::Fold;
use crate::{Key, Value, key};

pub(crate) struct Combine<V>(pub Fold<V>);

impl<V: Value> Combiner for Combine<V> {
    fn combine(&self, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let mut buffer = Vec::new();
        catching_panics(|| {
            while groups.next_group()? {
                let Some((_, first)) = groups.next_value()? else { continue };
                let mut total = V::from_bytes(first, None)?;
                while let Some((_, value)) = groups.next_value()? {
                    (self.0)(&mut total, V::from_bytes(value, None)?);
                }
                out.emit(groups.key(), total.to_bytes(&mut buffer)?)?;
            }
            Ok(())
        })
    }
}

pub(crate) fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(panic)))
}

/// A closure that looks at keys of the type `K`.
pub(crate) struct OnKeys<K, F>(F, PhantomData<K>);

impl<K: Key, F> OnKeys<K, F> {
    pub fn new(closure: F) -> Self {
        Self(closure, PhantomData)
    }

    /// Lends two keys of this thread's, so that decoding into them needs no allocation.
    fn with_slots<T>(work: impl FnOnce(&mut [Option<K>; 2]) -> T) -> T {
        thread_local!(static SLOTS: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) });
        let kept = SLOTS.take().and_then(|slots| slots.downcast().ok());
        let mut slots: Box<[Option<K>; 2]> = kept.unwrap_or_default();
        let result = work(&mut slots);
        SLOTS.set(Some(slots));
        result
    }
}

impl<K: Key, F: Fn(&K, u32) -> u32 + Send + Sync> Partitioner for OnKeys<K, F> {
    fn partition(&self, key: &[u8], _: &[u8], partitions: u32) -> Result<u32> {
        Self::with_slots(|[slot, _]| Ok((self.0)(key::read_into(slot, key)?, partitions)))
    }
}

// A key that does not decode has been damaged on disk. Whatever the sort key and the grouping below
// make of it, the segment's checksum fails the task.

impl<K: Key, S: Key, F: Fn(&K) -> S + Send + Sync> SortKey for OnKeys<K, F> {
    fn append(&self, key: &[u8], out: &mut Vec<u8>) {
        Self::with_slots(|[slot, _]| {
            if let Ok(key) = key::read_into(slot, key) {
                (self.0)(key).encode(false, out);
            }
        });
    }
}

impl<K: Key, F: Fn(&K, &K) -> bool + Send + Sync> Grouping for OnKeys<K, F> {
    fn same_group(&self, first: &[u8], next: &[u8]) -> bool {
        Self::with_slots(|[a, b]| match (key::read_into(a, first), key::read_into(b, next)) {
            (Ok(first), Ok(next)) => (self.0)(first, next),
            _ => false,
        })
    }
}

/// Goes by so many of a key's leading fields, without decoding them.
pub(crate) struct Leading<K>(usize, PhantomData<K>);

impl<K: Key> Leading<K> {
    pub fn new(fields: usize) -> Self {
        Self(fields, PhantomData)
    }
}

impl<K: Key> Partitioner for Leading<K> {
    fn partition(&self, key: &[u8], _: &[u8], partitions: u32) -> Result<u32> {
        Ok((hash_bytes(1, key::leading::<K>(key, self.0)) & i32::MAX) as u32 % partitions)
    }

    fn deciding_fields(&self, key: &[u8]) -> Option<Vec<u8>> {
        key::leading_text::<K>(key, self.0)
    }
}

/// The keys' own order, in which those of one group tie. A total order keeps ties together.
impl<K: Key> SortKey for Leading<K> {
    fn append(&self, key: &[u8], out: &mut Vec<u8>) {
        append_field(key::leading::<K>(key, self.0), false, out);
    }
}

/// Groups keys that agree in their leading fields.
pub(crate) struct LeadingGroups<K> {
    pub leading: Arc<Leading<K>>,
    pub sorted_by: SortedBy,
}

/// What the engine sorts keys by, which decides how a group's sort keys start.
#[derive(Clone, Copy)]
pub(crate) enum SortedBy {
    Key,
    /// The [`SortKey`] of [`Leading`].
    LeadingFields,
    UsersOrder,
}

impl<K: Key> Grouping for LeadingGroups<K> {
    fn same_group(&self, first: &[u8], next: &[u8]) -> bool {
        key::leading::<K>(first, self.leading.0) == key::leading::<K>(next, self.leading.0)
    }

    fn shared_fields(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.leading.deciding_fields(key)
    }

    fn group_prefix<'a>(&self, sort_key: &'a [u8]) -> Option<&'a [u8]> {
        match self.sorted_by {
            SortedBy::Key => Some(key::leading::<K>(sort_key, self.leading.0)),
            SortedBy::LeadingFields => {
                Some(memchr::memchr(0, sort_key).map_or(sort_key, |end| &sort_key[..=end]))
            }
            SortedBy::UsersOrder => None,
        }
    }
}
