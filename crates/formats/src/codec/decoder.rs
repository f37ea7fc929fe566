//! Decompresses a source whose codec is known.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use super::block::BlockReader;
use super::lz4_frame::FrameReader;
use super::stream_reader::StreamReader;
use super::{Codec, DecoderMemory, FileCodec};

/// Reads the plain bytes of one compressed stream, or of several in a row.
///
/// Damage and truncation are errors of kind `InvalidData`; the source's own errors pass through
/// unchanged. A decoder that has reached the end carries on if its source is given more.
pub struct Decoder<R> {
    source: R,
    framing: Framing,
    memory: DecoderMemory,
}

enum Framing {
    Stream(StreamReader),
    Blocks(BlockReader),
    Lz4Frames(FrameReader),
}

thread_local! {
    /// The state of the last decoder that this thread recycled. A task opens thousands of small
    /// segments in a row, and making the state costs more than decoding one.
    static SPARE: Cell<Option<(Codec, Framing)>> = const { Cell::new(None) };
}

impl<R: BufRead> Decoder<R> {
    /// A decoder with the state that this thread last recycled, if that is of the same codec.
    pub(crate) fn reusing_spare(codec: Codec, source: R) -> io::Result<Self> {
        match SPARE.take().filter(|&(spare, _)| spare == codec) {
            Some((_, framing)) => Ok(Self { source, framing, memory: DecoderMemory::default() }),
            None => codec.decoder(source),
        }
    }

    /// Keeps the state for [`Self::reusing_spare`]. The decoder must have reached its end.
    pub(crate) fn recycle(mut self, codec: Codec) -> io::Result<()> {
        if let Framing::Stream(reader) = &mut self.framing {
            reader.reset()?;
        }
        SPARE.set(Some((codec, self.framing)));
        Ok(())
    }

    pub(super) fn new(codec: FileCodec, source: R, memory: DecoderMemory) -> io::Result<Self> {
        let framing = match codec {
            FileCodec::Hadoop(codec @ (Codec::Snappy | Codec::Lz4)) => {
                Framing::Blocks(BlockReader::new(codec))
            }
            FileCodec::Lz4Frame => Framing::Lz4Frames(FrameReader::default()),
            FileCodec::SnappyFrame => {
                unreachable!("FileDecoder leaves Snappy's frames to its library")
            }
            _ => Framing::Stream(StreamReader::new(codec)?),
        };
        Ok(Self { source, framing, memory })
    }

    pub fn get_ref(&self) -> &R {
        &self.source
    }

    pub fn get_mut(&mut self) -> &mut R {
        &mut self.source
    }

    pub fn into_inner(self) -> R {
        self.source
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let Self { source, framing, memory } = self;
        match framing {
            _ if out.is_empty() => Ok(0),
            Framing::Stream(reader) => reader.read(source, out, memory),
            Framing::Lz4Frames(reader) => reader.read(source, out, memory),
            Framing::Blocks(reader) => reader.read(source, out, memory),
        }
    }
}
