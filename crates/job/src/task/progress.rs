//! How far an attempt has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use overhand_shuffle::{Count, Tally};

/// Bytes of a map's input, or of what a reducer merges. Any thread may read it at any time.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
    /// The bytes that earlier merges had read when the final merge began.
    merged_earlier: AtomicU64,
    tally: Arc<Tally>,
}

impl Progress {
    /// The bytes done, and the bytes in all. Both are 0 until a reducer's last merge begins.
    pub fn bytes(&self) -> (u64, u64) {
        let total = self.total.load(Relaxed);
        let merged =
            self.tally.get(Count::BytesMerged).saturating_sub(self.merged_earlier.load(Relaxed));
        ((self.done.load(Relaxed) + merged).min(total), total)
    }

    /// The spills, fetches and merges so far.
    pub fn tally(&self) -> &Arc<Tally> {
        &self.tally
    }

    /// Sets both numbers: when a map starts, or to follow an attempt in another process.
    pub fn set(&self, done: u64, total: u64) {
        self.done.store(done, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub(super) fn add(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    pub(super) fn follow_merge(&self, total: u64) {
        self.merged_earlier.store(self.tally.get(Count::BytesMerged), Relaxed);
        self.set(0, total);
    }
}
