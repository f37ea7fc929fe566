//! A file read from any bit, and searched for bzip2's two magic numbers.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

const WINDOW_LEN: usize = 64 << 10;

/// The most bytes that one call to [`Bits::find`] or [`Bits::copy`] may cover.
pub(super) const STRIDE: u64 = 8 << 10;

pub(crate) const BLOCK_MAGIC: u64 = 0x3141_5926_5359;
pub(crate) const STREAM_END_MAGIC: u64 = 0x1772_4538_5090;
pub(super) const MAGIC_BITS: u64 = 48;
pub(super) const CRC_BITS: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Magic {
    Block,
    StreamEnd,
}

pub(super) struct Bits<R> {
    file: R,
    len: u64,
    window: Vec<u8>,
    window_start: u64,
}

impl<R: Read + Seek> Bits<R> {
    pub(super) fn new(mut file: R) -> io::Result<Self> {
        let len = file.seek(SeekFrom::End(0))?;
        Ok(Self { file, len, window: Vec::with_capacity(WINDOW_LEN), window_start: 0 })
    }

    /// The number of bits in the file.
    pub(super) fn len(&self) -> u64 {
        self.len * 8
    }

    /// The first magic number that starts within `bits`. It may be a coincidence inside a block.
    pub(super) fn find(&mut self, bits: Range<u64>) -> io::Result<Option<(u64, Magic)>> {
        let first_byte = bits.start / 8;
        let bytes = self.bytes(first_byte..bits.end.div_ceil(8) + 7)?;
        // A magic number is followed by a checksum, so it never lies in the last eight bytes.
        for (byte, word) in (first_byte..).zip(bytes.array_windows()) {
            let word = u64::from_be_bytes(*word);
            for shift in 0..8 {
                let magic = match (word << shift) >> (64 - MAGIC_BITS) {
                    BLOCK_MAGIC => Magic::Block,
                    STREAM_END_MAGIC => Magic::StreamEnd,
                    _ => continue,
                };
                if bits.contains(&(byte * 8 + shift)) {
                    return Ok(Some((byte * 8 + shift, magic)));
                }
            }
        }
        Ok(None)
    }

    /// Replaces `out` with the `len` bytes that start at `bit`, or with as many as the file has.
    pub(super) fn copy(&mut self, bit: u64, len: u64, out: &mut Vec<u8>) -> io::Result<()> {
        let shift = bit % 8;
        let bytes = self.bytes(bit / 8..(bit + len * 8).div_ceil(8))?;
        out.clear();
        if shift == 0 {
            out.extend_from_slice(bytes);
        } else {
            out.extend(bytes.array_windows().map(|[high, low]| high << shift | low >> (8 - shift)));
        }
        Ok(())
    }

    /// The offset of the first byte from `offset` on that is not zero, or else the file's length.
    pub(super) fn skip_zeros(&mut self, mut offset: u64) -> io::Result<u64> {
        while self.bytes(offset..offset + 1)? == [0] {
            offset += 1;
        }
        Ok(offset)
    }

    /// Whether the file ends as a stream does, but for any padding with zeros.
    pub(super) fn ends_with_stream(&mut self) -> io::Result<bool> {
        let mut end = self.len;
        while end > 0 {
            let start = end.saturating_sub(STRIDE);
            let last = self.bytes(start..end)?.iter().rposition(|&byte| byte != 0);
            end = last.map_or(start, |at| start + at as u64 + 1);
            if last.is_some() {
                break;
            }
        }
        // The checksum and the bits that fill its last byte may be zeros too.
        let earliest = (end * 8).saturating_sub(MAGIC_BITS + CRC_BITS + 7);
        Ok(matches!(
            self.find(earliest..end * 8)?,
            Some((bit, Magic::StreamEnd)) if bit + MAGIC_BITS + CRC_BITS <= self.len()
        ))
    }

    fn bytes(&mut self, range: Range<u64>) -> io::Result<&[u8]> {
        let (start, end) = (range.start.min(self.len), range.end.min(self.len));
        if start < self.window_start || end > self.window_start + self.window.len() as u64 {
            self.window_start = self.file.seek(SeekFrom::Start(start))?;
            self.window.resize((self.len - start).min(WINDOW_LEN as u64) as usize, 0);
            self.file.read_exact(&mut self.window)?;
        }
        Ok(&self.window[(start - self.window_start) as usize..(end - self.window_start) as usize])
    }
}
