//! The commonest keys of a sorted buffer, from evenly spaced samples of it.
//!
//! Equal keys are neighbours, so a key's count is known to within one step between samples,
//! however many records there are.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

const FEWEST_SAMPLES: usize = 256;
const MOST_SAMPLES: usize = 1024;
const MOST_KEYS: usize = 32;

/// A key that is common in one buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrequentKey {
    /// The first [`Self::KEPT_LEN`] bytes of the key, at most.
    pub start: Vec<u8>,
    /// For a longer key: a checksum, which tells it from others with the same start.
    pub digest: Option<u32>,
    pub partition: u32,
    /// An estimate of how many records have the key.
    pub records: u64,
}

impl FrequentKey {
    pub const KEPT_LEN: usize = 120;
}

/// `key_at` gives the partition and the key of a record, and is asked for rising positions.
pub(crate) fn frequent_keys<'a>(
    records: usize,
    mut key_at: impl FnMut(usize) -> (u32, &'a [u8]),
) -> Vec<FrequentKey> {
    let samples = (records / 64).clamp(FEWEST_SAMPLES, MOST_SAMPLES).min(records);
    let sampled: Vec<_> =
        (0..samples).map(|step| key_at((2 * step + 1) * records / (2 * samples))).collect();
    // Some key lies under every sample, so one hit means nothing unless the buffer is tiny.
    let least_hits = if samples <= MOST_KEYS { 1 } else { 2 };
    let mut repeats: Vec<_> =
        sampled.chunk_by(PartialEq::eq).filter(|hits| hits.len() >= least_hits).collect();
    repeats.sort_by_key(|hits| Reverse(hits.len()));
    let describe = |hits: &[(u32, &[u8])]| {
        let (partition, key) = hits[0];
        FrequentKey {
            start: key[..key.len().min(FrequentKey::KEPT_LEN)].to_vec(),
            digest: (key.len() > FrequentKey::KEPT_LEN).then(|| crc32fast::hash(key)),
            partition,
            records: (hits.len() * records / samples) as u64,
        }
    };
    repeats.into_iter().take(MOST_KEYS).map(describe).collect()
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
            let mut looks = 0;
            let found = frequent_keys(records, |at| {
                looks += 1;
                (0, &keys[at])
            });
            assert!(looks <= MOST_SAMPLES);
            let step = records.div_ceil(looks);
            for same in keys.chunk_by(PartialEq::eq) {
                match found.iter().find(|key| key.start == same[0]) {
                    Some(key) => assert!(same.len().abs_diff(key.records as usize) <= step),
                    None => assert!(same.len() <= records / 20, "seed {seed}"),
                }
            }
        }
    }
}
