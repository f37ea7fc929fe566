//! Many small requests at once, so that their delays overlap.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::Result;

/// How many requests to a remote store are worth having under way.
pub const REQUESTS: usize = 32;

/// Calls `work` with each item, on up to `width` threads, and returns the results in order. After
/// an error no more calls begin.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    width: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if width.min(items.len()) <= 1 {
        return items.iter().map(work).collect();
    }
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take_turns = || {
        loop {
            let number = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(number) else { return };
            let result = work(item).inspect_err(|_| next.store(items.len(), Relaxed));
            results.lock().expect("a push does not panic").push((number, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..width.min(items.len()) {
            // If the system refuses a thread, the others take its share.
            let _ = thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, take_turns);
        }
        take_turns();
    });
    let mut results = results.into_inner().expect("a push does not panic");
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
