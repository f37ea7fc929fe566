//! File formats of a user's own.

use std::io::{self, BufRead, Read};

use overhand_job::input::RecordReader;

use super::collector::Collector;
use crate::TaskResult;
use crate::error::Latch;

/// How to read a file's records, for [`Dataset::read`](crate::Dataset::read).
///
/// ```
/// use std::io::BufRead;
/// use overhand::{Collector, ReadFormat, TaskResult};
///
/// /// Records that each end in a zero byte, as `find -print0` writes them.
/// struct ZeroTerminated;
///
/// impl ReadFormat for ZeroTerminated {
///     type Record = Vec<u8>;
///
///     fn read(&self, file: &mut dyn BufRead, out: &mut Collector<'_, Vec<u8>>) -> TaskResult {
///         file.split(0).try_for_each(|record| out.emit(record?))
///     }
/// }
/// ```
pub trait ReadFormat: Send + Sync + 'static {
    /// What the file holds.
    type Record: 'static;

    /// Emits the records of one whole file, which has been decompressed if it needed to be. Several
    /// files are read at once, and `out.task().input()` names this one.
    fn read(&self, file: &mut dyn BufRead, out: &mut Collector<'_, Self::Record>) -> TaskResult;
}

/// How to write records of the type `T`, for [`Dataset::write_as`](crate::Dataset::write_as). A part
/// file is the header, then each record's bytes.
pub trait WriteFormat<T>: Send + Sync + 'static {
    /// Appends one record. Many threads call this at once.
    fn append(&self, record: &T, out: &mut Vec<u8>) -> TaskResult;

    /// What each part file starts with.
    fn header(&self) -> Vec<u8> {
        Vec::new()
    }

    /// What the part files' names end in, such as `.fasta`.
    fn extension(&self) -> &str {
        ""
    }
}

/// The chunks of a file, as one stream of bytes.
pub(super) struct ChunkReader<'a> {
    chunks: &'a mut dyn RecordReader,
    chunk: io::Cursor<Vec<u8>>,
    /// The reader's error, which fails the task even if the format ignores it.
    pub failure: Latch,
}

impl<'a> ChunkReader<'a> {
    pub fn new(chunks: &'a mut dyn RecordReader) -> Self {
        Self { chunks, chunk: io::Cursor::default(), failure: Latch::default() }
    }
}

impl BufRead for ChunkReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() {
            let next = self.failure.check().and_then(|()| self.chunks.next());
            let next = next.map_err(|error| io::Error::other(self.failure.keep(error)))?;
            next.unwrap_or_default().1.clone_into(self.chunk.get_mut());
            self.chunk.set_position(0);
        }
        self.chunk.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        self.chunk.consume(len);
    }
}

impl Read for ChunkReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(buffer)
    }
}
