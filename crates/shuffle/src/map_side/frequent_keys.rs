//! The commonest keys of a sorted buffer, from evenly spaced samples of it.
//!
//! Equal keys are neighbours, so a key's count is known to within one step between samples,
//! however many records there are.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::Shuffle;

const FEWEST_SAMPLES: usize = 256;
const MOST_SAMPLES: usize = 1024;
const MOST_KEYS: usize = 32;

/// A key that is common in one buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrequentKey {
    pub key: KeptKey,
    pub partition: u32,
    /// An estimate of how many records have the key.
    pub records: u64,
}

/// A key, or the two ends of a long one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum KeptKey {
    Whole(Vec<u8>),
    /// `digest` tells the key from others with the same ends.
    Ends {
        start: Vec<u8>,
        end: Vec<u8>,
        digest: u32,
    },
}

impl KeptKey {
    const START_LEN: usize = 384;
    const END_LEN: usize = 128;

    pub fn new(key: &[u8]) -> Self {
        if key.len() <= Self::START_LEN + Self::END_LEN {
            return Self::Whole(key.to_vec());
        }
        let (start, end) = (&key[..Self::START_LEN], &key[key.len() - Self::END_LEN..]);
        Self::Ends { start: start.to_vec(), end: end.to_vec(), digest: crc32fast::hash(key) }
    }
}

/// The places of the samples in a buffer of so many records, rising.
pub(crate) fn sample_positions(records: usize) -> impl Iterator<Item = usize> {
    let samples = (records / 64).clamp(FEWEST_SAMPLES, MOST_SAMPLES).min(records);
    (0..samples).map(move |step| (2 * step + 1) * records / (2 * samples))
}

/// `sampled` has the partition and the key of each sample, and equal ones are neighbours.
pub(crate) fn frequent_keys<K: AsRef<[u8]> + PartialEq>(
    records: usize,
    sampled: &[(u32, K)],
) -> Vec<FrequentKey> {
    // Some key lies under every sample, so one hit means nothing unless the buffer is tiny.
    let least_hits = if sampled.len() <= MOST_KEYS { 1 } else { 2 };
    let mut repeats: Vec<_> =
        sampled.chunk_by(PartialEq::eq).filter(|hits| hits.len() >= least_hits).collect();
    repeats.sort_by_key(|hits| Reverse(hits.len()));
    let describe = |hits: &[(u32, K)]| FrequentKey {
        key: KeptKey::new(hits[0].1.as_ref()),
        partition: hits[0].0,
        records: (hits.len() * records / sampled.len()) as u64,
    };
    repeats.into_iter().take(MOST_KEYS).map(describe).collect()
}

/// The commonest values of the fields that choose a reducer, if only part of a key does.
pub(crate) fn frequent_groups(
    shuffle: &Shuffle,
    records: usize,
    sampled: &[(u32, &[u8])],
) -> Vec<FrequentKey> {
    let fields = |&(partition, key): &(u32, &[u8])| {
        let of_group = || shuffle.grouping.as_ref()?.shared_fields(key);
        Some((partition, shuffle.partitioner.deciding_fields(key).or_else(of_group)?))
    };
    let mut groups = sampled.iter().map(fields).collect::<Option<Vec<_>>>().unwrap_or_default();
    // The keys need not be sorted by these fields.
    groups.sort_unstable();
    frequent_keys(records, &groups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_within_one_step_and_no_common_key_is_missed() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let records = rng.usize(1..20_000);
            let mut keys: Vec<_> =
                (0..records).map(|_| (1000 / rng.u32(1..1000)).to_be_bytes()).collect();
            keys.sort();
            let sampled: Vec<_> = sample_positions(records).map(|at| (0, keys[at])).collect();
            let found = frequent_keys(records, &sampled);
            assert!(sampled.len() <= MOST_SAMPLES);
            let step = records.div_ceil(sampled.len());
            for same in keys.chunk_by(PartialEq::eq) {
                match found.iter().find(|it| it.key == KeptKey::new(&same[0])) {
                    Some(key) => assert!(same.len().abs_diff(key.records as usize) <= step),
                    None => assert!(same.len() <= records / 20, "seed {seed}"),
                }
            }
        }
    }
}
