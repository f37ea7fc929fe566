//! Running a combiner over sorted records.

use crate::{Error, Groups, KeyOrder, Result, Shuffle, Sink, quote};

/// Reduces the sorted records of one partition to fewer. A combiner may run any number of times.
pub trait Combiner: Send + Sync {
    /// The emitted records stay in the partition, and must be in key order.
    fn combine(&self, groups: &mut Groups, out: &mut dyn Sink) -> Result<()>;

    /// Whether the combiner ignores the order of values, and so may combine maps that are not
    /// neighbours.
    fn is_commutative(&self) -> bool {
        false
    }
}

/// Runs `combiner` over all of `groups`, and returns how many records it emitted.
pub(crate) fn run(
    combiner: &dyn Combiner,
    groups: &mut Groups,
    shuffle: &Shuffle,
    out: &mut dyn Sink,
) -> Result<u64> {
    let mut checked = InOrder {
        out,
        order: &shuffle.order,
        allows_disorder: shuffle.allows_disorder,
        buffer: Vec::new(),
        previous: Vec::new(),
        previous_key_len: 0,
        records: 0,
    };
    let combined = combiner.combine(groups, &mut checked);
    // Damaged input may be why the combiner failed, so damage is reported first.
    groups.drain()?;
    combined.map(|()| checked.records)
}

/// Refuses a key that sorts before the last, which would reach reduce out of order.
struct InOrder<'a> {
    out: &'a mut dyn Sink,
    order: &'a KeyOrder,
    allows_disorder: bool,
    buffer: Vec<u8>,
    /// The last sort key, which ends with its key.
    previous: Vec<u8>,
    previous_key_len: usize,
    records: u64,
}

impl Sink for InOrder<'_> {
    fn emit(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let sort_key = self.order.sort_key(key, &mut self.buffer);
        if sort_key < self.previous.as_slice() && !self.allows_disorder {
            let previous = &self.previous[self.previous.len() - self.previous_key_len..];
            return Err(Error::invalid(format!(
                "the combiner broke the order of the keys: it emitted {} after {}. A combiner \
                 must emit its keys in the order in which it reads them",
                quote(key),
                quote(previous)
            )));
        }
        self.previous.clear();
        self.previous.extend_from_slice(sort_key);
        self.previous_key_len = key.len();
        self.records += 1;
        self.out.emit(key, value)
    }
}
