//! The bytes of a SequenceFile, with their position, and with every length checked before use.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use memchr::memmem::Finder;

use crate::{Decoder, invalid};

const BUFFER_LEN: usize = 64 << 10;

pub(super) struct FileBytes<R> {
    file: BufReader<R>,
    position: u64,
    len: u64,
}

impl<R: Read + Seek> FileBytes<R> {
    pub(super) fn new(mut file: R) -> io::Result<Self> {
        let len = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        Ok(Self { file: BufReader::with_capacity(BUFFER_LEN, file), position: 0, len })
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    pub(super) fn at_end(&self) -> bool {
        self.position >= self.len
    }

    /// Replaces `out` with the next `len` bytes.
    pub(super) fn fill(&mut self, len: i32, limit: usize, out: &mut Vec<u8>) -> io::Result<()> {
        let len = usize::try_from(len).map_err(|_| invalid(format!("a length of {len}")))?;
        if self.position + len as u64 > self.len {
            return Err(io::ErrorKind::UnexpectedEof.into());
        } else if len > limit {
            return Err(too_large(limit));
        }
        out.resize(len, 0);
        self.read_exact(out)
    }

    /// Moves to the first `marker` that starts in `range`, and says whether there is one.
    pub(super) fn find(&mut self, marker: &[u8], range: std::ops::Range<u64>) -> io::Result<bool> {
        let finder = Finder::new(marker);
        let mut window = Vec::new();
        let mut window_start = self.file.seek(SeekFrom::Start(range.start.min(self.len)))?;
        while window_start < range.end && !self.file.fill_buf()?.is_empty() {
            window.extend_from_slice(self.file.buffer());
            self.file.consume(self.file.buffer().len());
            if let Some(found) = finder.find(&window) {
                self.position = self.file.seek(SeekFrom::Start(window_start + found as u64))?;
                return Ok(self.position < range.end);
            }
            let searched = window.len().saturating_sub(marker.len() - 1);
            window.drain(..searched);
            window_start += searched as u64;
        }
        Ok(false)
    }
}

impl<R: Read> Read for FileBytes<R> {
    #[inline]
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.file.read(out)?;
        self.position += len as u64;
        Ok(len)
    }

    #[inline]
    fn read_exact(&mut self, out: &mut [u8]) -> io::Result<()> {
        self.file.read_exact(out)?;
        self.position += out.len() as u64;
        Ok(())
    }
}

/// Decompresses the many small streams of one file with one decoder.
pub(super) struct StreamDecoder(pub(super) Decoder<io::Cursor<Vec<u8>>>);

impl StreamDecoder {
    /// Replaces `out` with the plain bytes of `compressed`, of which there may be `limit`.
    pub(super) fn decode(
        &mut self,
        compressed: &[u8],
        limit: usize,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let input = self.0.get_mut();
        input.set_position(0);
        compressed.clone_into(input.get_mut());
        out.clear();
        self.0.by_ref().take((limit as u64).saturating_add(1)).read_to_end(out)?;
        if out.len() > limit { Err(too_large(limit)) } else { Ok(()) }
    }
}

pub(super) fn too_large(limit: usize) -> io::Error {
    let message = format!("a record or a block is over the limit of {limit} bytes");
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}
