//! How large each codec's chunks are, and how one is compressed without the others.

use std::io::{self, ErrorKind, Read, Write};

use bytes::Bytes;
use flate2::FlushCompress;
use twox_hash::XxHash32;
use zstd::zstd_safe::{CCtx, CParameter};

use crate::codec::block::{self, BlockWriter};
use crate::codec::stream_writer::{ZSTD_LEVEL, zstd_error};
use crate::codec::{Codec, DEFLATE_WINDOW_BITS, FileCodec, lz4_frame};

const DEFLATE_WINDOW: usize = 1 << DEFLATE_WINDOW_BITS;
/// The fastest preset with a window of 1 MiB. The default, 6, takes 94 MiB for each thread.
const XZ_PRESET: u32 = 1;

#[derive(Default)]
pub(super) struct Chunk {
    /// The plain bytes just before this chunk, which its matches may refer to.
    pub history: Vec<u8>,
    pub plain: Vec<u8>,
    /// Plain bytes that follow `plain`, and which the compressing thread moves there.
    pub blocks: Vec<Bytes>,
    /// Of `plain` and `blocks` together.
    pub len: usize,
    pub is_last: bool,
    pub compressed: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub chunk_len: usize,
    pub history_len: usize,
    /// Whether the codec is so quick that copying a chunk together must be left to its thread.
    pub keeps_blocks: bool,
    /// The memory of the library's compressor.
    state_len: usize,
}

impl Layout {
    pub fn of(codec: FileCodec) -> Self {
        let (chunk_len, history_len, state_len) = match codec {
            FileCodec::Hadoop(Codec::Zlib | Codec::Gzip) => (512 << 10, DEFLATE_WINDOW, 512 << 10),
            // One block holds 899,981 bytes, after a first step that can make four bytes five.
            FileCodec::Hadoop(Codec::Bzip2) => (719_000, 0, Codec::Bzip2.encoder_memory()),
            // A frame starts with no history, so it is twice as long as the window.
            FileCodec::Hadoop(Codec::Zstd) => (4 << 20, 0, 1536 << 10),
            FileCodec::Hadoop(codec) => (2 * block::block_len(codec), 0, 384 << 10),
            FileCodec::Xz => (4 << 20, 0, 9 << 20),
            FileCodec::Lz4Frame => (1 << 20, 0, 64 << 10),
            FileCodec::SnappyFrame => (512 << 10, 0, 256 << 10),
        };
        let is_slow = matches!(
            codec,
            FileCodec::Hadoop(Codec::Zlib | Codec::Gzip | Codec::Bzip2) | FileCodec::Xz
        );
        Self { chunk_len, history_len, keeps_blocks: !is_slow, state_len }
    }

    pub fn memory(self) -> usize {
        let plain = (1 + usize::from(self.keeps_blocks)) * self.chunk_len;
        self.state_len + 2 * self.history_len + plain + longest_output(self.chunk_len)
    }
}

/// More than any codec makes of `len` bytes. LZ4's library asks for a tenth to spare.
fn longest_output(len: usize) -> usize {
    len + len.min(1 << 20) / 8 + 1024
}

/// A codec's state. Each variant's comment says what it makes of a chunk.
pub(super) enum ChunkCompressor {
    /// Raw deflate blocks that end on a byte.
    Deflate(flate2::Compress),
    /// A stream of one block.
    Bzip2,
    /// A frame.
    Zstd(CCtx<'static>),
    HadoopBlocks(Codec, BlockWriter),
    /// A stream.
    Xz,
    /// One block of a frame.
    Lz4Frame,
    /// A stream identifier and its chunks.
    SnappyFrame,
}

impl ChunkCompressor {
    pub fn new(codec: FileCodec) -> io::Result<Self> {
        Ok(match codec {
            FileCodec::Hadoop(Codec::Zlib | Codec::Gzip) => {
                Self::Deflate(flate2::Compress::new(flate2::Compression::default(), false))
            }
            FileCodec::Hadoop(Codec::Bzip2) => Self::Bzip2,
            FileCodec::Hadoop(Codec::Zstd) => {
                let mut context = CCtx::try_create().ok_or(ErrorKind::OutOfMemory)?;
                for parameter in
                    [CParameter::CompressionLevel(ZSTD_LEVEL), CParameter::ChecksumFlag(true)]
                {
                    context.set_parameter(parameter).map_err(zstd_error)?;
                }
                Self::Zstd(context)
            }
            FileCodec::Hadoop(codec) => Self::HadoopBlocks(codec, BlockWriter::new(codec)),
            FileCodec::Xz => Self::Xz,
            FileCodec::Lz4Frame => Self::Lz4Frame,
            FileCodec::SnappyFrame => Self::SnappyFrame,
        })
    }

    /// Fills `chunk.compressed`. The result depends on the chunk alone, not on earlier calls.
    pub fn compress(&mut self, chunk: &mut Chunk) -> io::Result<()> {
        chunk.plain.try_reserve_exact(chunk.len - chunk.plain.len())?;
        chunk.blocks.drain(..).for_each(|block| chunk.plain.extend_from_slice(&block));
        let (plain, out) = (&chunk.plain[..], &mut chunk.compressed);
        out.clear();
        out.try_reserve_exact(longest_output(plain.len()))?;
        match self {
            Self::Deflate(state) => deflate(state, chunk),
            Self::Bzip2 => {
                let mut stream = bzip2::bufread::BzEncoder::new(plain, bzip2::Compression::best());
                stream.read_to_end(out).map(drop)
            }
            Self::Zstd(context) => context.compress2(out, plain).map(drop).map_err(zstd_error),
            // Only an empty file has an empty chunk.
            Self::HadoopBlocks(_, writer) if plain.is_empty() => writer.write(&[], true, out),
            Self::HadoopBlocks(codec, writer) => {
                let mut blocks = plain.chunks(block::block_len(*codec));
                blocks.try_for_each(|block| writer.write(block, false, out))
            }
            Self::Xz => {
                let stream = liblzma::stream::Stream::new_easy_encoder(
                    XZ_PRESET,
                    liblzma::stream::Check::Crc64,
                )?;
                liblzma::bufread::XzEncoder::new_stream(plain, stream).read_to_end(out).map(drop)
            }
            Self::Lz4Frame => lz4_frame_block(plain, out),
            Self::SnappyFrame if plain.is_empty() => out.write_all(b"\xff\x06\0\0sNaPpY"),
            Self::SnappyFrame => {
                let mut stream = snap::write::FrameEncoder::new(out);
                stream.write_all(plain).and_then(|()| stream.flush())
            }
        }
    }
}

fn deflate(state: &mut flate2::Compress, chunk: &mut Chunk) -> io::Result<()> {
    let out = &mut chunk.compressed;
    if state.total_in() > 0 {
        // The library hashes a few bytes past the end of its input. A reset leaves the last chunk's
        // bytes there, so they are overwritten with the zeros that a new compressor has.
        state.reset();
        state.compress_vec(&[0; 2 * DEFLATE_WINDOW], out, FlushCompress::Finish)?;
        out.clear();
        state.reset();
    }
    if !chunk.history.is_empty() {
        state.set_dictionary(&chunk.history)?;
    }
    let flush = if chunk.is_last { FlushCompress::Finish } else { FlushCompress::Sync };
    state.compress_vec(&chunk.plain, out, flush)?;
    assert!(out.len() < out.capacity(), "deflate stops early only when its output is full");
    Ok(())
}

fn lz4_frame_block(plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    // A block of length 0 would end the frame.
    if plain.is_empty() {
        return Ok(());
    }
    out.resize(4 + lz4_flex::block::get_maximum_output_size(plain.len()), 0);
    let len = lz4_flex::block::compress_into(plain, &mut out[4..]).map_err(io::Error::other)?;
    let word = if len < plain.len() {
        out.truncate(4 + len);
        len as u32
    } else {
        out.truncate(4);
        out.extend_from_slice(plain);
        plain.len() as u32 | lz4_frame::STORED
    };
    out[..4].copy_from_slice(&word.to_le_bytes());
    let checksum = XxHash32::oneshot(0, &out[4..]);
    out.write_all(&checksum.to_le_bytes())
}
