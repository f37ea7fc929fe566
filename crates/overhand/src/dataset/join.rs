//! Joins. The right side's values of a key arrive first and are buffered, and the left side's are
//! streamed past them.

use std::sync::Arc;

use overhand_job::RecordBuffer;
use overhand_shuffle::{Groups, Result};

use super::collector::Collector;
use super::keyed::after_shuffle;
use super::node::Dataset;
use crate::error::Latch;
use crate::{Emitter, Key, TaskError, TaskResult, Value, key};

/// A value of either side is shuffled with one of these bytes after it.
const LEFT: u8 = 0;
const RIGHT: u8 = 1;

impl<K: Key, L: Value> Dataset<(K, L)> {
    /// Each pair of a value here and a value of `right` that have the same key.
    ///
    /// A key's pairs are in the order of the left values, then of the right ones. A key may have more
    /// values on both sides than fit in memory; it is quickest if the right side has fewer.
    #[track_caller]
    pub fn join<R: Value>(self, right: Dataset<(K, R)>) -> Dataset<(K, (L, R))> {
        self.left_join(right).flat_map(|(key, (left, right))| Some((key, (left, right?))))
    }

    /// As [`Self::join`], and also each value here whose key `right` lacks, with `None`.
    #[track_caller]
    pub fn left_join<R: Value>(self, right: Dataset<(K, R)>) -> Dataset<(K, (L, Option<R>))> {
        self.shuffle_with(right, |key, groups, first_left, rights, out| {
            let mut emit = |left: &[u8], right: Option<&[u8]>| {
                let right = right.map(|right| R::from_bytes(right, None)).transpose()?;
                out.emit((key::read(key)?, (L::from_bytes(left, None)?, right))).map_err(|it| it.0)
            };
            let mut left = first_left;
            while let Some(value) = left {
                match rights.is_empty() {
                    true => emit(value, None)?,
                    false => rights.for_each(|right| emit(value, Some(right)))?,
                }
                left = groups.next_value()?.map(|(_, value)| untagged(value));
            }
            Ok(())
        })
    }

    /// Calls `reduce` for each key of either side, with its values here and its values in `right`.
    /// Both are in order, and may be more than fit in memory.
    #[track_caller]
    pub fn cogroup<R: Value, U: 'static>(
        self,
        right: Dataset<(K, R)>,
        reduce: impl Fn(&K, SideValues<'_, L>, SideValues<'_, R>, &mut Collector<'_, U>) -> TaskResult
        + Send
        + Sync
        + 'static,
    ) -> Dataset<U> {
        self.shuffle_with(right, move |key, groups, mut first_left, rights, out| {
            let (mut left_failure, mut right_failure) = (Latch::default(), Latch::default());
            let has_left = first_left.is_some();
            let mut lefts = decoded(&mut left_failure, || match first_left.take() {
                Some(value) => L::from_bytes(value, None).map(Some),
                None if !has_left => Ok(None),
                None => groups
                    .next_value()?
                    .map(|(_, it)| L::from_bytes(untagged(it), None))
                    .transpose(),
            });
            let mut reader = rights.reader()?;
            let mut rights = decoded(&mut right_failure, || {
                reader.next()?.map(|it| R::from_bytes(it, None)).transpose()
            });
            let outcome =
                reduce(&key::read(key)?, SideValues(&mut lefts), SideValues(&mut rights), out);
            drop((lefts, rights));
            left_failure
                .into_result()
                .and(right_failure.into_result())
                .and(outcome.map_err(|it| it.0))
        })
    }

    /// Calls `reduce` for each key with its first left value, if it has one, and its right values.
    /// The groups then give the other left values.
    #[track_caller]
    fn shuffle_with<R: Value, U: 'static>(
        self,
        right: Dataset<(K, R)>,
        reduce: impl Fn(
            &[u8],
            &mut Groups<'_>,
            Option<&[u8]>,
            &mut RecordBuffer<'_>,
            &mut Collector<'_, U>,
        ) -> Result<()>
        + Send
        + Sync
        + 'static,
    ) -> Dataset<U> {
        let rights =
            right.emit_with(Arc::new(|(key, value), out| emit_tagged(key, value, RIGHT, out)));
        let lefts =
            self.emit_with(Arc::new(|(key, value), out| emit_tagged(key, value, LEFT, out)));
        after_shuffle(rights.and(lefts), move |groups, out| {
            let mut rights = RecordBuffer::new(out.task().engine_task());
            let (mut key, mut first_left) = (Vec::new(), Vec::new());
            let mut each_key = || {
                while groups.next_group()? {
                    groups.key().clone_into(&mut key);
                    rights.clear();
                    let mut has_left = false;
                    while !has_left && let Some((_, value)) = groups.next_value()? {
                        has_left = value.last() == Some(&LEFT);
                        match has_left {
                            true => untagged(value).clone_into(&mut first_left),
                            false => rights.push(untagged(value))?,
                        }
                    }
                    reduce(&key, groups, has_left.then_some(&first_left), &mut rights, out)?;
                }
                Ok(())
            };
            each_key().map_err(TaskError)
        })
    }
}

/// One side's values of a key in [`Dataset::cogroup`]. If one cannot be read, the iterator ends and
/// the task fails.
pub struct SideValues<'a, V>(&'a mut dyn Iterator<Item = V>);

impl<V> Iterator for SideValues<'_, V> {
    type Item = V;

    fn next(&mut self) -> Option<V> {
        self.0.next()
    }
}

opaque_debug!(SideValues<'_, V>);

fn emit_tagged<K: Key, V: Value>(
    key: K,
    value: V,
    tag: u8,
    out: &mut Emitter<'_, K, Vec<u8>>,
) -> TaskResult {
    thread_local!(static BUFFERS: std::cell::RefCell<[Vec<u8>; 2]> = Default::default());
    BUFFERS.with_borrow_mut(|[encoded, tagged]| {
        value.to_bytes(encoded).map_err(TaskError)?.clone_into(tagged);
        tagged.push(tag);
        out.emit(key, &tagged[..])
    })
}

fn untagged(value: &[u8]) -> &[u8] {
    value.split_last().map_or(value, |(_, rest)| rest)
}

/// An iterator that ends at the first error of `next`, and leaves that in `failure`.
fn decoded<T>(
    failure: &mut Latch,
    mut next: impl FnMut() -> Result<Option<T>>,
) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || next().map_err(|error| failure.keep(error)).ok()?).fuse()
}
