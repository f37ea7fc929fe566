//! The collector: records go into the ring, and come out as sorted runs.

use std::thread::JoinHandle;

use crate::map_side::ring::{Frozen, Incoming, PrefixLayout};
use crate::map_side::spill::{Buffer, Spiller};
use crate::{Count, Error, MAX_PARTITIONS, Result, Ring, Run, Shuffle, Sink, SpillOptions, quote};

/// Partitions and sorts what one map emits. After an error, a collector can only be dropped.
pub struct Collector {
    shuffle: Shuffle,
    ring: Ring,
    layout: PrefixLayout,
    sort_key: Vec<u8>,
    spilling: Spilling,
    records: u64,
    bytes: u64,
}

/// The spiller goes to the spill thread with the frozen records, and both come back. So there is
/// no state that the two threads share.
enum Spilling {
    Idle(Box<Spiller>),
    Running(SpillThread),
    Failed,
}

struct SpillThread(Option<JoinHandle<(Result<Box<Spiller>>, Frozen)>>);

impl Collector {
    /// `ring` must be new, or one that [`Self::finish`] gave back.
    pub fn new(shuffle: Shuffle, mut ring: Ring, options: SpillOptions) -> Self {
        assert!((1..=MAX_PARTITIONS).contains(&shuffle.partitions));
        ring.restart();
        Self {
            ring,
            layout: PrefixLayout::new(shuffle.partitions),
            sort_key: Vec::new(),
            spilling: Spilling::Idle(Box::new(Spiller::new(shuffle.clone(), options))),
            shuffle,
            records: 0,
            bytes: 0,
        }
    }

    /// Sorts what is left. Returns the runs in the order of their records, and the empty ring.
    pub fn finish(mut self) -> Result<(Vec<Run>, Ring)> {
        let spiller = self.empty_ring(Buffer::Last)?;
        self.shuffle.tally.add(Count::CollectedRecords, self.records);
        self.shuffle.tally.add(Count::CollectedBytes, self.bytes);
        Ok((spiller.into_runs(), self.ring))
    }

    /// Adds a record whose partition the caller has chosen, and whose length it has checked.
    #[inline]
    pub fn emit_to(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        assert!(partition < self.shuffle.partitions);
        self.add(partition, key, value)
    }

    #[inline(always)]
    fn add(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        // A record takes as much of the ring as it does in Hadoop, so the same sizing advice holds.
        let len = self.shuffle.types.serialized_len(key.len(), value.len());
        let pushed = if self.shuffle.order.is_derived() {
            self.push_derived(partition, key, value)?
        } else {
            let prefix = self.layout.prefix(partition, key);
            self.push(Incoming { prefix, key, value, tail: &[], len })?
        };
        if !pushed {
            self.spill_alone(partition, key, value)?;
        }
        self.records += 1;
        self.bytes += len as u64;
        Ok(())
    }

    #[inline]
    fn partition(&self, key: &[u8], value: &[u8]) -> Result<u32> {
        let partitions = self.shuffle.partitions;
        if partitions == 1 {
            return Ok(0);
        }
        match self.shuffle.partitioner.partition(key, value, partitions)? {
            partition if partition < partitions => Ok(partition),
            partition => Err(Error::invalid(format!(
                "the partitioner put the key {} in partition {partition}, but there are only \
                 {partitions}",
                quote(key)
            ))),
        }
    }

    /// Adds a record to the ring. Returns false if the record is too large for the ring.
    #[inline(always)]
    fn push(&mut self, record: Incoming) -> Result<bool> {
        if self.ring.wants_spill() {
            self.start_spill()?;
        }
        if self.ring.try_push(record) { Ok(true) } else { self.make_room_and_push(record) }
    }

    /// The ring holds the sort key, which ends with the key, and the key's length after the value.
    fn push_derived(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<bool> {
        let mut buffer = std::mem::take(&mut self.sort_key);
        let sort_key = self.shuffle.order.sort_key(key, &mut buffer);
        let tail = &(key.len() as u32).to_ne_bytes();
        let prefix = self.layout.prefix(partition, sort_key);
        let len = sort_key.len() + value.len() + tail.len();
        let pushed = self.push(Incoming { prefix, key: sort_key, value, tail, len });
        self.sort_key = buffer;
        pushed
    }

    /// Hands the ring's records to another thread, unless the last spill is still running.
    #[inline(never)]
    fn start_spill(&mut self) -> Result<()> {
        if matches!(&self.spilling, Spilling::Running(thread) if !thread.is_finished()) {
            return Ok(());
        }
        let mut spiller = self.take_spiller()?;
        let mut frozen = self.freeze();
        let thread = std::thread::Builder::new()
            .name("spill".into())
            .spawn(move || (spiller.spill(&mut frozen, Buffer::Full).map(|()| spiller), frozen))
            .map_err(|cause| Error::resource("start a thread to spill", cause))?;
        self.spilling = Spilling::Running(SpillThread(Some(thread)));
        Ok(())
    }

    /// Back-pressure: waits for the running spill, and if that is not enough, spills the rest.
    #[cold]
    fn make_room_and_push(&mut self, record: Incoming) -> Result<bool> {
        if let Spilling::Running(thread) = &self.spilling {
            self.shuffle.tally.add(Count::CollectorWaits, u64::from(!thread.is_finished()));
            self.spilling = Spilling::Idle(self.take_spiller()?);
            if self.ring.try_push(record) {
                return Ok(true);
            }
        }
        self.shuffle.tally.add(Count::CollectorWaits, u64::from(!self.ring.is_empty()));
        self.spilling = Spilling::Idle(self.empty_ring(Buffer::Full)?);
        self.ring.restart();
        Ok(self.ring.try_push(record))
    }

    #[cold]
    fn spill_alone(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        let mut spiller = self.take_spiller()?;
        spiller.spill_oversized(partition, key, value)?;
        self.spilling = Spilling::Idle(spiller);
        Ok(())
    }

    /// Spills all that the ring holds, on this thread.
    fn empty_ring(&mut self, buffer: Buffer) -> Result<Box<Spiller>> {
        let mut spiller = self.take_spiller()?;
        if !self.ring.is_empty() {
            let mut frozen = self.freeze();
            spiller.spill(&mut frozen, buffer)?;
            self.ring.reclaim(frozen);
        }
        Ok(spiller)
    }

    /// Waits for the spill thread, if there is one, and takes its space back.
    fn take_spiller(&mut self) -> Result<Box<Spiller>> {
        match std::mem::replace(&mut self.spilling, Spilling::Failed) {
            Spilling::Idle(spiller) => Ok(spiller),
            Spilling::Running(thread) => {
                let (spiller, frozen) = thread.join();
                self.ring.reclaim(frozen);
                spiller
            }
            Spilling::Failed => Err(Error::failed("an earlier spill failed")),
        }
    }

    fn freeze(&mut self) -> Frozen {
        self.ring.freeze((self.bytes / self.records) as usize)
    }
}

impl Sink for Collector {
    #[inline]
    fn emit(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if key.len() + value.len() > self.shuffle.record_limit {
            return Err(too_long(key, value, self.shuffle.record_limit));
        }
        let partition = self.partition(key, value)?;
        self.add(partition, key, value)
    }
}

#[cold]
fn too_long(key: &[u8], value: &[u8], limit: usize) -> Error {
    Error::invalid(format!(
        "the record with the key {} has {} bytes, and the limit is {limit} (overhand.record.max)",
        quote(key),
        key.len() + value.len()
    ))
}

impl SpillThread {
    fn is_finished(&self) -> bool {
        self.0.as_ref().is_none_or(JoinHandle::is_finished)
    }

    fn join(mut self) -> (Result<Box<Spiller>>, Frozen) {
        let thread = self.0.take().expect("only `join` and `drop` take the thread");
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// A dropped collector leaves no thread that still writes files.
impl Drop for SpillThread {
    fn drop(&mut self) {
        drop(self.0.take().map(JoinHandle::join));
    }
}
