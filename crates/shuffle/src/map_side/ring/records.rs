//! The records of a frozen region, reached through their entries.

use super::entry::{Entry, LONG_HEADER_LEN};
use super::region::Region;
use crate::order::words::prefetch;

/// Finds the record that an entry stands for.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    before_end: &'a [u8],
    wrapped: &'a [u8],
}

impl<'a> Records<'a> {
    pub fn new(data: &'a Region) -> Self {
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
