//! Reading a sorter's records back.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use overhand_shuffle::{
    self as engine, Groups, MergeLimits, Place, RangeOutput, Run, Segment, merge, merge_in_ranges,
    merge_into_one, segments_of,
};

use super::Setup;
use super::budget::Share;
use crate::decoded::{Group, Reader, read_record};
use crate::{Error, Key, Value};

/// The records between two reports of progress.
const BATCH: u64 = 1 << 16;

/// The records of a [`Sorter`](crate::Sorter), in order.
///
/// As an iterator it gives owned keys and values. [`next_ref`](Self::next_ref) lends them with no
/// allocation, [`next_group`](Self::next_group) streams the values of each key, and
/// [`write_to`](Self::write_to) uses every core. After an error there are no more records.
pub struct Sorted<K, V> {
    merge: Merge<V>,
    groups: Reader<K, V>,
    record: (Option<K>, Option<V>),
}

struct Merge<V> {
    setup: Arc<Setup<V>>,
    state: State,
    /// The records or groups that have not been reported.
    batch: u64,
}

enum State {
    /// No memory is taken until the first read, so that thousands of partitions can wait.
    Unread(Arc<[Run]>, Range<u32>),
    Merging {
        groups: Groups<'static>,
        _share: Share,
    },
    Done,
}

impl<K: Key, V: Value> Sorted<K, V> {
    pub(super) fn new(setup: Arc<Setup<V>>, runs: Arc<[Run]>, partitions: Range<u32>) -> Self {
        let groups = Reader::new(setup.fold.clone());
        let merge = Merge { setup, state: State::Unread(runs, partitions), batch: 0 };
        Self { merge, groups, record: (None, None) }
    }

    /// The next record, which lasts until the next call.
    #[inline]
    pub fn next_ref(&mut self) -> Result<Option<(&K, &V)>, Error> {
        let found = self.advance()?;
        Ok(self.record.0.as_ref().zip(self.record.1.as_ref()).filter(|_| found))
    }

    /// The next key and its values.
    ///
    /// ```
    /// let mut sorter = overhand::Sorter::new();
    /// for word in ["to", "be", "or", "not", "to", "be"] {
    ///     sorter.push(word, ())?;
    /// }
    /// let mut sorted = sorter.finish()?;
    /// while let Some((word, copies)) = sorted.next_group()? {
    ///     println!("{word} {}", copies.count());
    /// }
    /// # Ok::<(), overhand::Error>(())
    /// ```
    pub fn next_group(&mut self) -> Result<Option<Group<'_, K, V>>, Error> {
        let groups = &mut self.groups;
        let found = self.merge.step(|stream| groups.advance(stream))?;
        Ok(self.merge.stream().filter(|_| found).and_then(|stream| groups.current(stream)))
    }

    /// Writes what `format` makes of each record to `out`, in order, and flushes it.
    ///
    /// Ranges of keys are merged and formatted on several threads, unless reading has begun. `out`
    /// gets large writes, so it needs no buffer.
    pub fn write_to(
        mut self,
        mut out: impl Write + Send,
        format: impl Fn(&K, &V, &mut Vec<u8>) + Sync,
    ) -> Result<(), Error> {
        let mut write = |bytes: &[u8]| out.write_all(bytes).map_err(cannot_write);
        if let Some(segments) = self.merge.take_segments().map_err(Error::new)? {
            let setup = &*self.merge.setup;
            let segments = setup.premerge_long_records(segments).map_err(Error::new)?;
            let format = |stream: &mut Groups, out: &mut RangeOutput| {
                format_records(setup, &format, stream, out)
            };
            setup
                .write_ranges(segments, format, |bytes| write(bytes).map(|()| None))
                .map_err(Error::new)?;
        }
        let mut bytes = Vec::new();
        while let Some((key, value)) = self.next_ref()? {
            format(key, value, &mut bytes);
            if bytes.len() >= 64 << 10 {
                write(&bytes).map_err(Error::new)?;
                bytes.clear();
            }
        }
        write(&bytes).and_then(|()| out.flush().map_err(cannot_write)).map_err(Error::new)
    }

    /// [`Self::write_to`] for `overhand sort`, which needs no decoded copy of a record. `format`
    /// gets the engine's records, not yet combined across runs. `place` writes bytes, or gives a
    /// place for them. Reading must not have begun.
    #[doc(hidden)]
    pub fn write_ranges(
        mut self,
        mut place: impl FnMut(&[u8]) -> std::io::Result<Option<Place>> + Send,
        format: impl Fn(&mut Groups, &mut RangeOutput) -> engine::Result<()> + Sync,
    ) -> Result<(), Error> {
        let segments = self.merge.take_segments().map_err(Error::new)?.expect("it is unread");
        let write = |bytes: &[u8]| place(bytes).map_err(cannot_write);
        self.merge.setup.write_ranges(segments, format, write).map_err(Error::new)
    }

    #[inline]
    fn advance(&mut self) -> Result<bool, Error> {
        let (groups, record) = (&mut self.groups, &mut self.record);
        self.merge.step(|stream| {
            groups.check()?;
            read_record(stream, groups.fold(), record)
        })
    }
}

impl<K: Key, V: Value> Iterator for Sorted<K, V> {
    type Item = Result<(K, V), Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let found = self.advance();
        let record = self.record.0.take().zip(self.record.1.take());
        found.map(|found| record.filter(|_| found)).transpose()
    }
}

impl<V> Merge<V> {
    /// Calls `advance`. At the end or after an error, memory and scratch files are let go.
    #[inline]
    fn step(
        &mut self,
        advance: impl FnOnce(&mut Groups<'static>) -> engine::Result<bool>,
    ) -> Result<bool, Error> {
        if matches!(self.state, State::Unread(..)) {
            self.open().map_err(Error::new)?;
        }
        let Some(stream) = self.stream() else { return Ok(false) };
        let found = advance(stream);
        match found {
            Ok(true) => self.batch += 1,
            _ => self.state = State::Done,
        }
        if self.batch == BATCH || matches!(self.state, State::Done) {
            let read = std::mem::take(&mut self.batch);
            self.setup.meter.update(|progress| progress.read += read);
        }
        found.map_err(Error::new)
    }

    #[inline]
    fn stream(&mut self) -> Option<&mut Groups<'static>> {
        match &mut self.state {
            State::Merging { groups, .. } => Some(groups),
            State::Unread(..) | State::Done => None,
        }
    }

    #[cold]
    fn open(&mut self) -> engine::Result<()> {
        if let Some(segments) = self.take_segments()? {
            let segments = self.setup.premerge_long_records(segments)?;
            let share = self.setup.budget.take_share(usize::MAX);
            let groups = merge(&self.setup.shuffle, segments, MergeLimits::within(share.bytes()))?;
            self.state = State::Merging { groups, _share: share };
        }
        Ok(())
    }

    /// The segments to merge, or `None` if reading has begun.
    fn take_segments(&mut self) -> engine::Result<Option<Vec<Segment>>> {
        let State::Unread(runs, partitions) = &self.state else { return Ok(None) };
        let (runs, partitions, shuffle) = (runs.clone(), partitions.clone(), &self.setup.shuffle);
        self.state = State::Done;
        shuffle.cancel.check()?;
        let mut segments = Vec::new();
        for partition in partitions {
            segments.extend(segments_of(shuffle, &*runs, partition)?);
        }
        Ok(Some(segments))
    }
}

impl<V> Setup<V> {
    /// Merges ranges of keys on several threads. `format` turns each into bytes for `write`.
    fn write_ranges(
        &self,
        segments: Vec<Segment>,
        format: impl Fn(&mut Groups, &mut RangeOutput) -> engine::Result<()> + Sync,
        write: impl FnMut(&[u8]) -> engine::Result<Option<Place>> + Send,
    ) -> engine::Result<()> {
        let share = self.budget.take_share(usize::MAX);
        let limits = MergeLimits::within(share.bytes());
        let threads = self.threads.unwrap_or_else(overhand_job::machine::threads);
        merge_in_ranges(&self.shuffle, segments, limits, threads, format, write)
    }

    /// A merge holds two records at least. If decoded copies would not fit beside them, the merge
    /// is done first, so that reading holds only one.
    fn premerge_long_records(&self, segments: Vec<Segment>) -> engine::Result<Vec<Segment>> {
        let longest = segments.iter().map(Segment::longest_record).max().unwrap_or(0);
        if longest <= self.budget.long_record().max(self.budget.total() / 4) {
            return Ok(segments);
        }
        let share = self.budget.take_share(usize::MAX);
        merge_into_one(&self.shuffle, segments, MergeLimits::within(share.bytes()))
    }
}

fn format_records<K: Key, V: Value>(
    Setup { fold, meter, .. }: &Setup<V>,
    format: &impl Fn(&K, &V, &mut Vec<u8>),
    stream: &mut Groups,
    out: &mut RangeOutput,
) -> engine::Result<()> {
    let (mut record, mut batch) = ((None, None), 0);
    while read_record(stream, fold.as_ref(), &mut record)?
        && let (Some(key), Some(value)) = &record
    {
        out.append(|bytes| format(key, value, bytes))?;
        batch += 1;
        if batch == BATCH {
            meter.update(|progress| progress.read += BATCH);
            batch = 0;
        }
    }
    meter.update(|progress| progress.read += batch);
    Ok(())
}

fn cannot_write(cause: std::io::Error) -> engine::Error {
    engine::Error::io("write", Path::new("the output"), cause)
}

opaque_debug!(Sorted<K, V>);
