//! Steps through the lines of one input, for `-c` and `-m`.

use std::ops::Range;

use anyhow::Result;

use super::input::Input;
use super::order::{KeyBuffer, KeyedLine, Order};

#[derive(Clone, Copy)]
pub struct Buffering {
    /// The bytes in one read.
    pub read_len: usize,
    /// A longer line is an error.
    pub line_limit: usize,
    /// Whether [`Lines::previous`] is needed.
    pub keeps_previous: bool,
}

pub struct Lines<'a> {
    /// `None` once it has ended, which gives back its descriptor and its decoder.
    input: Option<Input<'a>>,
    order: &'a Order,
    buffering: Buffering,
    buffer: Vec<u8>,
    /// The part of `buffer` that follows the current line.
    unread: Range<usize>,
    current: Line,
    previous: Line,
}

#[derive(Default)]
struct Line {
    text: Range<usize>,
    keys: KeyBuffer,
}

impl<'a> Lines<'a> {
    pub fn new(input: Input<'a>, order: &'a Order, buffering: Buffering) -> Self {
        // The memory of a long line must go back to the system once the line has passed.
        overhand_job::allocator::return_large_blocks();
        let (current, previous) = Default::default();
        let (input, buffer) = (Some(input), Vec::new());
        Self { input, order, buffering, buffer, unread: 0..0, current, previous }
    }

    /// Moves to the next line, if there is one. Either way, the current line becomes the previous.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        if self.buffering.keeps_previous {
            self.previous.text = self.current.text.clone();
            if !self.order.keys.is_empty() {
                std::mem::swap(&mut self.previous.keys.bytes, &mut self.current.keys.bytes);
            }
        }
        let end = match memchr::memchr(self.order.terminator, &self.buffer[self.unread.clone()]) {
            Some(len) => self.unread.start + len,
            None => match self.refill()? {
                Some(end) => end,
                None => return Ok(false),
            },
        };
        self.current.text = std::mem::replace(&mut self.unread.start, end + 1)..end;
        if !self.order.keys.is_empty() {
            self.order.encode_keys(&self.buffer[self.current.text.clone()], &mut self.current.keys);
        }
        Ok(true)
    }

    #[inline]
    pub fn current(&self) -> KeyedLine<'_> {
        KeyedLine { keys: &self.current.keys.bytes, text: &self.buffer[self.current.text.clone()] }
    }

    #[inline]
    pub fn previous(&self) -> KeyedLine<'_> {
        KeyedLine {
            keys: &self.previous.keys.bytes,
            text: &self.buffer[self.previous.text.clone()],
        }
    }

    /// The text of the current line, with no copy of it made.
    pub fn into_current(mut self) -> Vec<u8> {
        self.buffer.truncate(self.current.text.end);
        self.buffer.drain(..self.current.text.start);
        self.buffer
    }

    /// Reads until the unfinished line has a terminator, and returns where that is.
    #[inline(never)]
    fn refill(&mut self) -> Result<Option<usize>> {
        let Buffering { read_len, line_limit, keeps_previous } = self.buffering;
        let Some(input) = &mut self.input else { return Ok(None) };
        let kept = if keeps_previous { self.previous.text.start } else { self.unread.start };
        self.buffer.copy_within(kept..self.unread.end, 0);
        self.previous.text = 0..self.previous.text.len();
        self.unread = self.unread.start - kept..self.unread.end - kept;
        if self.buffer.len() > 2 * (self.unread.end + read_len) {
            // A long line has passed.
            self.buffer.truncate(self.unread.end + read_len);
            self.buffer.shrink_to_fit();
            self.current.keys = KeyBuffer::default();
        }
        loop {
            let filled = self.unread.end;
            self.buffer.resize(self.buffer.len().max(filled + read_len), 0);
            let room = &mut self.buffer[filled..][..read_len];
            let len = input.read(room)?;
            if len == 0 {
                self.input = None;
                // The last line may lack its terminator.
                let end = (!self.unread.is_empty()).then_some(filled);
                self.unread.end += usize::from(end.is_some());
                return Ok(end);
            }
            self.unread.end += len;
            if let Some(at) = memchr::memchr(self.order.terminator, &room[..len]) {
                return Ok(Some(filled + at));
            } else if self.unread.len() > line_limit {
                return Err(input.line_too_long(line_limit));
            }
        }
    }
}
