//! Stopping work from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{ErrorKind, Result};

/// A flag that work looks at between blocks of records. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    parents: Arc<[Cancel]>,
}

impl Cancel {
    /// A flag that is cancelled along with this one, and can also be cancelled alone.
    pub fn child(&self) -> Self {
        Self { flag: Arc::default(), parents: [self.clone()].into() }
    }

    /// A flag that is cancelled along with either of these.
    pub fn or(&self, other: &Self) -> Self {
        Self { flag: Arc::default(), parents: [self.clone(), other.clone()].into() }
    }

    pub fn cancel(&self) {
        self.flag.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.flag.load(Relaxed) || self.parents.iter().any(Self::is_cancelled)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(ErrorKind::Cancelled.into()) } else { Ok(()) }
    }
}

/// Wraps a flag that a signal handler can set.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self { flag, parents: Arc::default() }
    }
}
