//! Adds up the frequent keys of many sorted buffers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use overhand_shuffle::{FrequentKey, KeptKey};

/// With this many keys, the lighter half is forgotten.
const MOST_KEYS: usize = 512;
const SHOWN: usize = 10;
/// Samples are at most 1/256 of a buffer apart, so a smaller share than this may be chance.
const LEAST_SHARE: f64 = 0.008;

/// A key and its partition.
type Identity = (KeptKey, u32);

#[derive(Clone, Default)]
pub struct KeyTally {
    keys: BTreeMap<Identity, u64>,
    records: u64,
}

impl KeyTally {
    pub fn add_buffer(&mut self, records: u64, keys: &[FrequentKey]) {
        let entry = |it: &FrequentKey| ((it.key.clone(), it.partition), it.records);
        self.add(records, keys.iter().map(entry));
    }

    pub fn absorb(&mut self, other: Self) {
        self.add(other.records, other.keys);
    }

    fn add(&mut self, records: u64, keys: impl IntoIterator<Item = (Identity, u64)>) {
        self.records += records;
        for (key, records) in keys {
            *self.keys.entry(key).or_default() += records;
        }
        if self.keys.len() >= MOST_KEYS {
            let mut weights: Vec<_> = self.keys.values().copied().collect();
            let median = *weights.select_nth_unstable(self.keys.len() / 2).1;
            self.keys.retain(|_, &mut records| records > median);
        }
    }

    /// The commonest keys, each with its share of all records.
    pub fn hottest(&self) -> impl Iterator<Item = (FrequentKey, f64)> {
        let mut keys: Vec<_> = self.keys.iter().filter(|&(_, &records)| records > 1).collect();
        keys.sort_by_key(|&(_, &records)| Reverse(records));
        let with_share = |(key, &records): (&Identity, &u64)| {
            let (key, partition) = key.clone();
            (FrequentKey { key, partition, records }, records as f64 / self.records as f64)
        };
        keys.into_iter().take(SHOWN).map(with_share).filter(|&(_, share)| share >= LEAST_SHARE)
    }
}
