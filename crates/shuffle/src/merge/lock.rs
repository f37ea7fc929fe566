//! Locking among the threads of one merge.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: a panic stops the merge anyway, and the other threads need not panic too.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
