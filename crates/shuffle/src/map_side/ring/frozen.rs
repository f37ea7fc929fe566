//! Records that the ring has handed over to be sorted and spilled.

use std::ops::Range;

use super::entry::{Entry, LONG_HEADER_LEN, PrefixLayout};
use super::lease::Lease;
use super::{RingShape, sort};
use crate::memory::pages::Memory;
use crate::order::words::prefetch;

/// A value that moves to the spill thread, and back for [`super::Ring::reclaim`].
pub(crate) struct Frozen {
    pub(super) entries: Lease,
    pub(super) data: Lease,
    pub(super) spare: Memory,
    pub shape: RingShape,
}

/// The entries of one partition within one piece of the ring.
pub(crate) struct Stretch {
    pub partition: u32,
    piece: usize,
    entries: Range<usize>,
}

impl Frozen {
    /// Sorts the entries, and returns the partitions that have any, in order. Entries that wrap
    /// around the end of the ring give a partition two stretches, the earlier records first.
    pub fn sort(&mut self, layout: PrefixLayout) -> Vec<Stretch> {
        let (_, spare, _) = bytemuck::pod_align_to_mut(&mut self.spare);
        let mut sorter = sort::Sorter { records: Records::new(&self.data), spare };
        let mut stretches = Vec::new();
        // Entries grow downwards, so the piece that starts at 0 is the earlier one.
        for piece in [1, 0] {
            let entries = bytemuck::cast_slice_mut(self.entries.piece_mut(piece));
            let partitions = sorter.sort(entries, layout).into_iter();
            stretches.extend(partitions.map(|(partition, entries)| Stretch {
                partition,
                piece,
                entries,
            }));
        }
        stretches.sort_by_key(|stretch| stretch.partition);
        stretches
    }

    pub fn records_of(&self, stretch: &Stretch) -> SortedEntries<'_> {
        let entries: &[Entry] = bytemuck::cast_slice(self.entries.pieces()[stretch.piece]);
        SortedEntries {
            entries: &entries[stretch.entries.clone()],
            records: Records::new(&self.data),
        }
    }
}

/// Finds the record that an entry stands for.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    before_end: &'a [u8],
    wrapped: &'a [u8],
}

impl<'a> Records<'a> {
    fn new(data: &'a Lease) -> Self {
        let [before_end, wrapped] = data.pieces();
        Self { before_end, wrapped }
    }

    #[inline(always)]
    pub fn get(self, entry: Entry) -> (&'a [u8], &'a [u8]) {
        let offset = entry.offset();
        let (piece, at) = std::hint::select_unpredictable(
            offset < self.before_end.len(),
            (self.before_end, offset),
            (self.wrapped, offset.wrapping_sub(self.before_end.len())),
        );
        let Some((key_len, value_len)) = entry.lengths() else { return long_record(&piece[at..]) };
        piece[at..at + key_len + value_len].split_at(key_len)
    }

    #[inline(always)]
    pub fn key(self, entry: Entry) -> &'a [u8] {
        self.get(entry).0
    }

    #[inline(always)]
    pub fn prefetch_key(self, entry: Entry) {
        let key = self.key(entry);
        prefetch(key.as_ptr(), key.len().min(64));
    }
}

#[cold]
fn long_record(bytes: &[u8]) -> (&[u8], &[u8]) {
    let (header, record) = bytes.split_at(LONG_HEADER_LEN);
    let [key_len, value_len] = bytemuck::pod_read_unaligned::<[u32; 2]>(header);
    record[..key_len as usize + value_len as usize].split_at(key_len as usize)
}

/// Keys and values, in order.
pub(crate) struct SortedEntries<'a> {
    entries: &'a [Entry],
    records: Records<'a>,
}

impl<'a> SortedEntries<'a> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, at: usize) -> (&'a [u8], &'a [u8]) {
        self.records.get(self.entries[at])
    }
}

impl<'a> Iterator for SortedEntries<'a> {
    type Item = (&'a [u8], &'a [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(&ahead) = self.entries.get(sort::PREFETCH_DISTANCE) {
            let (key, value) = self.records.get(ahead);
            prefetch(key.as_ptr(), key.len() + value.len());
        }
        self.entries.split_off_first().map(|&entry| self.records.get(entry))
    }
}
