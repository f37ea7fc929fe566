//! Makes one file of compressed chunks. gzip, zlib, bzip2 and LZ4's frame become a single stream,
//! because some of their readers stop after the first.

use std::io::{self, Write};

use super::chunk::Chunk;
use crate::bzip2_split::{BLOCK_MAGIC, STREAM_END_MAGIC};
use crate::codec::{Codec, FileCodec, lz4_frame};

/// No name and no time, so that the same content gives the same file.
const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03";
const ZLIB_HEADER: &[u8] = b"\x78\x9c";
const BZIP2_HEADER: &[u8] = b"BZh9";
/// The code for blocks of up to 1 MiB.
const LZ4_BLOCK_SIZE: u8 = 0x60;

pub(super) struct Joiner {
    /// What the file starts with, until it has been written.
    header: Vec<u8>,
    stream: Stream,
}

enum Stream {
    /// The chunks are complete as they are.
    Concatenated,
    Gzip {
        crc: crc32fast::Hasher,
        len: u32,
    },
    Zlib {
        adler: u32,
    },
    Bzip2 {
        crc: u32,
        bits: BitWriter,
    },
    Lz4Frame,
}

impl Joiner {
    pub fn new(codec: FileCodec) -> Self {
        let (header, stream) = match codec {
            FileCodec::Hadoop(Codec::Gzip) => {
                (GZIP_HEADER.into(), Stream::Gzip { crc: crc32fast::Hasher::new(), len: 0 })
            }
            FileCodec::Hadoop(Codec::Zlib) => (ZLIB_HEADER.into(), Stream::Zlib { adler: 1 }),
            FileCodec::Hadoop(Codec::Bzip2) => {
                (BZIP2_HEADER.into(), Stream::Bzip2 { crc: 0, bits: BitWriter::default() })
            }
            FileCodec::Lz4Frame => {
                use lz4_frame::{BLOCK_CHECKSUMS, INDEPENDENT_BLOCKS, MAGIC, VERSION};
                let descriptor = [VERSION | INDEPENDENT_BLOCKS | BLOCK_CHECKSUMS, LZ4_BLOCK_SIZE];
                let checksum = [lz4_frame::header_checksum(&descriptor)];
                ([&MAGIC.to_le_bytes()[..], &descriptor, &checksum].concat(), Stream::Lz4Frame)
            }
            _ => (Vec::new(), Stream::Concatenated),
        };
        Self { header, stream }
    }

    pub fn append(&mut self, chunk: &Chunk, sink: &mut impl Write) -> io::Result<()> {
        sink.write_all(&std::mem::take(&mut self.header))?;
        match &mut self.stream {
            Stream::Concatenated | Stream::Lz4Frame => {}
            Stream::Gzip { crc, len } => {
                crc.update(&chunk.plain);
                *len = len.wrapping_add(chunk.plain.len() as u32);
            }
            Stream::Zlib { adler } => *adler = zlib_rs::adler32::adler32(*adler, &chunk.plain),
            Stream::Bzip2 { .. } if chunk.plain.is_empty() => return Ok(()),
            Stream::Bzip2 { crc, bits } => {
                let block_crc = append_bzip2_block(&chunk.compressed, bits, sink)?;
                *crc = crc.rotate_left(1) ^ block_crc;
                return Ok(());
            }
        }
        sink.write_all(&chunk.compressed)
    }

    pub fn finish(self, sink: &mut impl Write) -> io::Result<()> {
        match self.stream {
            Stream::Concatenated => Ok(()),
            Stream::Gzip { crc, len } => {
                sink.write_all([crc.finalize(), len].map(u32::to_le_bytes).as_flattened())
            }
            Stream::Zlib { adler } => sink.write_all(&adler.to_be_bytes()),
            Stream::Lz4Frame => sink.write_all(&[0; 4]),
            Stream::Bzip2 { crc, mut bits } => {
                bits.push(STREAM_END_MAGIC, 48);
                bits.push(crc.into(), 32);
                bits.push(0, (8 - bits.pending_len) % 8);
                bits.drain(sink)
            }
        }
    }
}

/// Appends the only block of `stream`, which need not end on a byte. Returns its checksum.
fn append_bzip2_block(
    stream: &[u8],
    bits: &mut BitWriter,
    sink: &mut impl Write,
) -> io::Result<u32> {
    let number =
        |bytes: &[u8]| bytes.iter().fold(0, |number, &byte| number << 8 | u128::from(byte));
    // The block starts with 48 bits of magic and its checksum. After it come the stream's end magic,
    // the same checksum, and up to 7 bits of padding.
    let (body, tail) =
        stream[BZIP2_HEADER.len()..].split_at(stream.len() - BZIP2_HEADER.len() - 11);
    debug_assert_eq!(number(&body[..6]), BLOCK_MAGIC.into());
    let (crc, tail) = (number(&body[6..10]), number(tail));
    let trailer = u128::from(STREAM_END_MAGIC) << 32 | crc;
    let padding = (0..8).find(|padding| (tail >> padding) & ((1 << 80) - 1) == trailer);
    let padding = padding.expect("a chunk is short enough to make one block");
    for bytes in body.chunks(32 << 10) {
        bytes.iter().for_each(|&byte| bits.push(byte.into(), 8));
        bits.drain(sink)?;
    }
    bits.push((tail >> (80 + padding)) as u64, 8 - padding);
    Ok(crc as u32)
}

/// Packs bits into bytes, the most significant first.
#[derive(Default)]
struct BitWriter {
    bytes: Vec<u8>,
    /// Its lowest `pending_len` bits do not make a byte yet.
    pending: u64,
    pending_len: u32,
}

impl BitWriter {
    /// Appends a `value` that fits in `len` bits, at most 56.
    fn push(&mut self, value: u64, len: u32) {
        (self.pending, self.pending_len) = (self.pending << len | value, self.pending_len + len);
        while self.pending_len >= 8 {
            self.pending_len -= 8;
            self.bytes.push((self.pending >> self.pending_len) as u8);
        }
    }

    fn drain(&mut self, sink: &mut impl Write) -> io::Result<()> {
        sink.write_all(self.bytes.drain(..).as_slice())
    }
}
