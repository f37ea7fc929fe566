//! A scratch file for the columns of a row group whose pages do not all fit in memory.
//!
//! It holds one column after another, each as batches of cells. A batch follows its length.

use std::io::{Read, Seek, SeekFrom};

use overhand_storage::{Disk, Error, FileReader, Result, Scratch, ScratchFile, ScratchWriter};

const PREFIX: usize = size_of::<u64>();
const WRITE_LEN: usize = 256 << 10;

/// Where a batch's cells are in the file.
#[derive(Clone, Copy)]
pub struct SpilledBatch {
    offset: u64,
    len: usize,
}

pub struct SpillWriter {
    out: ScratchWriter,
    buffer: Vec<u8>,
    len: u64,
}

impl SpillWriter {
    pub fn new(scratch: &Scratch) -> Result<Self> {
        Ok(Self { out: scratch.create("columns")?, buffer: Vec::new(), len: 0 })
    }

    pub fn append(&mut self, cells: &[u8]) -> Result<SpilledBatch> {
        let batch = SpilledBatch { offset: self.len + PREFIX as u64, len: cells.len() };
        self.len = batch.offset + cells.len() as u64;
        self.buffer.extend_from_slice(&(cells.len() as u64).to_le_bytes());
        if self.buffer.len() + cells.len() < WRITE_LEN {
            self.buffer.extend_from_slice(cells);
        } else {
            self.out.append(&self.buffer)?;
            self.buffer.clear();
            self.out.append(cells)?;
        }
        Ok(batch)
    }

    pub fn finish(mut self, disk: &Disk) -> Result<SpillReader> {
        // Every batch is read together with the length that follows it.
        self.append(&[])?;
        self.out.append(&self.buffer)?;
        let file = self.out.finish()?;
        let reader =
            disk.open(file.path(), 0).map_err(|cause| Error::io("read", file.path(), cause))?;
        Ok(SpillReader { reader, file })
    }
}

pub struct SpillReader {
    reader: FileReader,
    file: ScratchFile,
}

impl SpillReader {
    /// Replaces `cells` with those of `batch`, and returns the batch after it.
    pub fn read(&mut self, batch: SpilledBatch, cells: &mut Vec<u8>) -> Result<SpilledBatch> {
        cells.resize(batch.len + PREFIX, 0);
        self.reader
            .seek(SeekFrom::Start(batch.offset))
            .and_then(|_| self.reader.read_exact(cells))
            .map_err(|cause| Error::io("read", self.file.path(), cause))?;
        let len = u64::from_le_bytes(*cells.last_chunk().expect("it has a prefix")) as usize;
        cells.truncate(batch.len);
        Ok(SpilledBatch { offset: batch.offset + (batch.len + PREFIX) as u64, len })
    }
}
