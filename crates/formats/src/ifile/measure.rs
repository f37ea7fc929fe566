//! Finds the lengths of a segment that has no index.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use super::{CHECKSUM_LEN, SegmentLen};
use crate::{Codec, invalid, vint};

/// More bytes than any codec writes after the last of its data.
const MAX_TRAILER_LEN: usize = 64;

/// Reads the segment at the start of `source`, checks its CRC, and gives its lengths.
pub fn measure(source: impl BufRead, codec: Option<Codec>) -> io::Result<SegmentLen> {
    let mut stored = ChecksumReader { source, crc: crc32fast::Hasher::new(), len: 0 };
    let lengths = match codec {
        None => skip_body(&mut stored).and_then(|raw| stored.finish(raw, 0)),
        Some(codec) => skip_body(BufReader::new(codec.decoder(&mut stored)?))
            .and_then(|raw| stored.finish(raw, MAX_TRAILER_LEN)),
    };
    lengths.map_err(|cause| match cause.kind() {
        ErrorKind::UnexpectedEof => invalid("the segment is cut short"),
        _ => cause,
    })
}

/// Reads up to and including the end marker, and counts the bytes.
fn skip_body(body: impl Read) -> io::Result<u64> {
    let mut body = body.take(u64::MAX);
    loop {
        match (vint::read_i32(&mut body)?, vint::read_i32(&mut body)?) {
            (-1, -1) => return Ok(u64::MAX - body.limit()),
            (key @ 0.., value @ 0..) => {
                io::copy(&mut body.by_ref().take(key as u64 + value as u64), &mut io::sink())?;
            }
            (key, value) => return Err(invalid(format!("a record has lengths {key} and {value}"))),
        }
    }
}

/// Counts and sums the bytes that are consumed, rather than those that are buffered.
struct ChecksumReader<R> {
    source: R,
    crc: crc32fast::Hasher,
    len: u64,
}

impl<R: BufRead> ChecksumReader<R> {
    /// Looks for the CRC within `slack` bytes, since a decoder may leave its trailer unread.
    fn finish(&mut self, raw: u64, slack: usize) -> io::Result<SegmentLen> {
        let mut stated = [0; CHECKSUM_LEN as usize];
        self.source.read_exact(&mut stated)?;
        for skipped in 0..=slack as u64 {
            if self.crc.clone().finalize() == u32::from_be_bytes(stated) {
                return Ok(SegmentLen { raw, part: self.len + skipped + CHECKSUM_LEN });
            }
            self.crc.update(&stated[..1]);
            stated.rotate_left(1);
            if self.source.read(&mut stated[3..])? == 0 {
                break;
            }
        }
        Err(invalid("its checksum does not match"))
    }
}

impl<R: BufRead> Read for ChecksumReader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(out)?;
        self.consume(len);
        Ok(len)
    }
}

impl<R: BufRead> BufRead for ChecksumReader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.source.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        // The bytes are already buffered, so asking for them again cannot fail.
        if len > 0
            && let Ok(buffered) = self.source.fill_buf()
        {
            self.crc.update(&buffered[..len]);
        }
        self.source.consume(len);
        self.len += len as u64;
    }
}
