//! Open files.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::page_cache::{ReadOnce, WriteBehind, release};
use crate::{Error, Place, ReadAt, Result, WriteFile};

/// An unbuffered file being written. Only [`Self::close`] keeps it: dropping it discards the file, so
/// no file can be used whose close was not checked.
#[must_use = "the file is discarded unless it is closed"]
pub struct FileWriter {
    pub(crate) file: Box<dyn WriteFile>,
    path: PathBuf,
    behind: Option<WriteBehind>,
}

impl FileWriter {
    pub(crate) fn new(file: Box<dyn WriteFile>, path: &Path) -> Self {
        Self { file, path: path.to_owned(), behind: None }
    }

    /// Keeps the file out of the page cache, as the job will not read it.
    pub fn uncached(self) -> Self {
        Self { behind: Some(WriteBehind::default()), ..self }
    }

    /// Sets the next `len` bytes aside for any thread to fill. With `None` the caller writes them.
    pub fn reserve(&mut self, len: usize) -> io::Result<Option<Place>> {
        let place = self.file.reserve(len)?;
        let released = place.as_ref().and_then(|_| self.advance(len));
        Ok(place.map(|place| place.in_file(&self.path, released)))
    }

    fn advance(&mut self, len: usize) -> Option<Range<u64>> {
        self.behind.as_mut()?.advance(len)
    }

    pub(crate) fn allow_replacing(&mut self, is_allowed: bool) {
        self.file.allow_replacing(is_allowed);
    }

    pub(crate) fn as_file(&self) -> Option<&File> {
        self.file.as_file()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Names this file in an error that writing to it gave.
    pub fn error(&self, cause: io::Error) -> Error {
        Error::io("write", &self.path, cause)
    }

    pub fn sync(&mut self) -> Result<()> {
        self.file.sync().map_err(|cause| self.error(cause))
    }

    /// Writes the last of the file, and closes it.
    pub fn close_with(mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(|cause| self.error(cause))?;
        self.close()
    }

    pub fn close(self) -> Result<()> {
        self.file.close().map_err(|cause| Error::io("write", &self.path, cause))
    }
}

impl Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.file.write(bytes)?;
        if let Some((written, file)) = self.advance(len).zip(self.file.as_file()) {
            release(file, written);
        }
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// An unbuffered file being read.
pub struct FileReader {
    file: Box<dyn ReadAt>,
    offset: u64,
    once: Option<ReadOnce>,
}

impl FileReader {
    pub(crate) fn new(file: Box<dyn ReadAt>, offset: u64, is_read_once: bool) -> Self {
        Self { file, offset, once: is_read_once.then(|| ReadOnce::new(offset)) }
    }
}

impl io::Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read_at(buffer, self.offset)?;
        self.offset += len as u64;
        if let (Some(once), Some(file)) = (&mut self.once, self.file.as_file()) {
            once.reached(file, self.offset);
        }
        Ok(len)
    }
}

impl io::Seek for FileReader {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.offset = match to {
            io::SeekFrom::Start(offset) => offset,
            io::SeekFrom::Current(step) => self.offset.saturating_add_signed(step),
            io::SeekFrom::End(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        self.once = self.once.take().map(|_| ReadOnce::new(self.offset));
        Ok(self.offset)
    }
}
