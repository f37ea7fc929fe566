//! Measures the processor time of the sections that only one thread can be in. Their share of a
//! job's time limits what more cores can gain.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug)]
pub enum Section {
    /// Deciding which task starts next.
    Scheduling,
    /// Choosing the next range of keys in a merge.
    Cutting,
    /// Handing a range's output to the part's writer, which may write it at once.
    Ordering,
    /// A job's only reducer, if its keys cannot be cut into ranges.
    LoneReducer,
    /// Writing a [`Place`](crate::Place) under the kernel's lock on its file.
    FileLock,
}

static NANOS: [AtomicU64; Section::FileLock as usize + 1] = [const { AtomicU64::new(0) }; _];

impl Section {
    /// Counts this thread's processor time until the result is dropped. It costs two system calls.
    pub fn enter(self) -> Timer {
        Timer { section: self, started: thread_time() }
    }

    /// What the whole process has spent in the section.
    pub fn total(self) -> Duration {
        Duration::from_nanos(NANOS[self as usize].load(Relaxed))
    }
}

#[must_use = "the section ends when the timer is dropped"]
pub struct Timer {
    section: Section,
    started: Duration,
}

impl Drop for Timer {
    fn drop(&mut self) {
        let spent = thread_time().saturating_sub(self.started);
        NANOS[self.section as usize].fetch_add(spent.as_nanos() as u64, Relaxed);
    }
}

/// The processor time that this thread has used.
pub fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
