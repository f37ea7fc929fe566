//! `-c` and `-C`: finding the first line that is out of order.

use std::cmp::Ordering;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::Result;

use super::input::{self, Input};
use super::lines::{Buffering, Lines};
use super::options::Options;
use super::order::Order;

const READ_LEN: usize = 128 << 10;
/// A file is checked in parts only if each has this many bytes, and this much of the budget.
const MIN_PART_LEN: usize = 2 << 20;

pub enum Verdict {
    Sorted {
        lines: u64,
    },
    /// Lines are numbered from 1.
    Disorder {
        number: u64,
        line: Vec<u8>,
    },
}

pub fn check(options: &Options, order: &Order, metadata: &Metadata) -> Result<Verdict> {
    let checker = Checker { path: &options.inputs[0], order, is_strict: options.unique };
    let parts = options.threads().min(options.memory().min(metadata.len() as usize) / MIN_PART_LEN);
    // Parts allow only short lines, to keep to the budget. Whatever stops them, one thread tries again.
    if metadata.is_file()
        && parts > 1
        && !options.decompress
        && let Ok(verdict) = checker.check_in_parts(parts, options.memory() / parts / 8)
    {
        return Ok(verdict);
    }
    let input = Input::open(checker.path, input::decoder_memory(options, 1))?;
    checker.check(input, input::line_limit(options))
}

struct Checker<'a> {
    path: &'a Path,
    order: &'a Order,
    /// Whether equal lines are out of order too.
    is_strict: bool,
}

impl Checker<'_> {
    fn check(&self, input: Input, line_limit: usize) -> Result<Verdict> {
        let buffering = Buffering { read_len: READ_LEN, line_limit, keeps_previous: true };
        let mut lines = Lines::new(input, self.order, buffering);
        let worst = if self.is_strict { Ordering::Less } else { Ordering::Equal };
        let mut number = u64::from(lines.advance()?);
        while lines.advance()? {
            number += 1;
            if self.order.compare(lines.previous(), lines.current()) > worst {
                return Ok(Verdict::Disorder { number, line: lines.into_current() });
            }
        }
        Ok(Verdict::Sorted { lines: number })
    }

    /// Checks a regular file on `count` threads. Each part starts with the last line of the one before.
    fn check_in_parts(&self, count: usize, line_limit: usize) -> Result<Verdict> {
        let mut file = input::open_file(self.path)?;
        let (first, len) = (file.stream_position()?, file.metadata()?.len());
        let (mut ranges, mut start) = (Vec::new(), first);
        for part in 1..count as u64 {
            let cut = first + len.saturating_sub(first) / count as u64 * part;
            let shared_start = self.next_line(&file, cut)?;
            ranges.push(start..self.next_line(&file, shared_start)?);
            start = shared_start;
        }
        ranges.push(start..u64::MAX);

        let last_needed = AtomicUsize::new(count);
        let check_part = |index, range| {
            let part = Part { file: &file, range, index, last_needed: &last_needed };
            let input = match index {
                0 => Input::new(self.path, part, None)?,
                _ => Input::plain(self.path, super::progress::CountedReads(part)),
            };
            let verdict = self.check(input, line_limit);
            if !matches!(verdict, Ok(Verdict::Sorted { .. })) {
                last_needed.fetch_min(index, Relaxed);
            }
            verdict
        };
        thread::scope(|scope| {
            let start = |(index, range)| {
                thread::Builder::new().spawn_scoped(scope, move || check_part(index, range))
            };
            let threads: Vec<_> = ranges.into_iter().enumerate().map(start).collect();
            // The lines before the first of the next part.
            let mut before = 0;
            for thread in threads {
                match thread?.join().expect("a checker panicked")? {
                    Verdict::Sorted { lines } => before += lines.saturating_sub(1),
                    Verdict::Disorder { number, line } => {
                        return Ok(Verdict::Disorder { number: before + number, line });
                    }
                }
            }
            Ok(Verdict::Sorted { lines: before + 1 })
        })
    }

    /// The offset after the first terminator from `offset` on.
    fn next_line(&self, file: &File, offset: u64) -> io::Result<u64> {
        let mut buffer = vec![0; READ_LEN];
        let len = file.read_at(&mut buffer, offset)?;
        let end = memchr::memchr(self.order.terminator, &buffer[..len]);
        end.map(|end| offset + end as u64 + 1).ok_or_else(|| io::Error::other("a long line"))
    }
}

/// A range of a file. Reading it fails once an earlier part has settled the verdict.
struct Part<'a> {
    file: &'a File,
    range: Range<u64>,
    index: usize,
    last_needed: &'a AtomicUsize,
}

impl Read for Part<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.index > self.last_needed.load(Relaxed) {
            return Err(io::Error::other("this part is no longer needed"));
        }
        let wanted = self.range.end.saturating_sub(self.range.start).min(buffer.len() as u64);
        let len = self.file.read_at(&mut buffer[..wanted as usize], self.range.start)?;
        self.range.start += len as u64;
        Ok(len)
    }
}
