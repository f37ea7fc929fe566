//! A sorter's options.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;

use overhand_formats::Codec;
use overhand_formats::ifile::RecordTypes;
use overhand_shuffle::{Disk, MAX_PARTITIONS, Partitioner, Scratch, Shuffle};

use super::progress::{Callback, Meter};
use super::{Budget, Setup, SortProgress, Sorter};
use crate::encoder::Fold;
use crate::rules::{Combine, OnKeys};
use crate::{Cancel, Key, Value};

/// The options of a [`Sorter`], from [`Sorter::builder`].
#[must_use]
pub struct SorterBuilder<K, V> {
    budget: Option<Budget>,
    scratch: Vec<PathBuf>,
    codec: Option<Codec>,
    fold: Option<Fold<V>>,
    partitions: u32,
    partitioner: Option<Arc<dyn Partitioner>>,
    threads: Option<usize>,
    cancel: Cancel,
    on_progress: Option<Callback>,
    key: PhantomData<K>,
}

impl<K: Key, V: Value> SorterBuilder<K, V> {
    pub(super) fn new() -> Self {
        Self {
            budget: None,
            scratch: Vec::new(),
            codec: None,
            fold: None,
            partitions: 1,
            partitioner: None,
            threads: None,
            cancel: Cancel::new(),
            on_progress: None,
            key: PhantomData,
        }
    }

    /// Draws on `budget`, and not on a [default](Budget::default) one of its own.
    pub fn budget(self, budget: &Budget) -> Self {
        Self { budget: Some(budget.clone()), ..self }
    }

    /// Puts scratch files in a private folder under `folder`, and not under `TMPDIR`. If this is
    /// called again, the folders take turns.
    pub fn scratch(mut self, folder: impl Into<PathBuf>) -> Self {
        self.scratch.push(folder.into());
        self
    }

    /// Compresses scratch files with a fast codec.
    pub fn compress_scratch(self) -> Self {
        Self { codec: Some(Codec::Lz4), ..self }
    }

    /// Makes one record of those with equal keys. `fold` takes a value and the next in order, each
    /// of which may stand for several already, so it must be associative.
    pub fn combine(self, fold: impl Fn(&mut V, V) + Send + Sync + 'static) -> Self {
        Self { fold: Some(Arc::new(fold)), ..self }
    }

    /// Shares the keys among `count` partitions by their hash, for [`Sorter::finish_partitions`].
    ///
    /// # Panics
    /// If `count` is 0, or above 2<sup>24</sup>.
    pub fn partitions(self, count: u32) -> Self {
        assert!((1..=MAX_PARTITIONS).contains(&count), "a sorter cannot have {count} partitions");
        Self { partitions: count, ..self }
    }

    /// Chooses each key's partition, given the number of partitions, in place of the hash.
    pub fn partition_by(self, partition: impl Fn(&K, u32) -> u32 + Send + Sync + 'static) -> Self {
        Self { partitioner: Some(Arc::new(OnKeys::new(partition))), ..self }
    }

    /// Limits the threads of [`Sorted::write_to`](super::Sorted::write_to), which would otherwise
    /// use every core.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
    }

    /// Stops the work when `cancel` is raised.
    pub fn cancel_on(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Calls `callback` after each batch of records and each spill, on the thread that did the work.
    pub fn on_progress(self, callback: impl FnMut(&SortProgress) + Send + 'static) -> Self {
        Self { on_progress: Some(Box::new(callback)), ..self }
    }

    /// The sorter. It takes no memory until the first push.
    pub fn build(self) -> Sorter<K, V> {
        overhand_job::allocator::limit_arenas();
        let Self { fold, codec, partitions, .. } = self;
        let budget = self.budget.unwrap_or_default();
        let types = RecordTypes { key: K::WRITABLE, value: V::writable() };
        let plain = Shuffle::new(types, Scratch::new(Disk::default(), self.scratch));
        let meter = Arc::new(Meter::new(self.on_progress));
        let observer = meter.clone();
        let shuffle = Shuffle {
            partitions,
            codec,
            partitioner: self.partitioner.unwrap_or(plain.partitioner),
            combiner: fold.clone().map(|fold| Arc::new(Combine(fold)) as _),
            cancel: self.cancel.0,
            observer: Some(Arc::new(move |event| observer.observe(event))),
            ..plain
        };
        Sorter::with(Setup { shuffle, budget, fold, threads: self.threads, meter })
    }
}

opaque_debug!(SorterBuilder<K, V>);
