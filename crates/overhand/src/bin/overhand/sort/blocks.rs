//! Hands out the lines of several files to the threads of a sort, a block at a time.

use std::path::PathBuf;

use anyhow::Result;

use super::input::{self, Input};
use super::options::Options;

/// Small enough to be still in the core's cache when its lines are looked at.
pub const BLOCK_LEN: usize = 256 << 10;

pub struct Blocks<'a> {
    waiting: &'a [PathBuf],
    current: Option<Input<'a>>,
    /// The bytes that have been read and not handed out. They begin a line.
    carried: Vec<u8>,
    /// The bytes that have been handed out.
    position: u64,
    /// Whether no block is given for now: a long line comes next, or a read has failed.
    is_paused: bool,
    terminator: u8,
    /// A line that outgrows this is not put in a block.
    long_line: usize,
    line_limit: usize,
    decoder_memory: Option<usize>,
}

/// Whole lines, each with its terminator.
#[derive(Default)]
pub struct Block {
    /// Never shortened, so that reading into it needs no zeroing.
    buffer: Vec<u8>,
    len: usize,
    /// The offset of its first line in all of the input.
    pub position: u64,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

impl<'a> Blocks<'a> {
    pub fn new(options: &'a Options, terminator: u8, long_line: usize) -> Self {
        Self {
            waiting: &options.inputs,
            current: None,
            carried: Vec::new(),
            position: 0,
            is_paused: false,
            terminator,
            long_line,
            line_limit: input::line_limit(options),
            decoder_memory: input::decoder_memory(options, 1),
        }
    }

    /// Refills `block`. Returns false at the end, and when [`Self::long_line`] is due.
    pub fn next(&mut self, block: &mut Block) -> Result<bool> {
        if std::mem::replace(&mut self.is_paused, true) {
            return Ok(false);
        }
        let mut filled = self.carried.len();
        make_room(&mut block.buffer, filled)[..filled].copy_from_slice(&self.carried);
        // What a long line has left over may hold whole lines.
        let mut searched = 0;
        block.len = loop {
            if let Some(last) = memchr::memrchr(self.terminator, &block.buffer[searched..filled]) {
                break searched + last + 1;
            }
            searched = filled;
            let len =
                if filled > self.long_line { 0 } else { self.read(&mut block.buffer, filled)? };
            if len == 0 {
                break 0;
            }
            filled += len;
        };
        block.buffer[block.len..filled].clone_into(&mut self.carried);
        block.position = self.position;
        self.position += block.len as u64;
        self.is_paused = block.len == 0;
        Ok(block.len > 0)
    }

    /// Makes every thread's next call its last.
    pub fn pause(&mut self) {
        self.is_paused = true;
    }

    /// Whether the blocks have stopped for a long line, and not for the end.
    pub fn has_long_line(&self) -> bool {
        !self.carried.is_empty()
    }

    /// The long line, without its terminator, and its position. Blocks follow again.
    pub fn long_line(&mut self) -> Result<(Vec<u8>, u64)> {
        let mut line = std::mem::take(&mut self.carried);
        let mut filled = line.len();
        let end = loop {
            let len = self.read(&mut line, filled)?;
            if let Some(at) = memchr::memchr(self.terminator, &line[filled..][..len]) {
                self.carried = line[filled + at + 1..filled + len].to_vec();
                break filled + at;
            }
            filled += len;
            if let Some(input) = self.current.as_ref().filter(|_| filled > self.line_limit) {
                return Err(input.line_too_long(self.line_limit));
            }
        };
        line.truncate(end);
        let position = self.position;
        (self.position, self.is_paused) = (position + end as u64 + 1, false);
        Ok((line, position))
    }

    /// Reads more after the `filled` bytes of an unfinished line. The end of a file ends that line.
    fn read(&mut self, buffer: &mut Vec<u8>, filled: usize) -> Result<usize> {
        let room = &mut make_room(buffer, filled)[filled..];
        loop {
            let input = match &mut self.current {
                Some(input) => input,
                None => match self.waiting.split_off_first() {
                    Some(path) => self.current.insert(Input::open(path, self.decoder_memory)?),
                    None => return Ok(0),
                },
            };
            if let len @ 1.. = input.read(room)? {
                return Ok(len);
            }
            self.current = None;
            if filled > 0 {
                room[0] = self.terminator;
                return Ok(1);
            }
        }
    }
}

/// The first `filled` bytes of `buffer`, and room for one read.
fn make_room(buffer: &mut Vec<u8>, filled: usize) -> &mut [u8] {
    buffer.resize(buffer.len().max(filled + BLOCK_LEN), 0);
    &mut buffer[..filled + BLOCK_LEN]
}
