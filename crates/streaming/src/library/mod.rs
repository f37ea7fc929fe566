//! Hadoop's library mappers, reducers and small partitioners, built natively.

mod aggregate;
mod auto_input;
mod counting;
mod fields;
mod pattern;

use overhand_formats::{Writable, hash_bytes};
use overhand_job::input::RecordReader;
use overhand_job::{Mapper, Reducer, Task};
use overhand_shuffle::{Error, Groups, Partitioner, Result, Sink, SortKey};

use crate::{Types, describe};
pub use aggregate::Aggregate;
pub use auto_input::AutoInput;
pub use counting::Counting;
pub use fields::FieldSelection;
pub use pattern::{RegexMapper, translate_regex};

/// A job's types come from its settings or its first file, and a SequenceFile may have others.
fn check_types(input: &dyn RecordReader, expected: Types) -> Result<()> {
    if input.types() == expected {
        return Ok(());
    }
    let (file, found) = (input.position().0.display(), describe(input.types()));
    Err(Error::invalid(format!(
        "{file} holds {found}, but the mapper needs {}",
        describe(expected)
    )))
}

fn check_text_values(input: &dyn RecordReader) -> Result<()> {
    check_types(input, (input.types().0, Writable::Text))
}

fn warn_of_overflow(task: &Task) {
    task.warn("overflow", "a sum is too large for its type and, as in Hadoop, has wrapped around");
}

/// Passes on records of these types.
pub struct Identity(pub Types);

impl Mapper for Identity {
    fn map(&self, task: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()> {
        check_types(input, self.0)?;
        overhand_job::Identity.map(task, input, out)
    }
}

/// Swaps the keys and values of records of these types.
pub struct Inverse(pub Types);

impl Mapper for Inverse {
    fn map(&self, _task: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()> {
        check_types(input, self.0)?;
        while let Some((key, value)) = input.next()? {
            out.emit(value, key)?;
        }
        Ok(())
    }
}

/// Emits each word of each value with `one`.
pub struct Tokens {
    pub one: &'static [u8],
}

impl Mapper for Tokens {
    fn map(&self, _task: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()> {
        check_text_values(input)?;
        while let Some((_, line)) = input.next()? {
            let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            words.try_for_each(|word| out.emit(word, self.one))?;
        }
        Ok(())
    }
}

/// Adds up a key's values, which are `IntWritable` or `LongWritable`.
pub struct Sum(pub Writable);

impl Reducer for Sum {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        while groups.next_group()? {
            let mut sum = 0i128;
            while let Some((_, value)) = groups.next_value()? {
                sum += i128::from(self.0.number(value));
            }
            let bytes = sum.to_be_bytes();
            let payload = &bytes[if self.0 == Writable::Int { 12 } else { 8 }..];
            if i128::from(self.0.number(payload)) != sum {
                warn_of_overflow(task);
            }
            out.emit(groups.key(), payload)?;
        }
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        true
    }

    fn is_commutative(&self) -> bool {
        true
    }
}

/// `BinaryPartitioner`: hashes the bytes of a key between two offsets, both included.
pub struct BinaryPartitioner {
    pub left: i32,
    pub right: i32,
}

impl BinaryPartitioner {
    fn hashed<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        let place = |offset: i32| i64::from(offset).rem_euclid(key.len().max(1) as i64) as usize;
        key.get(place(self.left)..=place(self.right)).unwrap_or_default()
    }
}

impl Partitioner for BinaryPartitioner {
    fn partition(&self, key: &[u8], _value: &[u8], partitions: u32) -> Result<u32> {
        Ok((hash_bytes(1, self.hashed(key)) & i32::MAX) as u32 % partitions)
    }

    fn deciding_fields(&self, key: &[u8]) -> Option<Vec<u8>> {
        Some(self.hashed(key).to_vec())
    }
}

/// The reversed order of Hadoop's `LongWritable.DecreasingComparator`.
pub struct Decreasing;

impl SortKey for Decreasing {
    fn append(&self, key: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(&(Writable::Long.number(key) ^ i64::MAX).to_be_bytes());
    }
}
