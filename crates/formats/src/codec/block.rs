//! Hadoop's framing for Snappy and LZ4: a block is its plain size and then chunks, each a
//! compressed size and that many bytes, until the plain size is reached.

use std::io::{self, BufRead, Read, Write};

use lz4_flex::block::DecompressError;

use super::{Codec, DecoderMemory};

/// The size of the buffers in Hadoop's readers, which a chunk must fit, compressed or not.
const HADOOP_BUFFER_LEN: usize = 256 << 10;

/// The largest chunk that we read. It leaves room for writers whose buffers were raised.
pub(super) const MAX_CHUNK_LEN: usize = 16 << 20;

/// The plain size of the blocks that Hadoop writes: its buffer, less the worst expansion.
pub(super) fn block_len(codec: Codec) -> usize {
    match codec {
        Codec::Snappy => HADOOP_BUFFER_LEN - (HADOOP_BUFFER_LEN / 6 + 32),
        _ => HADOOP_BUFFER_LEN - (HADOOP_BUFFER_LEN / 255 + 16),
    }
}

pub(super) struct BlockWriter {
    /// Snappy's encoder, or `None` for LZ4, which keeps no state.
    snappy: Option<Box<snap::raw::Encoder>>,
    chunk: Vec<u8>,
    stream_is_empty: bool,
}

impl BlockWriter {
    pub(super) fn new(codec: Codec) -> Self {
        let snappy = (codec == Codec::Snappy).then(|| Box::new(snap::raw::Encoder::new()));
        Self { snappy, chunk: Vec::new(), stream_is_empty: true }
    }

    /// Writes `plain` as one block. After the `last` of one stream, the next call starts another.
    pub(super) fn write(
        &mut self,
        plain: &[u8],
        last: bool,
        sink: &mut impl Write,
    ) -> io::Result<()> {
        if !plain.is_empty() {
            let len = self.compress(plain)?;
            sink.write_all(&(plain.len() as u32).to_be_bytes())?;
            sink.write_all(&(len as u32).to_be_bytes())?;
            sink.write_all(&self.chunk[..len])?;
        } else if self.stream_is_empty {
            sink.write_all(&[0; 4])?;
        }
        self.stream_is_empty = last;
        Ok(())
    }

    fn compress(&mut self, plain: &[u8]) -> io::Result<usize> {
        if let Some(snappy) = &mut self.snappy {
            grow(&mut self.chunk, snap::raw::max_compress_len(plain.len()));
            return Ok(snappy.compress(plain, &mut self.chunk)?);
        }
        grow(&mut self.chunk, lz4_flex::block::get_maximum_output_size(plain.len()));
        lz4_flex::block::compress_into(plain, &mut self.chunk).map_err(io::Error::other)
    }
}

pub(super) struct BlockReader {
    codec: Codec,
    chunk: Vec<u8>,
    plain: Vec<u8>,
    unread: std::ops::Range<usize>,
    /// The plain bytes that the rest of this block's chunks must give.
    left_in_block: usize,
}

impl BlockReader {
    pub(super) fn new(codec: Codec) -> Self {
        Self { codec, chunk: Vec::new(), plain: Vec::new(), unread: 0..0, left_in_block: 0 }
    }

    pub(super) fn read(
        &mut self,
        source: &mut impl BufRead,
        out: &mut [u8],
        memory: &mut DecoderMemory,
    ) -> io::Result<usize> {
        while self.unread.is_empty() {
            if self.left_in_block > 0 {
                self.read_chunk(source, memory)?;
            } else if source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                // A size of 0 ends a stream, and another may follow.
                self.left_in_block = self.read_size(source)?;
            }
        }
        let len = (&self.plain[self.unread.clone()]).read(out)?;
        self.unread.start += len;
        Ok(len)
    }

    fn read_size(&mut self, source: &mut impl BufRead) -> io::Result<usize> {
        self.fill_chunk(source, 4)?;
        let size = i32::from_be_bytes(*self.chunk.first_chunk().expect("four bytes were read"));
        usize::try_from(size).map_err(|_| self.codec.damaged(format!("a size of {size}")))
    }

    fn fill_chunk(&mut self, source: &mut impl BufRead, len: usize) -> io::Result<()> {
        self.chunk.clear();
        self.chunk.reserve_exact(len.min(HADOOP_BUFFER_LEN));
        if source.take(len as u64).read_to_end(&mut self.chunk)? < len {
            return Err(self.codec.truncated());
        }
        Ok(())
    }

    fn read_chunk(
        &mut self,
        source: &mut impl BufRead,
        memory: &mut DecoderMemory,
    ) -> io::Result<()> {
        let len = self.read_size(source)?;
        if len > MAX_CHUNK_LEN {
            let cause = format!("a chunk of {len} bytes, over the limit of {MAX_CHUNK_LEN}");
            return Err(self.codec.damaged(cause));
        }
        // Neither codec turns a byte into more than 255.
        let most = self.left_in_block.min(MAX_CHUNK_LEN).min(len * 255);
        memory.reserve_buffers(self.codec.into(), len + most)?;
        self.fill_chunk(source, len)?;
        let produced = match self.codec {
            Codec::Snappy => self.decompress_snappy(most)?,
            _ => self.decompress_lz4(most)?,
        };
        self.left_in_block -= produced;
        self.unread = 0..produced;
        Ok(())
    }

    fn decompress_snappy(&mut self, most: usize) -> io::Result<usize> {
        let damaged = |error| Codec::Snappy.damaged(error);
        let room = snap::raw::decompress_len(&self.chunk).map_err(damaged)?.min(most);
        grow(&mut self.plain, room);
        snap::raw::Decoder::new().decompress(&self.chunk, &mut self.plain[..room]).map_err(damaged)
    }

    /// An LZ4 chunk does not state its plain size, so the room is doubled until it fits.
    fn decompress_lz4(&mut self, most: usize) -> io::Result<usize> {
        let mut room = most.min(self.plain.len().max(HADOOP_BUFFER_LEN));
        loop {
            grow(&mut self.plain, room);
            match lz4_flex::block::decompress_into(&self.chunk, &mut self.plain[..room]) {
                Err(DecompressError::OutputTooSmall { .. }) if room < most => {
                    room = most.min(room * 2);
                }
                result => return result.map_err(|error| Codec::Lz4.damaged(error)),
            }
        }
    }
}

pub(super) fn grow(buffer: &mut Vec<u8>, len: usize) {
    if buffer.len() < len {
        buffer.reserve_exact(len - buffer.len());
        buffer.resize(len, 0);
    }
}
