//! `-m`: merging files that are sorted already, in passes if there are too many for one.

mod tournament;
mod writer;

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use overhand_formats::Codec;
use overhand_storage::{Disk, Scratch, ScratchFile, ScratchWriter};
use writer::BackgroundWriter;

use super::input::{self, Input, ReopenedFile, STDIN};
use super::lines::{Buffering, Lines};
use super::options::Options;
use super::order::Order;
use super::stdio;

const MIN_READ_LEN: usize = 16 << 10;
const MAX_READ_LEN: usize = 128 << 10;
/// An LZ4 decoder's buffers, for a compressed scratch file.
const SCRATCH_DECODER_MEMORY: usize = 1 << 20;
/// For a scratch folder's lock, the file that a pass writes, and a file that is reopened.
const RESERVED_DESCRIPTORS: usize = 4;

enum SortedFile<'a> {
    Given(&'a Path, &'a Metadata),
    /// The result of an earlier pass.
    Merged(ScratchFile, Box<Metadata>),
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
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        // Two readers of standard input would each get parts of lines.
        let mut has_stdin = false;
        let paths = self.options.inputs.iter().zip(inputs);
        let mut files: Vec<_> = paths
            .filter(|(path, _)| {
                path.as_os_str() != STDIN || !std::mem::replace(&mut has_stdin, true)
            })
            .map(|(path, metadata)| SortedFile::Given(path, metadata))
            .collect();
        if files.len() > self.width(&files) {
            let folders = &self.options.scratch;
            ensure!(
                folders.is_empty() || folders.iter().any(|folder| folder.is_dir()),
                "cannot make a scratch file: -T {} is not a folder",
                folders[0].display()
            );
            let scratch = Scratch::new(Disk::default(), scratch_folders);
            while files.len() > self.width(&files) {
                files = self.merge_neighbours(files, &scratch)?;
            }
        }
        self.pass(&files, out)
    }

    /// How many of `files` one pass can take.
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
        let by_memory = self.options.memory() / (2 * MIN_READ_LEN + decoder);
        let streams = files.iter().filter(|file| file.is_stream()).count();
        let by_descriptors = if streams > self.descriptors { self.descriptors } else { usize::MAX };
        self.options.batch_size.unwrap_or(usize::MAX).min(by_memory).min(by_descriptors).max(2)
    }

    /// Only neighbours are merged, so that equal lines stay in the order of their files.
    fn merge_neighbours<'f>(
        &self,
        mut files: Vec<SortedFile<'f>>,
        scratch: &Scratch,
    ) -> Result<Vec<SortedFile<'f>>> {
        let (width, mut merged) = (self.width(&files), Vec::new());
        while files.len() > 1 && merged.len() + files.len() > width {
            let excess = merged.len() + files.len() - width;
            let batch: Vec<_> = files.drain(..width.min(excess + 1).min(files.len())).collect();
            let mut out = ScratchOutput(scratch.create("merged")?);
            if self.options.compresses_scratch() {
                let mut encoder = Codec::Lz4.encoder(&mut out)?;
                self.pass(&batch, &mut encoder)?;
                encoder.finish()?;
            } else {
                self.pass(&batch, &mut out)?;
            }
            let file = out.0.finish()?;
            let metadata = input::metadata(file.path())?;
            merged.push(SortedFile::Merged(file, metadata.into()));
        }
        merged.append(&mut files);
        Ok(merged)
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
        let (path, metadata) = match file {
            SortedFile::Given(path, metadata) => (*path, *metadata),
            SortedFile::Merged(file, metadata) => (file.path(), &**metadata),
        };
        let failed = || input::cannot_read(path);
        let source: Box<dyn io::Read + Send> = match stays_open {
            true => Box::<File>::new(input::open_file(path).with_context(failed)?),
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

impl SortedFile<'_> {
    fn is_given(&self) -> bool {
        matches!(self, Self::Given(..))
    }

    /// Whether it must stay open to keep its place.
    fn is_stream(&self) -> bool {
        matches!(self, Self::Given(path, metadata) if !metadata.is_file() || path.as_os_str() == STDIN)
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
