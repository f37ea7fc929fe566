//! An allowance of memory that several buffers draw on.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A number of bytes to share. Clones draw on the same bytes.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    total: usize,
    free: AtomicUsize,
}

/// Bytes taken from a [`Budget`], and given back on drop.
#[derive(Debug)]
pub struct Reservation {
    budget: Budget,
    len: usize,
}

impl Budget {
    pub fn new(total: usize) -> Self {
        Self(Arc::new(Account { total, free: AtomicUsize::new(total) }))
    }

    pub fn total(&self) -> usize {
        self.0.total
    }

    pub fn free(&self) -> usize {
        self.0.free.load(Relaxed)
    }

    /// Takes `len` bytes, if that many are free. A refusal means: spill, or make do with less.
    pub fn try_reserve(&self, len: usize) -> Option<Reservation> {
        self.0.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(len)).ok()?;
        Some(Reservation { budget: self.clone(), len })
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.len
    }

    /// Gives back all but `len` bytes.
    pub fn shrink_to(&mut self, len: usize) {
        let excess = self.len.saturating_sub(len);
        self.budget.0.free.fetch_add(excess, Relaxed);
        self.len -= excess;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
