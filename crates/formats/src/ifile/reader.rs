//! Reads a segment as blocks of whole records.

use std::io::{self, Read};
use std::ops::{ControlFlow, Range};

use super::record::{Header, header, lengths};
use super::{Body, Located, SegmentLen};
use crate::codec::Codec;
use crate::invalid;

/// Whole records, back to back, for [`super::RecordTypes::locate`] to step through.
#[derive(Default)]
pub struct Block {
    /// The buffer is never shortened between uses, so that reading into it needs no zeroing.
    buffer: Vec<u8>,
    len: usize,
    records: usize,
}

impl Block {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    /// The memory that the block holds.
    pub fn capacity(&self) -> usize {
        self.buffer.capacity()
    }

    pub fn records(&self) -> usize {
        self.records
    }

    pub fn clear(&mut self) {
        (self.len, self.records) = (0, 0);
    }

    /// Appends `bytes` to a block that no reader fills, and returns where they lie.
    #[inline]
    pub fn append(&mut self, bytes: &[u8]) -> Range<usize> {
        self.buffer.truncate(self.len);
        self.buffer.extend_from_slice(bytes);
        std::mem::replace(&mut self.len, self.buffer.len())..self.len
    }

    /// Each record's key and value as they are serialised, for when their types are unknown.
    pub fn serialized(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let mut rest = self.bytes();
        std::iter::from_fn(move || {
            let (key, value, head) = lengths(rest)?;
            rest = &rest[head..];
            Some((rest.split_off(..key as usize)?, rest.split_off(..value as usize)?))
        })
    }

    /// Takes in the whole records among the first `filled` bytes, and says what follows them:
    /// `None` if `visit` wants no more.
    #[inline]
    fn scan(&mut self, filled: usize, visit: &mut impl Visit) -> io::Result<Option<Header>> {
        let bytes = &self.buffer[..filled];
        let (mut at, mut records) = (0, 0);
        let next = loop {
            match header(&bytes[at..])? {
                Header::Record { key_start, value_start, len } if len <= filled - at => {
                    let (key, value) =
                        (at + key_start..at + value_start, at + value_start..at + len);
                    (at, records) = (at + len, records + 1);
                    if visit(bytes, Located { key, value })?.is_break() {
                        break None;
                    }
                }
                next => break Some(next),
            }
        };
        (self.len, self.records) = (at, records);
        Ok(next)
    }
}

/// A callback for each record. It gets the block's bytes and the place of the serialised key and
/// value, and may end the block after that record.
pub trait Visit: FnMut(&[u8], Located) -> io::Result<ControlFlow<()>> {}

impl<F: FnMut(&[u8], Located) -> io::Result<ControlFlow<()>>> Visit for F {}

/// What a [`SegmentReader`] holds because of `codec`. A segment that is smaller than a decoder is
/// decompressed at once, so that a merge of many small segments needs only one decoder.
pub fn decoding_memory(len: SegmentLen, codec: Option<Codec>) -> usize {
    codec.map_or(0, |codec| len.raw.min(codec.segment_decoder_memory() as u64) as usize)
}

/// Reads one segment. Its CRC is checked before its last block is handed out.
pub struct SegmentReader<R: Read> {
    body: Body<R>,
    /// The start of the record that the last block had no room for.
    carried: Vec<u8>,
    record_limit: usize,
    finished: bool,
}

impl<R: Read> SegmentReader<R> {
    /// A record longer than `record_limit` counts as damage, which bounds what damage can cost.
    pub fn new(
        source: R,
        len: SegmentLen,
        codec: Option<Codec>,
        record_limit: usize,
    ) -> io::Result<Self> {
        let mut body = Body::new(source, len, codec)?;
        if codec.is_some() && decoding_memory(len, codec) as u64 == len.raw {
            body = body.decoded()?;
        }
        Ok(Self { body, carried: Vec::new(), record_limit, finished: false })
    }

    /// Whether every record has been handed out.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// Refills `block` with about `size` bytes of records, or with one record that is longer.
    /// Returns false, leaving it empty, when there are no more.
    pub fn read_block(&mut self, block: &mut Block, size: usize) -> io::Result<bool> {
        self.read_block_with(block, size, |_: &[u8], _| Ok(ControlFlow::Continue(())))
    }

    /// Like [`Self::read_block`], and calls `visit` for each record while it is still in the cache.
    #[inline]
    pub fn read_block_with(
        &mut self,
        block: &mut Block,
        size: usize,
        mut visit: impl Visit,
    ) -> io::Result<bool> {
        (block.len, block.records) = (0, 0);
        if self.finished {
            return Ok(false);
        }
        let mut filled = self.carried.len();
        let available = filled.saturating_add(self.body.left() as usize);
        let mut wanted = size.max(filled + 1).min(available);
        if block.buffer.len() < wanted {
            // A little to spare lets later blocks of about this size reuse the buffer.
            block.buffer = vec![0; (wanted + wanted / 16).min(available)];
        }
        block.buffer[..filled].copy_from_slice(&self.carried);
        loop {
            if block.buffer.len() < wanted {
                block.buffer.reserve_exact(wanted - block.buffer.len());
                block.buffer.resize(wanted, 0);
            }
            self.body.read_exact(&mut block.buffer[filled..wanted])?;
            filled = wanted;
            let Some(next) = block.scan(filled, &mut visit)? else { break };
            wanted = match next {
                Header::End if block.len + 2 == available => {
                    // The marker is the last two bytes, so reading it has checked the CRC.
                    self.finished = true;
                    return Ok(block.len > 0);
                }
                Header::End => return Err(invalid("the segment goes on after its end marker")),
                _ if filled == available => return Err(invalid("the segment has no end marker")),
                _ if block.len > 0 => break,
                Header::Record { len, .. } if len > self.record_limit || len > available => {
                    return Err(invalid(format!("a record claims to be {len} bytes long")));
                }
                Header::Record { len, .. } => len,
                Header::Incomplete => filled + 1,
            };
        }
        self.carried.clear();
        self.carried.extend_from_slice(&block.buffer[block.len..filled]);
        Ok(true)
    }
}
