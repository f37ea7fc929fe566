//! The ring: one allocation, in which records and their entries grow apart from the equator.
//!
//! ```text
//!          frozen, being spilled                     filling
//!     .... e e e e | r r r r r r r r ...... e e e | r r r r r ........
//!              old equator              <-     equator      ->
//! ```
//!
//! Positions wrap at the end. A record never does: it skips to position 0, so that its key and its
//! value are each one slice.

mod entry;
mod frozen;
mod radix;
mod records;
mod region;
mod shape;
mod sort;
#[cfg(test)]
mod tests;

pub(crate) use entry::PrefixLayout;
use entry::{ENTRY_LEN, Entry, LONG_HEADER_LEN};
pub(crate) use frozen::{Frozen, PartitionEntries, SortedEntries};
use region::Region;
pub use shape::RingShape;

use crate::Result;
use crate::memory::pages::Memory;

/// The buffer in which a collector gathers records. One ring can serve several collectors in turn.
pub struct Ring {
    /// The part of the ring that is not frozen.
    free: Region,
    soft_limit: usize,
    equator: usize,
    /// The equator rounded down to a whole entry. Entries grow down from here, and offsets up.
    origin: usize,
    /// The offset of the next record.
    data_len: usize,
    entries_len: usize,
    /// How far records and entries may each grow before they meet frozen ones.
    data_room: usize,
    entry_room: usize,
    /// Working space for the sort, lent out with the frozen records.
    spare: Memory,
}

/// A record on its way into the ring.
#[derive(Clone, Copy)]
pub(crate) struct Incoming<'a> {
    pub prefix: u64,
    pub key: &'a [u8],
    pub value: &'a [u8],
    /// Extra bytes, stored as the end of the value.
    pub tail: &'a [u8],
    /// The space that the record takes in the ring, at least the sum of its bytes.
    pub len: usize,
}

impl Ring {
    pub const MAX_SIZE: usize = 2047 << 20;

    /// A ring of `size` bytes that asks for a spill when `spill_share` of it is used.
    pub fn new(size: usize, spill_share: f32) -> Result<Self> {
        let size = size.clamp(ENTRY_LEN, Self::MAX_SIZE) / ENTRY_LEN * ENTRY_LEN;
        Ok(Self {
            free: Region::allocate(size)?,
            soft_limit: (size as f32 * spill_share) as usize,
            equator: 0,
            origin: 0,
            data_len: 0,
            entries_len: 0,
            data_room: size,
            entry_room: size,
            spare: Memory::new(Self::spare_len(size))?,
        })
    }

    /// The extra memory that a ring of `size` bytes needs for its sort.
    pub fn spare_len(size: usize) -> usize {
        (size / 8).min(16 << 20)
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.free.size()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.entries_len == 0
    }

    /// The bytes in use, counting the next record's entry.
    #[inline]
    fn used(&self) -> usize {
        self.data_len + self.entries_len + ENTRY_LEN
    }

    #[inline]
    pub(crate) fn wants_spill(&self) -> bool {
        self.used() >= self.soft_limit && !self.is_empty()
    }

    /// Adds a record, if there is room.
    #[inline(always)]
    pub(crate) fn try_push(&mut self, record: Incoming) -> bool {
        let Incoming { prefix, key, value, tail, len } = record;
        let value_len = value.len() + tail.len();
        let header_len = if Entry::is_long(key.len(), value_len) { LONG_HEADER_LEN } else { 0 };
        let len = header_len + len;
        let mut offset = self.data_len;
        let mut at = self.free.wrap(self.origin + offset);
        if at + len > self.size() {
            (offset, at) = (offset + self.size() - at, 0);
        }
        let (data_len, entries_len) = (offset + len, self.entries_len + ENTRY_LEN);
        if data_len > self.data_room
            || entries_len > self.entry_room
            || data_len + entries_len > self.size()
        {
            return false;
        }
        let (header, record) = self.free.bytes_mut(at, len).split_at_mut(header_len);
        if header_len > 0 {
            header.copy_from_slice(bytemuck::bytes_of(&[key.len() as u32, value_len as u32]));
        }
        record[..key.len()].copy_from_slice(key);
        record[key.len()..][..value.len()].copy_from_slice(value);
        record[key.len() + value.len()..][..tail.len()].copy_from_slice(tail);

        let entry = Entry::new(prefix, offset, key.len(), value_len);
        let slot = self.free.wrap(self.origin + self.size() - entries_len);
        self.free.bytes_mut(slot, ENTRY_LEN).copy_from_slice(bytemuck::bytes_of(&entry));
        (self.data_len, self.entries_len) = (data_len, entries_len);
        true
    }

    /// Hands over the records, and goes on at a new equator that shares the free space between
    /// entries and records as records of `average_len` bytes need. Nothing may be frozen already.
    pub(crate) fn freeze(&mut self, average_len: usize) -> Frozen {
        let size = self.size();
        self.free.turn_to(self.free.wrap(self.origin + size - self.entries_len));
        let entries = self.free.split_front(self.entries_len);
        let data = self.free.split_front(self.data_len);

        let gap = size.saturating_sub(self.used());
        let for_entries = (gap / 2).min(gap / (ENTRY_LEN + average_len) * ENTRY_LEN);
        let step = for_entries.max(2 * ENTRY_LEN - 1).min(self.free.len());
        let shape = RingShape {
            size,
            soft_limit: self.soft_limit,
            equator: self.equator,
            records: self.entries_len / ENTRY_LEN,
            record_bytes: self.data_len,
            next_equator: self.free.wrap(self.free.start() + step),
        };
        self.start_at(shape.next_equator);
        self.entry_room = step.saturating_sub(self.data_len);
        self.data_room = self.free.len() - self.entry_room;
        Frozen { entries, data, shape, spare: std::mem::take(&mut self.spare) }
    }

    /// Takes back the space of records that have been spilled. The equator stays where it is.
    pub(crate) fn reclaim(&mut self, frozen: Frozen) {
        self.free.join(frozen.entries);
        self.free.join(frozen.data);
        self.spare = frozen.spare;
        (self.data_room, self.entry_room) = (self.size(), self.size());
    }

    /// Moves the equator of an empty ring to 0, where the longest record fits.
    pub(crate) fn restart(&mut self) {
        assert!(self.is_empty() && self.free.len() == self.size());
        self.start_at(0);
    }

    fn start_at(&mut self, equator: usize) {
        self.equator = equator;
        self.origin = equator / ENTRY_LEN * ENTRY_LEN;
        (self.data_len, self.entries_len) = (equator - self.origin, 0);
    }
}
