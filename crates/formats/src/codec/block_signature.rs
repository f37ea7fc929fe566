//! Recognises Hadoop's Snappy and LZ4 files, which have no magic number.
//!
//! Both start with two plausible sizes. Following the first chunk's literals and matches, as far as
//! the head of the file goes, then shows which codec made it, if either did.

use super::block::MAX_CHUNK_LEN;

/// The least that a chunk holds when it is not the only one of its block.
const LEAST_PARTIAL_CHUNK: usize = 512;

/// The plain size of a stream with no content, which is all that such a stream holds.
const EMPTY_STREAM: &[u8] = &[0; 4];

pub(super) fn is_snappy(head: &[u8]) -> bool {
    head == EMPTY_STREAM || Chunk::first(head).is_some_and(|chunk| chunk.fits(Chunk::walk_snappy))
}

pub(super) fn is_lz4(head: &[u8]) -> bool {
    Chunk::first(head).is_some_and(|chunk| chunk.fits(Chunk::walk_lz4))
}

struct Chunk<'a> {
    /// The part of the chunk that lies in the head, and has not been walked.
    bytes: &'a [u8],
    /// Whether the head holds all of the chunk.
    is_whole: bool,
    block_len: usize,
    produced: usize,
}

impl<'a> Chunk<'a> {
    fn first(mut head: &'a [u8]) -> Option<Self> {
        while let Some(rest) = head.strip_prefix(EMPTY_STREAM) {
            head = rest;
        }
        let mut size = || Some(u32::from_be_bytes(head.split_off(..4)?.try_into().ok()?) as usize);
        let (block_len, len) = (size()?, size()?);
        let longest = MAX_CHUNK_LEN.min(block_len.saturating_add(block_len / 6 + 32));
        ((2..=longest).contains(&len) && head.len() >= 2).then(|| {
            let bytes = &head[..len.min(head.len())];
            Self { bytes, is_whole: bytes.len() == len, block_len, produced: 0 }
        })
    }

    /// `walk` gives `None` if the bytes end in the middle of an element.
    fn fits(mut self, walk: fn(&mut Self) -> Option<bool>) -> bool {
        let is_sound = match walk(&mut self) {
            Some(is_sound) if self.is_whole => {
                is_sound && self.produced >= self.block_len.min(LEAST_PARTIAL_CHUNK)
            }
            outcome => outcome.unwrap_or(!self.is_whole),
        };
        is_sound && self.produced <= self.block_len
    }

    fn walk_snappy(&mut self) -> Option<bool> {
        let header_len = 1 + self.bytes.iter().take_while(|&&byte| byte >= 0x80).count();
        let Ok(stated) = snap::raw::decompress_len(self.bytes.split_off(..header_len)?) else {
            return Some(false);
        };
        if !(self.block_len.min(LEAST_PARTIAL_CHUNK)..=self.block_len).contains(&stated) {
            return Some(false);
        }
        while let Some(tag) = self.number(1) {
            let (len, distance) = match (tag & 3, tag >> 2) {
                (0, short @ ..60) => (short + 1, None),
                (0, long) => (self.number(long - 59)?.saturating_add(1), None),
                (1, bits) => (4 + (bits & 7), Some(bits >> 3 << 8 | self.number(1)?)),
                (2, bits) => (bits + 1, Some(self.number(2)?)),
                (_, bits) => (bits + 1, Some(self.number(4)?)),
            };
            match distance {
                None => self.literals(len)?,
                Some(distance) if self.copy(distance, len) => {}
                Some(_) => return Some(false),
            }
        }
        Some(!self.is_whole || self.produced == stated)
    }

    fn walk_lz4(&mut self) -> Option<bool> {
        loop {
            let token = self.number(1)?;
            let literals = self.lz4_length(token >> 4)?;
            self.literals(literals)?;
            if self.bytes.is_empty() {
                return Some(true);
            }
            let (distance, len) = (self.number(2)?, 4 + self.lz4_length(token & 15)?);
            if !self.copy(distance, len) {
                return Some(false);
            }
        }
    }

    /// A length of 15 goes on in the bytes that follow, up to one that is not 255.
    fn lz4_length(&mut self, mut len: usize) -> Option<usize> {
        let mut goes_on = len == 15;
        while goes_on {
            let more = self.number(1)?;
            (len, goes_on) = (len + more, more == 255);
        }
        Some(len)
    }

    fn number(&mut self, len: usize) -> Option<usize> {
        let digits = self.bytes.split_off(..len)?.iter().rev();
        Some(digits.fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn literals(&mut self, len: usize) -> Option<()> {
        self.produced = self.produced.saturating_add(len);
        self.bytes.split_off(..len).map(drop)
    }

    /// Counts a match. False if it starts before the chunk does.
    fn copy(&mut self, distance: usize, len: usize) -> bool {
        let is_sound = (1..=self.produced).contains(&distance);
        self.produced += len;
        is_sound
    }
}
