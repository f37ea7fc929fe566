//! The distinct values of a column chunk, numbered in the order they first came.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::plain::Span;
use crate::parquet::cell;

/// A value of up to this many bytes fits in a word, together with its length.
const SHORT: u32 = 7;

#[derive(Default)]
pub struct Dictionary {
    pub bytes: Vec<u8>,
    pub entries: Vec<Span>,
    /// Short values are compared as words, without a look at `bytes`.
    short: HashTable<(u64, u32)>,
    long: HashTable<u32>,
    hasher: RandomState,
}

impl Dictionary {
    /// Adds the index of each value to `indexes`.
    pub fn look_up(&mut self, bytes: &[u8], values: &[Span], indexes: &mut Vec<u32>) {
        indexes.extend(values.iter().map(|&value| {
            if value.len > SHORT {
                return self.index_of_long(&bytes[value.range()]);
            }
            let word = cell::word(bytes, value.start as usize) & !(u64::MAX << (8 * value.len));
            let key = word << 8 | u64::from(value.len);
            match self.short.find(self.hasher.hash_one(key), |entry| entry.0 == key) {
                Some(&(_, index)) => index,
                None => self.insert_short(key, &bytes[value.range()]),
            }
        }));
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.short.clear();
        self.long.clear();
    }

    #[inline(never)]
    fn insert_short(&mut self, key: u64, value: &[u8]) -> u32 {
        let index = self.push(value);
        let hash = |key: u64| self.hasher.hash_one(key);
        self.short.insert_unique(hash(key), (key, index), |entry| hash(entry.0));
        index
    }

    fn index_of_long(&mut self, value: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(value);
        if let Some(&index) = self.long.find(hash, |&index| self.get(index) == value) {
            return index;
        }
        let index = self.push(value);
        let Self { bytes, entries, long, hasher, .. } = self;
        long.insert_unique(hash, index, |&it| {
            hasher.hash_one(&bytes[entries[it as usize].range()])
        });
        index
    }

    fn get(&self, index: u32) -> &[u8] {
        &self.bytes[self.entries[index as usize].range()]
    }

    fn push(&mut self, value: &[u8]) -> u32 {
        self.entries.push(Span { start: self.bytes.len() as u32, len: value.len() as u32 });
        self.bytes.extend_from_slice(value);
        self.entries.len() as u32 - 1
    }
}
