//! Reads a bzip2 file from the middle, so that several tasks can share it.
//!
//! Blocks are independent and start with a magic number, but at any bit:
//!
//! ```text
//! file   = stream+
//! stream = "BZh" level (block-magic crc data)* end-magic crc-of-crcs padding-to-a-byte
//! ```
//!
//! To start in mid-stream, we give the decompressor a header of our own and then the file's bits,
//! shifted onto byte boundaries. Feeding pauses at every magic number. One that comes after output
//! is a true boundary, since a block yields nothing until all of it has been fed.

mod bits;

use std::io::{self, ErrorKind, Read, Seek};
use std::ops::Range;

use bzip2::{Decompress, Status};

use crate::{Codec, invalid};
pub(crate) use bits::{BLOCK_MAGIC, STREAM_END_MAGIC};
use bits::{Bits, CRC_BITS, MAGIC_BITS, Magic, STRIDE};

/// Announces the largest block size, which suits every block.
const STAND_IN_HEADER: &[u8] = b"BZh9";

/// The plain bytes of a bzip2 file, from the first block that starts in a range of its bytes.
///
/// Reading goes on to the end of the file, so that a record can be followed past
/// [`Self::plain_end`]. Callers must read until that is known: a split cannot tell damage in its
/// first block from a false magic number, so it is the split before it that reports the damage.
pub struct SplitReader<R> {
    bits: Bits<R>,
    /// The bit at which the range ends.
    end: u64,
    /// The stream being read, or `None` once there is no more.
    stream: Option<Stream>,
    plain_len: u64,
    plain_end: Option<u64>,
    /// The bit at which the block that last gave output starts.
    block: u64,
}

/// A decompressor, and how far it has been fed.
struct Stream {
    decompressor: Decompress,
    /// Whether the decompressor started at the stream's own header, and so can check the checksum at the end.
    is_whole: bool,
    input: Vec<u8>,
    input_used: usize,
    /// The bit after `input`.
    fed: u64,
    /// The magic number at which `input` stops.
    pause: Option<(u64, Magic)>,
    /// The bit at which the block being fed starts; `None` once it has given output.
    next_block: Option<u64>,
}

impl Stream {
    fn whole(bit: u64) -> Self {
        Self {
            decompressor: Decompress::new(false),
            is_whole: true,
            input: Vec::new(),
            input_used: 0,
            fed: bit,
            pause: None,
            next_block: None,
        }
    }

    fn from_block(bit: u64) -> Self {
        let (input, pause) = (STAND_IN_HEADER.to_vec(), Some((bit, Magic::Block)));
        Self { is_whole: false, input, pause, ..Self::whole(bit) }
    }

    /// Decompresses what has been fed. Gives the bytes produced, and whether the stream ended.
    fn step(&mut self, out: &mut [u8]) -> io::Result<(usize, bool)> {
        let state = &mut self.decompressor;
        let (consumed, produced) = (state.total_in(), state.total_out());
        let status = state.decompress(&self.input[self.input_used..], out).map_err(|error| {
            Codec::Bzip2.damaged(format!("{error}, before offset {}", self.fed.div_ceil(8)))
        })?;
        self.input_used += (state.total_in() - consumed) as usize;
        Ok(((state.total_out() - produced) as usize, status == Status::StreamEnd))
    }

    /// Takes in the bits up to the next magic number that starts at `search_from` or later.
    fn feed(&mut self, bits: &mut Bits<impl Read + Seek>, search_from: u64) -> io::Result<()> {
        self.pause = bits.find(search_from..self.fed + STRIDE * 8)?;
        let len = self.pause.map_or(STRIDE, |(bit, _)| (bit - self.fed).div_ceil(8));
        bits.copy(self.fed, len, &mut self.input)?;
        if self.input.is_empty() && self.pause.is_none() {
            return Err(Codec::Bzip2.truncated());
        }
        self.input_used = 0;
        self.fed += self.input.len() as u64 * 8;
        Ok(())
    }
}

impl<R: Read + Seek> SplitReader<R> {
    /// A `range` that starts at 0 reads from the start of the file. Any other reads nothing unless
    /// a block starts in it.
    pub fn new(source: R, range: Range<u64>) -> io::Result<Self> {
        let mut bits = Bits::new(source)?;
        let [start, end] = [range.start, range.end].map(|at| at.saturating_mul(8).min(bits.len()));
        // A last block that is cut short looks like a false magic number to the range that owns it.
        if end == bits.len() && !bits.ends_with_stream()? {
            return Err(invalid("the bzip2 data is truncated, or followed by other bytes"));
        }
        let mut reader =
            Self { bits, end, stream: None, plain_len: 0, plain_end: None, block: start };
        if range.start == 0 {
            reader.stream = Some(Stream::whole(0));
        } else {
            reader.start_at_block(start)?;
        }
        Ok(reader)
    }

    /// How many plain bytes the range's own blocks hold. It is known once a read has given bytes
    /// beyond them, or has met the end of the file.
    pub fn plain_end(&self) -> Option<u64> {
        self.plain_end
    }

    /// The offset in the file of the block being read.
    pub fn position(&self) -> u64 {
        self.block / 8
    }

    /// Starts at the first block magic from `bit` to the end of the range, if there is one.
    fn start_at_block(&mut self, mut bit: u64) -> io::Result<()> {
        self.stream = None;
        while self.stream.is_none() && bit < self.end {
            let until = self.end.min(bit + STRIDE * 8);
            let found = self.bits.find(bit..until)?;
            bit = found.map_or(until, |(at, _)| at + 1);
            if let Some((at, Magic::Block)) = found {
                (self.block, self.stream) = (at, Some(Stream::from_block(at)));
            }
        }
        Ok(())
    }

    /// Moves on to the stream at `bit`, where the last one ended, or after the padding there.
    fn start_at_header(&mut self, bit: u64) -> io::Result<()> {
        if bit > self.bits.len() {
            return Err(Codec::Bzip2.truncated());
        }
        let bit = self.bits.skip_zeros(bit / 8)? * 8;
        self.stream = (bit < self.bits.len()).then(|| Stream::whole(bit));
        Ok(())
    }

    fn decompress(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.stream {
            let (produced, ended) = stream.step(out)?;
            if produced > 0 {
                self.block = stream.next_block.take().unwrap_or(self.block);
            }
            let unused = (stream.input.len() - stream.input_used) as u64;
            if ended {
                let next = (stream.fed - unused * 8).next_multiple_of(8);
                self.start_at_header(next)?;
            } else if produced == 0 && unused == 0 {
                match (stream.pause, stream.next_block) {
                    (Some((bit, Magic::StreamEnd)), None) if !stream.is_whole => {
                        self.start_at_header((bit + MAGIC_BITS + CRC_BITS).next_multiple_of(8))?;
                    }
                    (Some((bit, _)), next_block) => {
                        stream.next_block = next_block.or(Some(bit));
                        stream.feed(&mut self.bits, stream.fed.max(bit + 1))?;
                    }
                    (None, _) => stream.feed(&mut self.bits, stream.fed)?,
                }
            }
            if produced > 0 {
                return Ok(produced);
            }
        }
        Ok(0)
    }

    /// Whether we started at a magic number that has yet to prove itself with output.
    fn is_guessing(&self) -> bool {
        // A read that fails may have had output, which only the decompressor's own count shows.
        let is_unproven =
            |stream: &Stream| !stream.is_whole && stream.decompressor.total_out() == 0;
        self.plain_len == 0 && self.stream.as_ref().is_some_and(is_unproven)
    }
}

impl<R: Read + Seek> Read for SplitReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if out.is_empty() {
            return Ok(0);
        }
        let len = loop {
            match self.decompress(out) {
                Err(error) if error.kind() == ErrorKind::InvalidData && self.is_guessing() => {
                    self.start_at_block(self.block + 1)?;
                }
                result => break result?,
            }
        };
        if len == 0 || self.block >= self.end {
            self.plain_end.get_or_insert(self.plain_len);
        }
        self.plain_len += len as u64;
        Ok(len)
    }
}
