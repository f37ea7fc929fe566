//! Map outputs on a file system that the reducer can reach.

use std::io::{self, Read};
use std::path::PathBuf;
use std::slice;

use overhand_formats::index::{self, IndexEntry};
use overhand_shuffle::{Disk, FileReader};

use crate::Attempt;
use crate::fetch::{Batch, Failure, Fault, Segment, SegmentSource, Segments};

/// The two files that a finished map leaves.
#[derive(Clone, Debug)]
pub struct OutputFiles {
    pub data: PathBuf,
    pub index: PathBuf,
}

impl OutputFiles {
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { data: folder.join("file.out"), index: folder.join("file.out.index") }
    }

    /// Reads one partition's entry, and not the whole index.
    pub(crate) fn entry(&self, disk: &Disk, partition: u32) -> io::Result<IndexEntry> {
        let partitions = partition..partition.saturating_add(1);
        let entries = index::read_entries(partitions, |offset| disk.open(&self.index, offset))?;
        entries.first().copied().ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

/// Reads one partition's range of each `file.out`. It ignores host names, which only spread
/// the maps over the fetchers.
pub struct Files<'a> {
    pub disk: &'a Disk,
    pub partition: u32,
    pub locate: &'a (dyn Fn(Attempt) -> OutputFiles + Sync),
}

impl SegmentSource for Files<'_> {
    fn open<'a>(
        &'a self,
        batch: &'a Batch,
        _: &'a dyn Fn() -> bool,
    ) -> Result<Box<dyn Segments + 'a>, Failure> {
        Ok(Box::new(Ranges { files: self, attempts: batch.attempts.iter(), current: None }))
    }
}

struct Ranges<'a> {
    files: &'a Files<'a>,
    attempts: slice::Iter<'a, Attempt>,
    current: Option<FileReader>,
}

impl Segments for Ranges<'_> {
    fn next_segment(&mut self) -> Result<Segment, Failure> {
        self.current = None;
        let attempt = *self.attempts.next().expect("one segment is read for each attempt");
        let lost = |path: &PathBuf, cause| {
            Fault::Lost(attempt).because(format!("cannot read {}: {cause}", path.display()))
        };
        let files = (self.files.locate)(attempt);
        let entry = files
            .entry(self.files.disk, self.files.partition)
            .map_err(|cause| lost(&files.index, cause))?;
        let data = self.files.disk.open(&files.data, entry.start);
        self.current = Some(data.map_err(|cause| lost(&files.data, cause))?);
        Ok(Segment { attempt, raw_len: entry.raw_len, part_len: entry.part_len })
    }

    fn fault(&self, attempt: Attempt) -> Fault {
        Fault::Lost(attempt)
    }
}

impl Read for Ranges<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.current.as_mut().map_or(Ok(0), |file| file.read(buffer))
    }
}
