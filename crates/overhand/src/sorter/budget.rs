//! Memory that sorters share.
//!
//! Half of a budget keeps sorted runs off the disk, first come first served. The other half is for
//! work: each thread that pushes and each merge takes an even share of it. A run cannot be taken
//! back from a sorter that is idle, so the halves are kept apart, and a late sorter still has room.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use overhand_shuffle::{self as engine, Reservation};

/// A collector or a merge cannot work with less, so it gets this much even when the budget is spent.
const MIN_SHARE: usize = 64 << 10;
/// A shorter record never needs room made for it, since the bound on memory has that much to spare.
const MIN_LONG_RECORD: usize = 1 << 20;
/// A larger buffer sorts no faster, so it is worth having only to make fewer runs of huge inputs.
const AMPLE_SHARE: usize = 64 << 20;

/// An amount of memory for one [`Sorter`](crate::Sorter) or several, and for
/// [jobs](crate::Job::budget). Clones share it.
///
/// Sorters take what they need as they go, and give it back when they have been read or dropped.
/// They never wait for one another: with less memory, they write to disk sooner. Records that take
/// up to about half of the budget never touch the disk.
#[derive(Clone, Debug)]
pub struct Budget {
    pub(super) for_runs: engine::Budget,
    for_work: engine::Budget,
    shares: Arc<AtomicUsize>,
}

/// Some of the memory for work, until it is dropped.
pub(super) struct Share {
    reservation: Option<Reservation>,
    shares: Arc<AtomicUsize>,
}

impl Budget {
    /// A budget of so many bytes.
    pub fn new(bytes: usize) -> Self {
        let half = || engine::Budget::new(bytes / 2);
        Self { for_runs: half(), for_work: half(), shares: Arc::default() }
    }

    /// The bytes that no sorter or job holds at this moment.
    pub fn available(&self) -> usize {
        self.for_runs.free() + self.for_work.free()
    }

    /// Takes half of what is free, for one step of a job.
    pub(crate) fn reserve_half(&self) -> Vec<Reservation> {
        let half = |part: &engine::Budget| {
            // Another thread may take some between the look and the reservation.
            std::iter::repeat_with(|| part.try_reserve(part.free() / 2)).flatten().next()
        };
        [&self.for_runs, &self.for_work].into_iter().filter_map(half).collect()
    }

    pub(super) fn total(&self) -> usize {
        self.for_runs.total() + self.for_work.total()
    }

    /// The length above which the few copies that are made of a record would strain the budget.
    pub(super) fn long_record(&self) -> usize {
        MIN_LONG_RECORD.max(self.total() / 16)
    }

    /// Takes a fair share, but no more than `most` or than is free.
    pub(super) fn take_share(&self, most: usize) -> Share {
        self.shares.fetch_add(1, Relaxed);
        let mut share = Share { reservation: None, shares: self.shares.clone() };
        while share.reservation.is_none() {
            share.reservation = self.for_work.try_reserve(self.due(&share).min(most));
        }
        share
    }

    /// Whether `share` is so far from what it would get now that it should be made again.
    pub(super) fn is_stale(&self, share: &Share) -> bool {
        let due = self.due(share).max(MIN_SHARE);
        due >= 2 * share.bytes() || 3 * due <= 2 * share.bytes()
    }

    fn due(&self, share: &Share) -> usize {
        let (total, shares) = (self.for_work.total(), self.shares.load(Relaxed));
        // Leave one share over, for the next thread that needs one.
        let fair = (total / (shares + 1)).min(AMPLE_SHARE.max(total / 16));
        fair.min(self.for_work.free() + share.reservation.as_ref().map_or(0, Reservation::bytes))
    }
}

/// 256 MiB, or less where the machine, the cgroup or Slurm leaves no room for that.
impl Default for Budget {
    fn default() -> Self {
        Self::new(overhand_job::machine::memory().min(256 << 20) as usize)
    }
}

impl Share {
    pub fn bytes(&self) -> usize {
        self.reservation.as_ref().map_or(0, Reservation::bytes).max(MIN_SHARE)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.shares.fetch_sub(1, Relaxed);
    }
}
