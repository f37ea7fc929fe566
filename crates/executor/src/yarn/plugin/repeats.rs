//! Counts the repeats of a record before the ring, so that it is sorted once.
//!
//! The combiner still gets every record, and each key's values in the order in which they came. In
//! the ring, a value has one more byte, which says how many times it stands for.

use overhand_shuffle::{FoldTable, Result};

/// The longest of Hadoop's numbers, a `VLongWritable`.
const LONGEST_VALUE: usize = 9;
/// A record with a longer key might not fit the ring, and would then miss the combiner, which is
/// what takes the count off again.
const LONGEST_KEY: usize = 16 << 10;

pub struct RepeatCounter(FoldTable<Repeated>);

#[derive(Clone, Copy)]
struct Repeated {
    partition: u32,
    value: [u8; LONGEST_VALUE],
    len: u8,
    times: u8,
}

impl RepeatCounter {
    pub fn new(memory: usize) -> Self {
        Self(FoldTable::new(memory))
    }

    pub fn takes(key: &[u8], value: &[u8]) -> bool {
        key.len() <= LONGEST_KEY && value.len() <= LONGEST_VALUE
    }

    /// Adds a record that it [takes](Self::takes). `emit` gets records whose values end with a count.
    #[inline(always)]
    pub fn add(
        &mut self,
        (partition, key, value): (u32, &[u8], &[u8]),
        mut emit: impl FnMut(u32, &[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let len = value.len() as u8;
        let value = std::array::from_fn(|at| value.get(at).copied().unwrap_or(0));
        let mut displaced = None;
        let fold = |held: &mut Repeated, new: Repeated| {
            let is_same = (held.partition, held.value, held.len) == (partition, new.value, len);
            match held.times.checked_add(1).filter(|_| is_same) {
                Some(times) => held.times = times,
                None => displaced = Some(std::mem::replace(held, new)),
            }
        };
        let new = Repeated { partition, value, len, times: 1 };
        self.0.add(key, new, fold, |key, held| held.emit(key, &mut emit))?;
        displaced.map_or(Ok(()), |held| held.emit(key, &mut emit))
    }

    pub fn flush(&mut self, mut emit: impl FnMut(u32, &[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.0.flush(|key, held| held.emit(key, &mut emit))
    }
}

impl Repeated {
    fn emit(&self, key: &[u8], to: &mut impl FnMut(u32, &[u8], &[u8]) -> Result<()>) -> Result<()> {
        let (mut counted, len) = ([0; LONGEST_VALUE + 1], usize::from(self.len));
        counted[..LONGEST_VALUE].copy_from_slice(&self.value);
        counted[len] = self.times;
        to(self.partition, key, &counted[..=len])
    }
}

/// A counted value's own bytes, and how many times it came.
pub fn split_count(value: &[u8]) -> (&[u8], i64) {
    let (&times, value) = value.split_last().expect("the value ends with a count");
    (value, times.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_keeps_its_records_and_their_order() {
        let mut saved = 0;
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (keys, rarity) = (rng.u16(1..400), rng.u32(1..2000));
            let mut record = || {
                let key = rng.u16(..keys).to_string().repeat(rng.choice([0, 1, 1, 200]).unwrap());
                let mut rare = || u8::from(rng.u32(..rarity) == 0);
                (u32::from(rare()), key.into_bytes(), vec![rare(); 9 - usize::from(rare())])
            };
            let mut expected: Vec<_> = (0..3000).map(|_| record()).collect();

            let (mut counter, mut found) = (RepeatCounter::new(rng.usize(..40_000)), Vec::new());
            let mut expand = |partition, key: &[u8], value: &[u8]| {
                let (value, times) = split_count(value);
                found.extend((0..times).map(|_| (partition, key.to_vec(), value.to_vec())));
                saved += times - 1;
                Ok(())
            };
            for (partition, key, value) in &expected {
                counter.add((*partition, key, value), &mut expand).unwrap();
            }
            counter.flush(&mut expand).unwrap();
            expected.sort_by(|a, b| a.1.cmp(&b.1));
            found.sort_by(|a, b| a.1.cmp(&b.1));
            assert!(found == expected, "seed {seed}");
        }
        assert!(saved > 10_000);
    }
}
