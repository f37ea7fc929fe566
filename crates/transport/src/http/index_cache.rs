//! A cache of the map outputs' indexes that the server has read. The oldest is evicted first.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::Mutex;

use overhand_formats::index::{ENTRY_LEN, IndexEntry};

use crate::Attempt;

/// The bytes that a cached index takes beyond its entries.
const OVERHEAD: usize = 96;

pub struct IndexCache {
    capacity: usize,
    cached: Mutex<Cached>,
}

#[derive(Default)]
struct Cached {
    indexes: HashMap<Attempt, Vec<IndexEntry>>,
    arrivals: VecDeque<Attempt>,
    bytes: usize,
}

impl IndexCache {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, cached: Mutex::default() }
    }

    /// Gives `None` if the index has no such partition.
    pub fn entry(
        &self,
        attempt: Attempt,
        partition: u32,
        load: impl FnOnce() -> io::Result<Vec<IndexEntry>>,
    ) -> io::Result<Option<IndexEntry>> {
        if let Some(index) = self.cached.lock().unwrap().indexes.get(&attempt) {
            return Ok(index.get(partition as usize).copied());
        }
        let index = load()?;
        let entry = index.get(partition as usize).copied();

        let cached = &mut *self.cached.lock().unwrap();
        if !cached.indexes.contains_key(&attempt) {
            cached.bytes += cost(&index);
            cached.indexes.insert(attempt, index);
            cached.arrivals.push_back(attempt);
        }
        while cached.bytes > self.capacity
            && let Some(oldest) = cached.arrivals.pop_front()
        {
            cached.bytes -= cached.indexes.remove(&oldest).map_or(0, |index| cost(&index));
        }
        Ok(entry)
    }
}

fn cost(index: &[IndexEntry]) -> usize {
    OVERHEAD + index.len() * ENTRY_LEN
}
