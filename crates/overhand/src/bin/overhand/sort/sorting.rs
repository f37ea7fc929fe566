//! Sorting: every thread reads blocks of lines, and feeds them to the library's sorter.

use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;

use anyhow::Result;
use overhand::{Budget, Feeder, Sorted, Sorter};
use overhand_shuffle::{self as engine, Groups, RangeOutput};

use super::blocks::{BLOCK_LEN, Block, Blocks};
use super::input;
use super::options::Options;
use super::order::{KeyBuffer, Order};
use super::output::Output;
use super::record::{Records, StoredLine};

/// One more thread reads only if the budget has this much for it.
const MEMORY_PER_READER: usize = 8 << 20;
/// A longer line is written in pieces of this size, so that it is never copied whole.
const PIECE_LEN: usize = 64 << 10;

type Bytes = Vec<u8>;

pub struct LineSorter<'a> {
    options: &'a Options,
    records: Records<'a>,
    terminator: u8,
    memory: usize,
    readers: usize,
    /// A longer line is read and stored by one thread, while the others hold no memory.
    long_line: usize,
}

impl<'a> LineSorter<'a> {
    pub fn new(options: &'a Options, order: &'a Order) -> Self {
        let memory = options.memory();
        let memory = memory - input::decoder_memory(options, 1).unwrap_or(0).min(memory / 2);
        let readers = options.threads().min(memory / MEMORY_PER_READER).max(1);
        // Each reader may hold a line and a record of twice its size, beside the sorter's memory.
        let long_line = (memory / 10 / (3 * readers)).max(BLOCK_LEN);
        let records = Records::new(order, options.unique);
        Self { options, records, terminator: order.terminator, memory, readers, long_line }
    }

    pub fn read(&self, scratch: Vec<PathBuf>) -> Result<Sorted<Bytes, Bytes>> {
        let mut builder = scratch.into_iter().fold(Sorter::builder(), |to, it| to.scratch(it));
        if self.options.unique {
            // It sees the lines of one reader at a time, which come in input order.
            builder = builder.combine(|_first, _later| {});
        }
        if self.options.compresses_scratch() {
            builder = builder.compress_scratch();
        }
        let threads = self.options.threads();
        let sorter = builder.budget(&Budget::new(self.memory)).threads(threads).build();
        let mut blocks = Blocks::new(self.options, self.terminator, self.long_line);
        loop {
            self.feed_on_every_thread(&sorter, &mut blocks)?;
            if !blocks.has_long_line() {
                return Ok(sorter.finish()?);
            }
            sorter.make_room_for_long_record()?;
            let (mut line, position) = blocks.long_line()?;
            let (key, value) = self.records.encode_in_place(&mut line, position);
            sorter.feeder().push(key, value)?;
        }
    }

    fn feed_on_every_thread(
        &self,
        sorter: &Sorter<Bytes, Bytes>,
        blocks: &mut Blocks,
    ) -> Result<()> {
        let blocks = Mutex::new(blocks);
        let lock = || blocks.lock().expect("a reader panicked");
        let feed = || {
            let (mut feeder, mut block) = (sorter.feeder(), Block::default());
            let mut buffer = KeyBuffer::default();
            while lock().next(&mut block)? {
                self.feed(&block, &mut buffer, &mut feeder).inspect_err(|_| lock().pause())?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            // If the system refuses a thread, the others do its share.
            let start = |_| thread::Builder::new().spawn_scoped(scope, feed).ok();
            let others: Vec<_> = (1..self.readers).map_while(start).collect();
            let own = feed();
            others
                .into_iter()
                .map(|it| it.join().expect("a reader panicked"))
                .fold(own, Result::and)
        })
    }

    fn feed(
        &self,
        block: &Block,
        buffer: &mut KeyBuffer,
        feeder: &mut Feeder<Bytes, Bytes>,
    ) -> Result<()> {
        let (bytes, mut start) = (block.bytes(), 0);
        for end in memchr::memchr_iter(self.terminator, bytes) {
            let position = block.position + start as u64;
            let (key, value) = self.records.encode(&bytes[start..end], position, buffer);
            feeder.push(key, value)?;
            start = end + 1;
        }
        Ok(())
    }

    pub fn write(&self, sorted: Sorted<Bytes, Bytes>, output: &mut Output) -> Result<()> {
        Ok(sorted.write_ranges(
            |bytes| output.place(bytes, self.options.threads()),
            |groups, out| {
                if self.options.unique {
                    return self.write_first_of_each_key(groups, out);
                }
                while let Some((key, value)) = groups.next_record()? {
                    self.write_line(self.records.stored_line(key, value), out)?;
                }
                Ok(())
            },
        )?)
    }

    /// A key may come from several readers. Its values start with their positions, so the least
    /// is the first in the input.
    fn write_first_of_each_key(
        &self,
        groups: &mut Groups,
        out: &mut RangeOutput,
    ) -> engine::Result<()> {
        let mut first = Vec::new();
        while groups.next_group_without_key()? {
            let Some((key, value)) = groups.next_value()? else { continue };
            let line = self.records.stored_line(key, value);
            // With no value, the lines are all the same. A line that no block can hold was fed
            // alone, after all lines before it and before all others.
            if value.is_empty() || line.bytes.len() > self.long_line + BLOCK_LEN {
                self.write_line(line, out)?;
                continue;
            }
            value.clone_into(&mut first);
            while let Some((_, value)) = groups.next_value()? {
                if value < first.as_slice() {
                    value.clone_into(&mut first);
                }
            }
            self.write_line(self.records.stored_line(&[], &first), out)?;
        }
        Ok(())
    }

    #[inline]
    fn write_line(&self, line: StoredLine, out: &mut RangeOutput) -> engine::Result<()> {
        if line.bytes.len() > PIECE_LEN {
            for piece in line.pieces(PIECE_LEN) {
                out.append(|bytes| self.records.restore(piece, bytes))?;
            }
            return out.append(|bytes| bytes.push(self.terminator));
        }
        out.append(|bytes| {
            self.records.restore(line, bytes);
            bytes.push(self.terminator);
        })
    }
}
