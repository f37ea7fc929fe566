//! Reading a segment's bytes, checked against its CRC and its lengths.

use std::io::{self, BufReader, Read};

use super::{CHECKSUM_LEN, SegmentLen};
use crate::codec::{Codec, Decoder};
use crate::invalid;

/// The stored bytes of a segment, without the CRC. The read that takes the last of them fails if
/// the CRC does not match.
pub struct Stored<R> {
    source: R,
    left: u64,
    crc: crc32fast::Hasher,
}

impl<R: Read> Stored<R> {
    /// Reads `part_len` bytes of `source`, and no more.
    pub fn new(source: R, part_len: u64) -> io::Result<Self> {
        if part_len <= CHECKSUM_LEN {
            return Err(invalid(format!("a segment cannot be {part_len} bytes long")));
        }
        Ok(Self { source, left: part_len - CHECKSUM_LEN, crc: crc32fast::Hasher::new() })
    }

    /// The CRC of what was read so far.
    pub fn checksum(&self) -> u32 {
        self.crc.clone().finalize()
    }

    fn verify(&mut self) -> io::Result<()> {
        let mut stated = [0; CHECKSUM_LEN as usize];
        self.source.read_exact(&mut stated).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => cut_short(),
            _ => cause,
        })?;
        let (stated, actual) = (u32::from_be_bytes(stated), self.checksum());
        if stated != actual {
            return Err(invalid(format!("its checksum is {actual:08x}, not {stated:08x}")));
        }
        Ok(())
    }
}

impl<R: Read> Read for Stored<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let len = self.source.read(&mut buffer[..wanted])?;
        if len == 0 {
            return Err(cut_short());
        }
        self.crc.update(&buffer[..len]);
        if self.left == len as u64 {
            self.verify()?;
        }
        self.left -= len as u64;
        Ok(len)
    }
}

fn cut_short() -> io::Error {
    invalid("the segment is cut short")
}

/// The records and end marker of a segment, decompressed. The read that takes the last of them
/// fails if the CRC or a length does not match.
pub struct Body<R: Read> {
    bytes: BodyBytes<R>,
    left: u64,
}

enum BodyBytes<R: Read> {
    Plain(Stored<R>),
    Compressed(Codec, Box<Decoder<BufReader<Stored<R>>>>),
    /// Decompressed and checked already.
    Decoded(io::Cursor<Vec<u8>>),
}

impl<R: Read> Body<R> {
    pub fn new(source: R, len: SegmentLen, codec: Option<Codec>) -> io::Result<Self> {
        let stored = Stored::new(source, len.part)?;
        if len.raw < 2 || codec.is_none() && len.raw != stored.left {
            return Err(invalid(format!("{} stored bytes cannot hold {}", len.part, len.raw)));
        }
        let bytes = match codec {
            None => BodyBytes::Plain(stored),
            Some(codec) => {
                let decoder = Decoder::reusing_spare(codec, BufReader::new(stored))?;
                BodyBytes::Compressed(codec, decoder.into())
            }
        };
        Ok(Self { bytes, left: len.raw })
    }

    /// Reads the whole body into memory, which frees its decoder and its source.
    pub(super) fn decoded(mut self) -> io::Result<Self> {
        let mut plain = vec![0; self.left as usize];
        self.read_exact(&mut plain)?;
        Ok(Self { left: plain.len() as u64, bytes: BodyBytes::Decoded(io::Cursor::new(plain)) })
    }

    /// Checks that a decoder has no more to give, and recycles it.
    fn finish(&mut self) -> io::Result<()> {
        let finished = std::mem::replace(&mut self.bytes, BodyBytes::Decoded(Default::default()));
        let BodyBytes::Compressed(codec, mut decoder) = finished else { return Ok(()) };
        if decoder.read(&mut [0])? != 0 {
            return Err(invalid("the segment is longer than its stated length"));
        }
        // The CRC is checked at the last stored byte, which a codec may not need.
        io::copy(decoder.get_mut(), &mut io::sink())?;
        decoder.recycle(codec)
    }

    /// How many bytes are still to come.
    pub fn left(&self) -> u64 {
        self.left
    }
}

impl<R: Read> Read for Body<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.left.min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let len = match &mut self.bytes {
            BodyBytes::Plain(stored) => stored.read(&mut buffer[..wanted])?,
            BodyBytes::Compressed(_, decoder) => decoder.read(&mut buffer[..wanted])?,
            BodyBytes::Decoded(plain) => plain.read(&mut buffer[..wanted])?,
        };
        if len == 0 {
            return Err(cut_short());
        } else if len as u64 == self.left {
            self.finish()?;
        }
        self.left -= len as u64;
        Ok(len)
    }
}
