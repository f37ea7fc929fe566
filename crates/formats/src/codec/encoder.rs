use std::io::{self, Write};

use super::Codec;
use super::block::{self, BlockWriter};
use super::stream_writer::{self, StreamWriter};

/// Compresses what is written to it. The stream is complete only after [`Self::finish`].
///
/// The libraries get their input in pieces of one size, so the compressed bytes do not depend on
/// how the writes were cut.
pub struct Encoder<W> {
    sink: W,
    framing: Framing,
    piece: Vec<u8>,
    piece_len: usize,
}

enum Framing {
    Stream(StreamWriter),
    Blocks(BlockWriter),
}

impl<W: Write> Encoder<W> {
    pub(super) fn new(codec: Codec, sink: W) -> io::Result<Self> {
        let (framing, piece_len) = match codec {
            Codec::Snappy | Codec::Lz4 => {
                (Framing::Blocks(BlockWriter::new(codec)), block::block_len(codec))
            }
            _ => (Framing::Stream(StreamWriter::new(codec)), stream_writer::CHUNK_LEN),
        };
        Ok(Self { sink, framing, piece: Vec::with_capacity(piece_len), piece_len })
    }

    pub fn get_ref(&self) -> &W {
        &self.sink
    }

    pub fn get_mut(&mut self) -> &mut W {
        &mut self.sink
    }

    /// Completes the stream. What is written next starts another, with the same buffers.
    pub fn end_stream(&mut self) -> io::Result<()> {
        self.compress_piece(true)
    }

    /// Completes the stream and gives back the sink, unflushed.
    pub fn finish(mut self) -> io::Result<W> {
        self.end_stream()?;
        Ok(self.sink)
    }

    fn compress_piece(&mut self, last: bool) -> io::Result<()> {
        match &mut self.framing {
            Framing::Stream(writer) => writer.write(&self.piece, last, &mut self.sink)?,
            Framing::Blocks(writer) => writer.write(&self.piece, last, &mut self.sink)?,
        }
        self.piece.clear();
        Ok(())
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.piece.len() == self.piece_len && !bytes.is_empty() {
            self.compress_piece(false)?;
        }
        let len = bytes.len().min(self.piece_len - self.piece.len());
        self.piece.extend_from_slice(&bytes[..len]);
        Ok(len)
    }

    /// Flushes the sink alone, because flushing the compressor would change its output.
    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
