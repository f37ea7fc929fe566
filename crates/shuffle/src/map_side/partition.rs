//! Which reducer gets a record.

use std::cell::RefCell;

use overhand_formats::Writable;

use crate::order::words::leading_word;
use crate::{Error, KeyOrder, Result};

/// The most partitions that fit beside a key prefix in a ring entry.
pub const MAX_PARTITIONS: u32 = 1 << 24;

pub trait Partitioner: Send + Sync {
    /// The record's partition, below `partitions`. Not called when there is only one partition.
    fn partition(&self, key: &[u8], value: &[u8], partitions: u32) -> Result<u32>;

    /// For a report: the fields of `key` that decide its partition, as text, if only some do.
    fn deciding_fields(&self, _key: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// Hadoop's default partitioner, for keys of this type.
pub struct HashPartitioner(pub Writable);

impl Partitioner for HashPartitioner {
    fn partition(&self, key: &[u8], _: &[u8], partitions: u32) -> Result<u32> {
        Ok((self.0.hash(key) & i32::MAX) as u32 % partitions)
    }
}

/// Makes the partitions ranges of keys: a key's partition is the number of cuts at or below it.
pub struct TotalOrder {
    order: KeyOrder,
    cuts: Vec<Vec<u8>>,
    /// The leading word of each cut, which settles most searches.
    words: Vec<u64>,
}

impl TotalOrder {
    /// `cuts` are keys, strictly increasing in `order`.
    pub fn new(order: KeyOrder, cuts: &[Vec<u8>]) -> Result<Self> {
        let mut buffer = Vec::new();
        let ranks: Vec<_> =
            cuts.iter().map(|cut| rank(&order, cut, &mut buffer).to_vec()).collect();
        if let Some(at) = ranks.windows(2).position(|pair| pair[0] >= pair[1]) {
            let (before, after) = (crate::quote(&cuts[at]), crate::quote(&cuts[at + 1]));
            return Err(Error::invalid(format!(
                "the split points are out of order: {before} comes before {after}"
            )));
        }
        Ok(Self { order, words: ranks.iter().map(|cut| leading_word(cut)).collect(), cuts: ranks })
    }

    /// Cuts that share `sample` evenly among `partitions`. With too few distinct keys there are
    /// fewer cuts, and the last partitions stay empty.
    pub fn choose_cuts(order: &KeyOrder, sample: Vec<Vec<u8>>, partitions: u32) -> Vec<Vec<u8>> {
        let mut buffer = Vec::new();
        let mut sample: Vec<_> =
            sample.into_iter().map(|key| (rank(order, &key, &mut buffer).to_vec(), key)).collect();
        sample.sort_unstable();
        // A cut can only be where the key changes.
        let changes: Vec<_> =
            (1..sample.len()).filter(|&at| sample[at - 1].0 != sample[at].0).collect();
        let (mut changes, mut start) = (changes.as_slice(), 0);
        let mut cuts = Vec::new();
        for cuts_left in (1..partitions as usize).rev() {
            let even = start + (sample.len() - start) / (cuts_left + 1);
            let nearest = changes.partition_point(|&at| at <= even).saturating_sub(1);
            // Leave a change of key for each later cut.
            let chosen = nearest.min(changes.len().saturating_sub(cuts_left));
            let Some(&at) = changes.get(chosen) else { break };
            cuts.push(sample[at].1.clone());
            (changes, start) = (&changes[chosen + 1..], at);
        }
        cuts
    }

    fn search(&self, rank: &[u8]) -> usize {
        let word = leading_word(rank);
        let below = self.words.partition_point(|&cut| cut < word);
        if self.words.get(below) != Some(&word) {
            return below;
        }
        below + self.cuts[below..].partition_point(|cut| cut.as_slice() <= rank)
    }
}

/// The sort key without the part that settles ties, so that keys which tie stay together.
fn rank<'a>(order: &KeyOrder, key: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let KeyOrder::Derived(order) = order else { return key };
    buffer.clear();
    order.append(key, buffer);
    buffer
}

impl Partitioner for TotalOrder {
    fn partition(&self, key: &[u8], _: &[u8], _: u32) -> Result<u32> {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        if !self.order.is_derived() {
            return Ok(self.search(key) as u32);
        }
        Ok(BUFFER.with_borrow_mut(|buffer| self.search(rank(&self.order, key, buffer))) as u32)
    }
}
