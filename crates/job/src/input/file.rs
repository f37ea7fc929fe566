//! An input file, open for reading.

use std::io::{self, Read, Seek, SeekFrom};

use overhand_shuffle::FileReader;

use super::{Piece, ReadContext};

/// A file whose end, for seeking, is where it was when the job began.
pub(super) struct OpenFile {
    reader: FileReader,
    len: u64,
    position: u64,
}

impl OpenFile {
    pub fn new(piece: &Piece, offset: u64, context: &ReadContext) -> io::Result<Self> {
        Ok(Self {
            reader: piece.stamp.open(&piece.path, offset..piece.end(), &context.disk)?,
            len: piece.stamp.len,
            position: offset,
        })
    }

    pub fn position(&self) -> u64 {
        self.position
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&len| self.position += len as u64)
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.reader.seek(match to {
            SeekFrom::End(step) => SeekFrom::Start(self.len.saturating_add_signed(step)),
            other => other,
        })?;
        Ok(self.position)
    }
}
