//! The shuffle on its own: push records, and read them back in order.

mod budget;
mod builder;
mod collector;
mod progress;
mod sorted;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

pub use budget::Budget;
pub use builder::SorterBuilder;
use collector::TypedCollector;
use overhand_job::allocator;
use overhand_shuffle::{Run, Shuffle};
use progress::Meter;
pub use progress::SortProgress;
pub use sorted::Sorted;

use crate::encoder::Fold;
use crate::{AsKey, AsValue, Error, Key, Value};

/// Sorts more records than fit in memory.
///
/// ```
/// let mut sorter = overhand::Sorter::new();
/// sorter.push("pear", 3)?;
/// sorter.push("apple", 5)?;
/// sorter.push("pear", 1)?;
///
/// let records = sorter.finish()?.collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(records, [("apple".into(), 5), ("pear".into(), 3), ("pear".into(), 1)]);
/// # Ok::<(), overhand::Error>(())
/// ```
///
/// The sort is stable. What does not fit in the [`Budget`] goes to scratch files, which are removed
/// when the sorter, or the last thing that it gave, is dropped.
pub struct Sorter<K, V> {
    setup: Arc<Setup<V>>,
    /// The collector behind [`Self::push`]. The mutex only makes the sorter `Sync`, and is never locked.
    own: Mutex<TypedCollector<K, V>>,
    feeders: AtomicU32,
    /// The runs of the feeders that have been dropped, or the first of their failures.
    fed: Mutex<overhand_shuffle::Result<Vec<Run>>>,
}

/// What all parts of one sorter share.
struct Setup<V> {
    shuffle: Shuffle,
    budget: Budget,
    fold: Option<Fold<V>>,
    threads: Option<usize>,
    meter: Arc<Meter>,
}

impl<K: Key, V: Value> Sorter<K, V> {
    /// A sorter with every option at its default.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// The way to choose a budget, a scratch folder, a combiner and so on.
    pub fn builder() -> SorterBuilder<K, V> {
        SorterBuilder::new()
    }

    fn with(setup: Setup<V>) -> Self {
        let setup = Arc::new(setup);
        let own = Mutex::new(TypedCollector::new(setup.clone(), 0));
        Self { setup, own, feeders: AtomicU32::new(1), fed: Mutex::new(Ok(Vec::new())) }
    }

    /// Adds a record. After an error, every later call fails too.
    #[inline]
    pub fn push(&mut self, key: impl AsKey<K>, value: impl AsValue<V>) -> Result<(), Error> {
        let own = self.own.get_mut().unwrap_or_else(PoisonError::into_inner);
        own.push(key, value).map_err(Error::new)
    }

    /// Adds each record of an iterator, as [`Self::push`] does.
    pub fn extend(
        &mut self,
        records: impl IntoIterator<Item = (impl AsKey<K>, impl AsValue<V>)>,
    ) -> Result<(), Error> {
        records.into_iter().try_for_each(|(key, value)| self.push(key, value))
    }

    /// Lets one more thread push records. It shares no lock with the others.
    ///
    /// The values of a key come out by feeder, in the order in which the feeders were made, after
    /// those given to [`Self::push`].
    ///
    /// ```
    /// let sorter = overhand::Sorter::new();
    /// std::thread::scope(|scope| {
    ///     for start in [0, 1] {
    ///         let mut feeder = sorter.feeder();
    ///         scope.spawn(move || (start..1000).step_by(2).try_for_each(|n| feeder.push(n, ())));
    ///     }
    /// });
    /// assert!(sorter.finish()?.map(|record| record.unwrap().0).eq(0..1000));
    /// # Ok::<(), overhand::Error>(())
    /// ```
    pub fn feeder(&self) -> Feeder<'_, K, V> {
        let collector = TypedCollector::new(self.setup.clone(), self.feeders.fetch_add(1, Relaxed));
        Feeder { sorter: self, collector }
    }

    /// Moves what finished feeders hold in memory to disk, before the caller reads a long record.
    #[doc(hidden)]
    pub fn make_room_for_long_record(&self) -> Result<(), Error> {
        let fed = self.fed.lock().unwrap_or_else(PoisonError::into_inner);
        make_room(&self.setup.shuffle, fed.as_deref().unwrap_or_default()).map_err(Error::new)
    }

    /// All the records, in order. Fails if any push failed, on any thread.
    pub fn finish(self) -> Result<Sorted<K, V>, Error> {
        let (setup, runs) = (self.setup.clone(), self.into_runs().map_err(Error::new)?);
        let partitions = 0..setup.shuffle.partitions;
        Ok(Sorted::new(setup, runs, partitions))
    }

    /// The records of each of the [partitions](SorterBuilder::partitions), in order. They can be
    /// read one after another, or on several threads.
    pub fn finish_partitions(self) -> Result<Vec<Sorted<K, V>>, Error> {
        let (setup, runs) = (self.setup.clone(), self.into_runs().map_err(Error::new)?);
        let sorted = |number| Sorted::new(setup.clone(), runs.clone(), number..number + 1);
        Ok((0..setup.shuffle.partitions).map(sorted).collect())
    }

    fn into_runs(self) -> overhand_shuffle::Result<Arc<[Run]>> {
        self.setup.shuffle.cancel.check()?;
        let mut runs = self.fed.into_inner().unwrap_or_else(PoisonError::into_inner)?;
        runs.extend(self.own.into_inner().unwrap_or_else(PoisonError::into_inner).finish()?);
        if runs.iter().any(|run| run.facts().longest_record > self.setup.budget.long_record()) {
            make_room(&self.setup.shuffle, &runs)?;
        }
        Ok(runs.into())
    }
}

/// Moves `runs` to disk, so that long records can have the memory that they held.
fn make_room(shuffle: &Shuffle, runs: &[Run]) -> overhand_shuffle::Result<()> {
    allocator::return_large_blocks();
    runs.iter().try_for_each(|run| run.move_to_disk(&shuffle.scratch))?;
    allocator::return_free_pages_and_code();
    Ok(())
}

impl<K: Key, V: Value> Default for Sorter<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

/// Pushes records into a [`Sorter`] from one thread. Dropping it hands them over.
pub struct Feeder<'a, K: Key, V: Value> {
    sorter: &'a Sorter<K, V>,
    collector: TypedCollector<K, V>,
}

impl<K: Key, V: Value> Feeder<'_, K, V> {
    /// Adds a record. After an error, every later call fails, and so does [`Sorter::finish`].
    #[inline]
    pub fn push(&mut self, key: impl AsKey<K>, value: impl AsValue<V>) -> Result<(), Error> {
        self.collector.push(key, value).map_err(Error::new)
    }
}

impl<K: Key, V: Value> Drop for Feeder<'_, K, V> {
    fn drop(&mut self) {
        let runs = match std::thread::panicking() {
            true => Err(overhand_shuffle::Error::from_panic(Box::new("a thread with a feeder"))),
            false => self.collector.finish(),
        };
        let mut fed = self.sorter.fed.lock().unwrap_or_else(PoisonError::into_inner);
        match (&mut *fed, runs) {
            (Ok(all), Ok(runs)) => all.extend(runs),
            (Ok(_), failure) => *fed = failure,
            (Err(_), _) => {}
        }
    }
}

opaque_debug!(Sorter<K, V>);
opaque_debug!(Feeder<'_, K: Key, V: Value>);
