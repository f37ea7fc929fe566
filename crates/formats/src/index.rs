//! `file.out.index`: where each partition's segment lies in a map output or a spill.

use std::io::{self, Read};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::invalid;

/// The size of an entry. Partition `n` has the entry at `n * ENTRY_LEN`.
pub const ENTRY_LEN: usize = 24;

/// The size of the checksum after the last entry.
pub const CHECKSUM_LEN: usize = 8;

/// One partition's segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexEntry {
    /// The segment's offset in the file.
    pub start: u64,
    /// The segment's size once decompressed, with the end marker and without the checksum.
    pub raw_len: u64,
    /// The segment's size in the file, with the checksum.
    pub part_len: u64,
}

impl IndexEntry {
    /// Decodes one entry. Only [`decode`], which reads a whole index, can check it.
    pub fn decode(bytes: &[u8; ENTRY_LEN]) -> Self {
        let field = |n: usize| u64::from_be_bytes(bytes.as_chunks().0[n]);
        Self { start: field(0), raw_len: field(1), part_len: field(2) }
    }

    fn fields(&self) -> [u64; 3] {
        [self.start, self.raw_len, self.part_len]
    }
}

/// The bytes of an index file.
pub fn encode<'a>(entries: impl IntoIterator<Item = &'a IndexEntry>) -> Vec<u8> {
    let entries = entries.into_iter();
    let mut bytes = Vec::with_capacity(entries.size_hint().0 * ENTRY_LEN + CHECKSUM_LEN);
    bytes.extend(entries.flat_map(IndexEntry::fields).flat_map(u64::to_be_bytes));
    bytes.extend(checksum(&bytes));
    bytes
}

/// The entries of an index file, once its size and checksum are found right.
pub fn decode(bytes: &[u8]) -> io::Result<Vec<IndexEntry>> {
    let (entries, stored) = bytes.as_chunks::<ENTRY_LEN>();
    let end = entries.len() * ENTRY_LEN;
    if stored.len() != CHECKSUM_LEN {
        return Err(invalid(format!(
            "the index has {} bytes at offset {end}, where a checksum of {CHECKSUM_LEN} belongs",
            stored.len()
        )));
    }
    if stored != checksum(entries.as_flattened()) {
        return Err(invalid(format!("the index does not match its checksum at offset {end}")));
    }
    let entries: Vec<_> = entries.iter().map(IndexEntry::decode).collect();
    let negative = |entry: &IndexEntry| entry.fields().iter().any(|&field| (field as i64) < 0);
    match entries.iter().position(negative) {
        Some(n) => Err(invalid(format!("the index entry at offset {} is negative", n * ENTRY_LEN))),
        None => Ok(entries),
    }
}

/// Reads only the entries of `partitions`, from the index that `open_at` opens at an offset. The
/// checksum cannot be checked, so each entry must start where the one before it ends. A wrong length
/// shows when the segment is read.
pub fn read_entries<R: Read>(
    partitions: Range<u32>,
    open_at: impl FnOnce(u64) -> io::Result<R>,
) -> io::Result<Vec<IndexEntry>> {
    // The first partition follows an imagined entry of zeros.
    let mut bytes = vec![[0; ENTRY_LEN]; partitions.len() + 1];
    let offset = u64::from(partitions.start.saturating_sub(1)) * ENTRY_LEN as u64;
    open_at(offset)?.read_exact(bytes[usize::from(partitions.start == 0)..].as_flattened_mut())?;
    let check = |(partition, pair): (u32, &[[u8; ENTRY_LEN]])| {
        let (before, entry) = (IndexEntry::decode(&pair[0]), IndexEntry::decode(&pair[1]));
        if before.start.checked_add(before.part_len) == Some(entry.start) {
            return Ok(entry);
        }
        Err(invalid(format!("partition {partition} does not start where the one before it ends")))
    };
    partitions.zip(bytes.windows(2)).map(check).collect()
}

fn checksum(entries: &[u8]) -> [u8; CHECKSUM_LEN] {
    u64::from(crc32fast::hash(entries)).to_be_bytes()
}
