//! From the engine's sorted records to typed keys and values.

use std::marker::PhantomData;

use overhand_shuffle::{Groups, Result};

use crate::encoder::Fold;
use crate::error::Latch;
use crate::{Key, Value, key, value};

/// The engine's [`Groups`], less its lifetime, which public types should not have to carry.
pub(crate) trait Stream {
    /// Moves to the next group, and gives its key.
    fn next_key(&mut self) -> Result<Option<&[u8]>>;
    fn next_value(&mut self) -> Result<Option<(&[u8], &[u8])>>;
}

impl Stream for Groups<'_> {
    fn next_key(&mut self) -> Result<Option<&[u8]>> {
        Ok(self.next_group()?.then(|| self.key()))
    }

    fn next_value(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        Groups::next_value(self)
    }
}

/// Reads a record into `record`; with a combiner, all those of one key.
#[inline]
pub(crate) fn read_record<K: Key, V: Value>(
    stream: &mut Groups,
    fold: Option<&Fold<V>>,
    record: &mut (Option<K>, Option<V>),
) -> Result<bool> {
    let first = match fold {
        None => stream.next_record()?,
        Some(_) if stream.next_group()? => stream.next_value()?,
        Some(_) => None,
    };
    let Some((key, value)) = first else { return Ok(false) };
    key::read_into(&mut record.0, key)?;
    let total = value::read_into(&mut record.1, value)?;
    while let Some(fold) = fold
        && let Some((_, later)) = stream.next_value()?
    {
        fold(total, V::from_bytes(later, None)?);
    }
    Ok(true)
}

pub(crate) type Group<'a, K, V> = (&'a K, Values<'a, K, V>);

/// Decodes groups, and reuses the key's memory from one group to the next.
pub(crate) struct Reader<K, V> {
    key: Option<K>,
    /// The combiner, which folds each group's values into one.
    fold: Option<Fold<V>>,
    failure: Latch,
}

impl<K: Key, V: Value> Reader<K, V> {
    pub fn new(fold: Option<Fold<V>>) -> Self {
        Self { key: None, fold, failure: Latch::default() }
    }

    #[inline]
    pub fn fold(&self) -> Option<&Fold<V>> {
        self.fold.as_ref()
    }

    /// Moves to the next group, if there is one.
    #[inline]
    pub fn advance(&mut self, stream: &mut dyn Stream) -> Result<bool> {
        self.check()?;
        let found = stream.next_key().and_then(|key| match key {
            Some(key) => key::read_into(&mut self.key, key).map(|_| true),
            None => Ok(false),
        });
        found.map_err(|error| self.failure.keep(error))
    }

    #[inline]
    pub fn current<'a>(&'a mut self, stream: &'a mut dyn Stream) -> Option<Group<'a, K, V>> {
        let (fold, failure) = (self.fold.as_ref(), &mut self.failure);
        Some((self.key.as_ref()?, Values { stream, fold, failure, key: PhantomData }))
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failure.check()
    }
}

/// The values of one group, in the order of their keys and then in the order they were emitted.
///
/// They are streamed, so a group may be larger than memory, and those left unread are skipped. If
/// one cannot be read the iterator ends, and the error fails the task, or comes from the next call
/// of [`Sorted::next_group`](crate::Sorted::next_group).
pub struct Values<'a, K, V> {
    stream: &'a mut dyn Stream,
    fold: Option<&'a Fold<V>>,
    failure: &'a mut Latch,
    key: PhantomData<K>,
}

impl<K: Key, V: Value> Values<'_, K, V> {
    /// Each value with its own key. In a secondary sort, the keys of a group differ.
    pub fn with_keys(mut self) -> impl Iterator<Item = (K, V)> {
        std::iter::from_fn(move || self.next_with(key::read))
    }

    #[inline]
    fn next_with<T>(&mut self, read_key: impl Fn(&[u8]) -> Result<T>) -> Option<(T, V)> {
        self.failure.check().ok()?;
        let mut read = || {
            let Some((key, value)) = self.stream.next_value()? else { return Ok(None) };
            let (key, mut value) = (read_key(key)?, V::from_bytes(value, None)?);
            while let Some(fold) = self.fold
                && let Some((_, later)) = self.stream.next_value()?
            {
                fold(&mut value, V::from_bytes(later, None)?);
            }
            Ok(Some((key, value)))
        };
        read().map_err(|error| self.failure.keep(error)).ok()?
    }
}

impl<K: Key, V: Value> Iterator for Values<'_, K, V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        self.next_with(|_| Ok(())).map(|((), value)| value)
    }
}

opaque_debug!(Values<'_, K, V>);
