//! Writes a segment.

use std::io::{self, Write};

use super::{CHECKSUM_LEN, END_MARKER, RecordTypes};
use crate::codec::Compressor;

/// The two lengths of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SegmentLen {
    /// The records and the end marker, before compression.
    pub raw: u64,
    /// What is stored, CRC included.
    pub part: u64,
}

impl SegmentLen {
    /// The lengths of an uncompressed segment.
    pub fn plain(raw: u64) -> Self {
        Self { raw, part: raw + CHECKSUM_LEN }
    }

    /// Whether the segment holds no records.
    pub fn is_empty(self) -> bool {
        self.raw == END_MARKER.len() as u64
    }
}

/// Writes one segment to `W`, a buffer at a time.
pub struct SegmentWriter<'a, W: Write> {
    types: RecordTypes,
    buffer: &'a mut [u8],
    filled: usize,
    raw_len: u64,
    compressor: Option<&'a mut Compressor>,
    out: ChecksumWriter<W>,
}

impl<'a, W: Write> SegmentWriter<'a, W> {
    /// `buffer` may have any size. It and the compressor are the caller's, so that they can serve
    /// many segments.
    pub fn new(
        out: W,
        types: RecordTypes,
        compressor: Option<&'a mut Compressor>,
        buffer: &'a mut [u8],
    ) -> Self {
        let out = ChecksumWriter { out, crc: crc32fast::Hasher::new(), len: 0 };
        Self { types, buffer, filled: 0, raw_len: 0, compressor, out }
    }

    /// Appends a record, given as payloads.
    #[inline]
    pub fn append(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.append_joined(key, value, &[])
    }

    /// Appends a record whose value is `value` followed by `tail`.
    #[inline(always)]
    pub fn append_joined(&mut self, key: &[u8], value: &[u8], tail: &[u8]) -> io::Result<()> {
        let value_len = value.len() + tail.len();
        let most = key.len() + value_len + RecordTypes::MAX_FRAMING;
        if most > self.buffer.len() - self.filled {
            self.drain()?;
            if most > self.buffer.len() {
                return self.append_unbuffered(key, value, tail);
            }
        }
        let out = &mut self.buffer[self.filled..][..most];
        let mut at = self.types.encode_head(key.len(), value_len, out);
        out[at..][..key.len()].copy_from_slice(key);
        at += key.len();
        at += self.types.value.encode_prefix(value_len, &mut out[at..]);
        out[at..][..value.len()].copy_from_slice(value);
        out[at + value.len()..][..tail.len()].copy_from_slice(tail);
        self.filled += at + value_len;
        Ok(())
    }

    /// Writes the end marker and the CRC.
    pub fn finish(mut self) -> io::Result<SegmentLen> {
        self.drain()?;
        self.write(&END_MARKER)?;
        let mut out = self.out;
        if let Some(compressor) = self.compressor {
            compressor.end_stream(&mut out)?;
        }
        out.out.write_all(&out.crc.finalize().to_be_bytes())?;
        Ok(SegmentLen { raw: self.raw_len, part: out.len + CHECKSUM_LEN })
    }

    #[cold]
    fn append_unbuffered(&mut self, key: &[u8], value: &[u8], tail: &[u8]) -> io::Result<()> {
        let value_len = value.len() + tail.len();
        if key.len().max(value_len) > i32::MAX as usize - RecordTypes::MAX_FRAMING {
            return Err(io::Error::other("a key or a value must be shorter than 2 GiB"));
        }
        let mut framing = [0; RecordTypes::MAX_FRAMING];
        let head = self.types.encode_head(key.len(), value_len, &mut framing);
        let prefix = self.types.value.encode_prefix(value_len, &mut framing[head..]);
        let pieces = [&framing[..head], key, &framing[head..][..prefix], value, tail];
        pieces.into_iter().try_for_each(|piece| self.write(piece))
    }

    #[inline(never)]
    fn drain(&mut self) -> io::Result<()> {
        let buffer = std::mem::take(&mut self.buffer);
        let written = self.write(&buffer[..self.filled]);
        (self.buffer, self.filled) = (buffer, 0);
        written
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.raw_len += bytes.len() as u64;
        match &mut self.compressor {
            None => self.out.write_all(bytes),
            Some(compressor) => compressor.write(bytes, &mut self.out),
        }
    }
}

/// Keeps the length and the CRC of what is written through it.
struct ChecksumWriter<W> {
    out: W,
    crc: crc32fast::Hasher,
    len: u64,
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.out.write(bytes)?;
        self.crc.update(&bytes[..len]);
        self.len += len as u64;
        Ok(len)
    }

    /// The caller flushes, once for many segments.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
