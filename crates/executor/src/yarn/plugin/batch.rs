//! Records on their way to or from the JVM.
//!
//! ```text
//! batch = ( VInt(key length) VInt(value length) key value VInt(number) )*
//! ```
//!
//! Keys and values are as Java serialises them. From the JVM, the number is the record's partition.
//! To the JVM, it is how many times the record comes in a row: a combiner's input is mostly repeats.

use overhand_formats::ifile::RecordTypes;
use overhand_formats::vint;
use overhand_shuffle::{Error, Groups, Result};

/// Calls `take` with the number, key and value of each record in a batch from the JVM.
#[inline(always)]
pub fn for_each(
    batch: &[u8],
    types: RecordTypes,
    mut take: impl FnMut(u32, &[u8], &[u8]) -> Result<()>,
) -> Result<()> {
    take_while(batch, types, |number, key, value| take(number, key, value).map(|()| true)).map(drop)
}

/// Like [`for_each`], until `take` refuses a record. Returns the length of those that it took.
#[inline(always)]
pub fn take_while(
    batch: &[u8],
    types: RecordTypes,
    mut take: impl FnMut(u32, &[u8], &[u8]) -> Result<bool>,
) -> Result<usize> {
    let malformed = || Error::invalid("a key is not serialised as its class should be");
    let mut at = 0;
    while at < batch.len() {
        let record = types.locate(batch, at).ok_or_else(malformed)?;
        let (number, len) = vint::decode(&batch[record.value.end..]).ok_or_else(malformed)?;
        let end = record.value.end + len;
        if !take(number as u32, &batch[record.key], &batch[record.value])? {
            break;
        }
        at = end;
    }
    Ok(at)
}

/// Replaces `batch` with about `len` bytes of the next `records`. It is left empty at their end.
/// `unpack` gives a stored value's own bytes, and how many records it stands for.
pub fn fill(
    batch: &mut Vec<u8>,
    len: usize,
    types: RecordTypes,
    records: &mut Groups,
    unpack: impl Fn(&[u8]) -> (&[u8], i64),
) -> Result<()> {
    /// Bounds the time for which the JVM waits, when all records are the same.
    const MOST_REPEATS: i64 = 1 << 20;
    batch.clear();
    let (mut key_start, mut value_start, mut times) = (0, 0, 0);
    while batch.len() < len
        && times < MOST_REPEATS
        && let Some((key, value)) = records.next_record()?
    {
        let (value, more) = unpack(value);
        if times > 0 {
            if &batch[key_start..value_start] == key && &batch[value_start..] == value {
                times += more;
                continue;
            }
            vint::append(times, batch);
        }
        vint::append(types.key.serialized_len(key.len()) as i64, batch);
        vint::append(value.len() as i64, batch);
        types.key.append_serialized(key, batch);
        (key_start, value_start, times) = (batch.len() - key.len(), batch.len(), more);
        batch.extend_from_slice(value);
    }
    if times > 0 {
        vint::append(times, batch);
    }
    Ok(())
}

/// Unpacks a value that stands for one record.
pub fn once(value: &[u8]) -> (&[u8], i64) {
    (value, 1)
}

#[cfg(test)]
mod tests {
    use overhand_formats::Writable;
    use overhand_shuffle::*;

    use super::*;

    #[test]
    fn batches_of_any_length_hold_the_records_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let mut repeats = 0;
        for seed in 0..60 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let key = rng.choice([Writable::Text, Writable::Bytes, Writable::Opaque]).unwrap();
            let types = RecordTypes { key, value: Writable::Opaque };
            let shuffle =
                Shuffle::new(types, Scratch::new(Disk::default(), vec![folder.path().into()]));
            let mut bytes = || vec![rng.u8(..2); rng.choice([0, 1, 127, 128, 300]).unwrap()];
            let mut expected: Vec<_> = (0..300).map(|_| (bytes(), bytes())).collect();

            let ring = Ring::new(1 << 20, 1.0).unwrap();
            let mut collector = Collector::new(shuffle.clone(), ring, SpillOptions::default());
            expected.iter().for_each(|(key, value)| collector.emit_to(0, key, value).unwrap());
            let segments = segments_of(&shuffle, &collector.finish().unwrap().0, 0).unwrap();
            let mut sorted = merge(&shuffle, segments, MergeLimits::within(1 << 20)).unwrap();

            let (mut batch, mut found) = (Vec::new(), Vec::new());
            loop {
                fill(&mut batch, rng.usize(1..2000), types, &mut sorted, once).unwrap();
                if batch.is_empty() {
                    break;
                }
                let expand = |times, key: &[u8], value: &[u8]| {
                    repeats += times - 1;
                    (0..times).try_for_each(|_| found.emit(key, value))
                };
                for_each(&batch, types, expand).unwrap();
            }
            expected.sort_by(|a, b| a.0.cmp(&b.0));
            assert_eq!(found, expected, "seed {seed}");
        }
        assert!(repeats > 100);
    }
}
