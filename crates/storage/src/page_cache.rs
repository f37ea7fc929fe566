//! Advice to the kernel about files that are read once, in a job whose data outgrows the page cache.
//!
//! Left alone, the kernel keeps what has just been read, which nobody needs again, in place of the
//! spills that reducers will need. A refusal of advice costs only speed, and is ignored.

use std::fs::File;
use std::num::NonZeroU64;
use std::ops::Range;

use rustix::fs::{Advice, fadvise};

/// Advice is given a huge page at a time, since the kernel drops only whole pages.
const STEP: u64 = 2 << 20;

/// Follows a reader: fetches what is just ahead of it, and drops what is behind.
pub(crate) struct ReadOnce {
    /// Where the cached stretch starts and ends.
    dropped: u64,
    fetched: u64,
    /// Where the reader began.
    start: u64,
}

impl ReadOnce {
    pub fn new(offset: u64) -> Self {
        Self { dropped: offset.next_multiple_of(STEP), fetched: offset, start: offset }
    }

    pub fn reached(&mut self, file: &File, offset: u64) {
        // A reader that only looks at a header or an index is not worth fetching for.
        let ahead = offset.saturating_sub(self.start).min(STEP);
        if ahead >= STEP / 32 && offset + ahead > self.fetched {
            let (from, until) = (self.fetched.max(offset), offset + 2 * ahead);
            let _ = fadvise(file, from, NonZeroU64::new(until - from), Advice::WillNeed);
            self.fetched = until;
        }
        let behind = offset / STEP * STEP;
        if let Some(len) = NonZeroU64::new(behind.saturating_sub(self.dropped)) {
            let _ = fadvise(file, self.dropped, Some(len), Advice::DontNeed);
            self.dropped = behind;
        }
    }
}

/// Follows the writer of an output: sends what it has written to the disk, and drops it once there.
#[derive(Default)]
pub(crate) struct WriteBehind {
    written: u64,
    advised: u64,
}

impl WriteBehind {
    const STEP: u64 = 32 << 20;
    /// Places that have been handed out are left alone while they may still be filled.
    const MARGIN: u64 = 64 << 20;
    /// How much the disk may have left to write before pages are passed over for good.
    const LAG: u64 = 256 << 20;

    /// Returns the stretch that it is now time to [`release`].
    pub fn advance(&mut self, len: usize) -> Option<Range<u64>> {
        self.written += len as u64;
        let until = self.written.saturating_sub(Self::MARGIN);
        let is_due = until >= self.advised + Self::STEP;
        is_due.then(|| std::mem::replace(&mut self.advised, until).saturating_sub(Self::LAG)..until)
    }
}

/// Starts the writing of dirty pages, and drops clean ones.
pub(crate) fn release(file: &File, range: Range<u64>) {
    let _ = fadvise(file, range.start, NonZeroU64::new(range.end - range.start), Advice::DontNeed);
}
