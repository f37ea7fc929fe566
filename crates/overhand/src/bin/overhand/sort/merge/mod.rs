//! `-m`: merging files that are sorted already, in passes if there are too many for one.

mod probe;
mod tournament;
mod writer;

use std::fs::Metadata;
use std::io::{self, BufReader, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use overhand_formats::Codec;
use overhand_storage::{Disk, Scratch, ScratchFile, ScratchWriter};
use writer::BackgroundWriter;

use super::input::{self, Input, ReopenedFile, STDIN};
use super::lines::{Buffering, Lines};
use super::options::Options;
use super::order::Order;
use super::output::Output;
use super::stdio;

const MIN_READ_LEN: usize = 16 << 10;
const MAX_READ_LEN: usize = 128 << 10;
/// An LZ4 decoder's buffers, for a compressed scratch file.
const SCRATCH_DECODER_MEMORY: usize = 1 << 20;
/// For a scratch folder's lock, the file that a pass writes, and a file that is reopened.
const RESERVED_DESCRIPTORS: usize = 4;

struct SortedFile {
    path: PathBuf,
    metadata: Metadata,
    /// About the length of its longest line, if that is known to be long.
    long_line: usize,
    /// Keeps the result of an earlier pass. `None` for one of the inputs.
    scratch: Option<ScratchFile>,
}

pub struct Merger<'a> {
    options: &'a Options,
    order: &'a Order,
    /// The most files that may stay open. Further regular files are opened for each read.
    descriptors: usize,
}

impl<'a> Merger<'a> {
    pub fn new(options: &'a Options, order: &'a Order) -> Self {
        let spare = stdio::spare_descriptors(options.inputs.len() + RESERVED_DESCRIPTORS);
        Self { options, order, descriptors: spare.saturating_sub(RESERVED_DESCRIPTORS) }
    }

    pub fn merge(
        &self,
        inputs: &[Metadata],
        scratch_folders: Vec<PathBuf>,
        out: &mut Output,
    ) -> Result<()> {
        let mut files = self.survey(inputs)?;
        // After `sort -m a b >> a`, the merge would read its own output for ever.
        let is_output = |file: &SortedFile| out.overwrites(&file.metadata);
        if files.len() > self.width(&files) || files.iter().any(is_output) {
            let folders = &self.options.scratch;
            ensure!(
                folders.is_empty() || folders.iter().any(|folder| folder.is_dir()),
                "cannot make a scratch file: -T {} is not a folder",
                folders[0].display()
            );
            let scratch = Scratch::new(Disk::default(), scratch_folders);
            for file in files.iter_mut().filter(|file| is_output(file)) {
                *file = self.merge_to_scratch(std::slice::from_ref(file), &scratch)?;
            }
            while files.len() > self.width(&files) {
                files = self.merge_neighbours(files, &scratch)?;
            }
        }
        self.pass(&files, out)
    }

    fn survey(&self, inputs: &[Metadata]) -> Result<Vec<SortedFile>> {
        // What the probes miss in all the files together is a small part of the budget.
        let stride = (self.options.memory() / 16 / inputs.len()).max(MAX_READ_LEN) as u64;
        let (mut files, mut has_stdin) = (Vec::new(), false);
        for (path, metadata) in self.options.inputs.iter().cloned().zip(inputs.iter().cloned()) {
            // Two readers of standard input would each get parts of lines.
            if path.as_os_str() == STDIN && std::mem::replace(&mut has_stdin, true) {
                continue;
            }
            let mut file = SortedFile { path, metadata, long_line: 0, scratch: None };
            if !file.is_stream() {
                let (path, len) = (&file.path, file.metadata.len());
                let longest = probe::longest_line(path, len, self.order.terminator, stride);
                file.long_line = longest.with_context(|| input::cannot_read(path))?;
            }
            files.push(file);
        }
        Ok(files)
    }

    /// How many of `files` one pass can take, whichever they are.
    fn width(&self, files: &[SortedFile]) -> usize {
        let decoder = match input::decoder_memory(self.options, files.len()) {
            Some(memory) => memory,
            None if self.options.compresses_scratch()
                && !files.iter().all(SortedFile::is_given) =>
            {
                SCRATCH_DECODER_MEMORY
            }
            None => 0,
        };
        // -u keeps the previous line too, and a line's keys may be as long as it is.
        let copies =
            [self.options.unique, !self.order.keys.is_empty()].map(|it| 1 + usize::from(it));
        let need =
            |file: &SortedFile| 2 * MIN_READ_LEN + decoder + copies[0] * copies[1] * file.long_line;
        let mut needs: Vec<_> = files.iter().map(need).collect();
        needs.sort_unstable();
        let take =
            |left: &mut usize, need: &usize| left.checked_sub(*need).map(|rest| *left = rest);
        let by_memory = needs.iter().rev().scan(self.options.memory(), take).count();
        let streams = files.iter().filter(|file| file.is_stream()).count();
        let by_descriptors = if streams > self.descriptors { self.descriptors } else { usize::MAX };
        self.options.batch_size.unwrap_or(usize::MAX).min(by_memory).min(by_descriptors).max(2)
    }

    /// Only neighbours are merged, so that equal lines stay in the order of their files.
    fn merge_neighbours(
        &self,
        mut files: Vec<SortedFile>,
        scratch: &Scratch,
    ) -> Result<Vec<SortedFile>> {
        let (width, mut merged) = (self.width(&files), Vec::new());
        while files.len() > 1 && merged.len() + files.len() > width {
            let excess = merged.len() + files.len() - width;
            let batch: Vec<_> = files.drain(..width.min(excess + 1).min(files.len())).collect();
            merged.push(self.merge_to_scratch(&batch, scratch)?);
        }
        merged.append(&mut files);
        Ok(merged)
    }

    fn merge_to_scratch(&self, batch: &[SortedFile], scratch: &Scratch) -> Result<SortedFile> {
        let mut out = ScratchOutput(scratch.create("merged")?);
        if self.options.compresses_scratch() {
            let mut encoder = Codec::Lz4.encoder(&mut out)?;
            self.pass(batch, &mut encoder)?;
            encoder.finish()?;
        } else {
            self.pass(batch, &mut out)?;
        }
        let file = out.0.finish()?;
        Ok(SortedFile {
            path: file.path().to_owned(),
            metadata: input::metadata(file.path())?,
            long_line: batch.iter().map(|file| file.long_line).max().unwrap_or(0),
            scratch: Some(file),
        })
    }

    fn pass(&self, files: &[SortedFile], out: &mut (impl Write + Send)) -> Result<()> {
        // The buffers together stay near the processor's cache, unless that makes reads too short.
        let read_len = (self.options.memory().min(8 << 20) / 2 / files.len())
            .clamp(MIN_READ_LEN, MAX_READ_LEN);
        let (line_limit, unique) = (input::line_limit(self.options), self.options.unique);
        let buffering = Buffering { read_len, line_limit, keeps_previous: unique };
        let mut inputs = Vec::new();
        let streams = files.iter().filter(|file| file.is_stream()).count();
        for (at, file) in files.iter().enumerate() {
            let stays_open = file.is_stream() || streams + at < self.descriptors;
            let input = self.open(file, stays_open, files.len())?;
            inputs.push(Lines::new(input, self.order, buffering));
        }
        BackgroundWriter::run(out, |out| tournament::merge(self.order, inputs, unique, out))
    }

    fn open<'f>(&self, file: &'f SortedFile, stays_open: bool, count: usize) -> Result<Input<'f>> {
        let SortedFile { path, metadata, .. } = file;
        let failed = || input::cannot_read(path);
        let source: Box<dyn io::Read + Send> = match stays_open {
            true => input::open_stream(path).with_context(failed)?,
            false => Box::new(ReopenedFile::new(path, metadata)),
        };
        if file.is_given() {
            Input::new(path, source, input::decoder_memory(self.options, count))
        } else if self.options.compresses_scratch() && metadata.len() > 0 {
            Ok(Input::plain(path, Codec::Lz4.decoder(BufReader::new(source)).with_context(failed)?))
        } else {
            Ok(Input::plain(path, source))
        }
    }
}

impl SortedFile {
    fn is_given(&self) -> bool {
        self.scratch.is_none()
    }

    /// Whether it must stay open to keep its place.
    fn is_stream(&self) -> bool {
        !self.metadata.is_file() || self.path.as_os_str() == STDIN
    }
}

struct ScratchOutput(ScratchWriter);

impl Write for ScratchOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.append(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
