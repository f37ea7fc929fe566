//! The 16 bytes that stand for a record while it is sorted.

use bytemuck::{Pod, Zeroable};

use crate::order::words;

pub(super) const ENTRY_LEN: usize = size_of::<Entry>();

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    /// The partition and the first bytes of the key. The sort loads later bytes here as it goes.
    pub prefix: u64,
    /// From the top: 32 bits of offset from the equator, 16 of key length, 16 of value length. So
    /// places are in the order in which the records came.
    pub place: u64,
}

/// Marks a record whose key or value length needs more than 16 bits. Both then precede the record.
const LONG: usize = 0xffff;
pub(super) const LONG_HEADER_LEN: usize = 8;

impl Entry {
    #[inline]
    pub fn is_long(key_len: usize, value_len: usize) -> bool {
        key_len.max(value_len) >= LONG
    }

    #[inline]
    pub fn new(prefix: u64, offset: usize, key_len: usize, value_len: usize) -> Self {
        let lengths =
            if Self::is_long(key_len, value_len) { LONG << 16 } else { key_len << 16 | value_len };
        Self { prefix, place: (offset as u64) << 32 | lengths as u64 }
    }

    #[inline]
    pub fn offset(self) -> usize {
        (self.place >> 32) as usize
    }

    /// The lengths of the key and the value, unless the record is long.
    #[inline]
    pub fn lengths(self) -> Option<(usize, usize)> {
        let (key, value) = (usize::from((self.place >> 16) as u16), usize::from(self.place as u16));
        (key != LONG).then_some((key, value))
    }
}

/// How a prefix is shared between the partition, which takes the bytes it needs, and the key.
#[derive(Clone, Copy)]
pub(crate) struct PrefixLayout {
    pub(super) key_width: usize,
}

impl PrefixLayout {
    pub fn new(partitions: u32) -> Self {
        let partition_bits = u32::BITS - (partitions - 1).leading_zeros();
        Self { key_width: 7 - partition_bits.div_ceil(8) as usize }
    }

    #[inline]
    pub fn prefix(self, partition: u32, key: &[u8]) -> u64 {
        u64::from(partition) << 8 << (8 * self.key_width) | words::column(key, self.key_width)
    }

    pub(super) fn partition(self, prefix: u64) -> u32 {
        (prefix >> 8 >> (8 * self.key_width)) as u32
    }
}
