//! Compresses on the caller's thread, for segments and SequenceFiles.

use std::io::{self, Write};

use super::Codec;
use super::block::{self, BlockWriter};
use super::stream_writer::{self, StreamWriter};

/// The state of a codec, which is costly to make and so serves one stream after another.
///
/// The libraries get their input in pieces of one size, so the compressed bytes do not depend on
/// how the writes were cut.
pub struct Compressor {
    framing: Framing,
    piece: Vec<u8>,
    piece_len: usize,
}

enum Framing {
    Stream(StreamWriter),
    Blocks(BlockWriter),
}

const SHORT_BLOCK: usize = 32 << 10;

impl Compressor {
    /// A block, packed and plain, and the buffer before them.
    pub const SHORT_BLOCKS_DECODER_MEMORY: usize = 2 * SHORT_BLOCK + (68 << 10);

    /// A compressor whose streams take [`Codec::segment_decoder_memory`] to read.
    pub fn for_segments(codec: Codec) -> Self {
        Self::new(codec, Some(super::SEGMENT_WINDOW_LOG))
    }

    /// LZ4 in blocks so short that a merge can read hundreds of streams: each takes
    /// [`Self::SHORT_BLOCKS_DECODER_MEMORY`].
    pub fn with_short_blocks() -> Self {
        let framing = Framing::Blocks(BlockWriter::new(Codec::Lz4));
        Self { framing, piece: Vec::with_capacity(SHORT_BLOCK), piece_len: SHORT_BLOCK }
    }

    fn new(codec: Codec, zstd_window_log: Option<u32>) -> Self {
        let (framing, piece_len) = match codec {
            Codec::Snappy | Codec::Lz4 => {
                (Framing::Blocks(BlockWriter::new(codec)), block::block_len(codec))
            }
            _ => {
                let writer = StreamWriter::new(codec, zstd_window_log);
                (Framing::Stream(writer), stream_writer::piece_len(codec))
            }
        };
        Self { framing, piece: Vec::with_capacity(piece_len), piece_len }
    }

    /// Adds `bytes` to the current stream, or starts one.
    pub fn write(&mut self, mut bytes: &[u8], sink: &mut impl Write) -> io::Result<()> {
        while !bytes.is_empty() {
            if self.piece.len() == self.piece_len {
                self.compress_piece(false, sink)?;
            }
            let (fitting, rest) =
                bytes.split_at(bytes.len().min(self.piece_len - self.piece.len()));
            self.piece.extend_from_slice(fitting);
            bytes = rest;
        }
        Ok(())
    }

    pub fn end_stream(&mut self, sink: &mut impl Write) -> io::Result<()> {
        self.compress_piece(true, sink)
    }

    fn compress_piece(&mut self, last: bool, sink: &mut impl Write) -> io::Result<()> {
        match &mut self.framing {
            Framing::Stream(writer) => writer.write(&self.piece, last, sink)?,
            Framing::Blocks(writer) => writer.write(&self.piece, last, sink)?,
        }
        self.piece.clear();
        Ok(())
    }
}

/// Compresses what is written to it. The stream is complete only after [`Self::finish`].
pub struct Encoder<W> {
    sink: W,
    compressor: Compressor,
}

impl<W: Write> Encoder<W> {
    pub(super) fn new(codec: Codec, sink: W) -> io::Result<Self> {
        Ok(Self { sink, compressor: Compressor::new(codec, None) })
    }

    pub fn get_ref(&self) -> &W {
        &self.sink
    }

    pub fn get_mut(&mut self) -> &mut W {
        &mut self.sink
    }

    /// Completes the stream. What is written next starts another, with the same buffers.
    pub fn end_stream(&mut self) -> io::Result<()> {
        self.compressor.end_stream(&mut self.sink)
    }

    /// Completes the stream and gives back the sink, unflushed.
    pub fn finish(mut self) -> io::Result<W> {
        self.end_stream()?;
        Ok(self.sink)
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.compressor.write(bytes, &mut self.sink).map(|()| bytes.len())
    }

    /// Flushes the sink alone, because flushing the compressor would change its output.
    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
