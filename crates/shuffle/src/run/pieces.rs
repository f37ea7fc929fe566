//! Bytes that are read only once, kept in several files. Each file goes as soon as it has been
//! read, so what a merge writes takes the place of what it reads, on disk and in the page cache.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use overhand_formats::ifile::{CHECKSUM_LEN, Stored};
use overhand_storage::{ScratchFile, ScratchWriter};

use crate::run::file_reader::RunFileReader;
use crate::{Disk, Result, Scratch};

const SHORTEST_PIECE: u64 = 2 << 20;
const MOST_PIECES: u64 = 16;

pub(crate) struct Pieces {
    /// The path of the first piece, for messages.
    path: PathBuf,
    unread: Arc<Unread>,
}

type Unread = Mutex<VecDeque<Piece>>;

fn lock(unread: &Unread) -> MutexGuard<'_, VecDeque<Piece>> {
    unread.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A piece ends with a CRC of its own, as the whole cannot be checked once a piece has gone.
#[derive(Clone)]
struct Piece {
    file: Arc<ScratchFile>,
    len: u64,
}

impl Pieces {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A reader that starts at the first piece that has not been read to its end.
    pub fn reader(&self, disk: Disk) -> PieceReader {
        PieceReader { unread: self.unread.clone(), disk, current: None }
    }
}

pub(crate) struct PieceReader {
    unread: Arc<Unread>,
    disk: Disk,
    current: Option<Box<Stored<RunFileReader>>>,
}

impl Read for PieceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(piece) = &mut self.current {
                match piece.read(buffer)? {
                    0 if !buffer.is_empty() => self.current = None,
                    len => return Ok(len),
                }
                lock(&self.unread).pop_front();
            }
            let Some(Piece { file, len }) = lock(&self.unread).front().cloned() else {
                return Ok(0);
            };
            let bytes = RunFileReader::new(self.disk.clone(), file.path().to_owned(), 0);
            self.current = Some(Box::new(Stored::new(bytes, len + CHECKSUM_LEN)?));
        }
    }
}

/// What a [`PieceWriter`] wrote.
pub(crate) enum Written {
    /// Bytes that fit one piece are an ordinary file, with no CRC added.
    OneFile(ScratchFile),
    Pieces(Pieces),
}

/// Writes pieces, with one file open at a time.
pub(crate) struct PieceWriter {
    scratch: Scratch,
    piece_len: u64,
    done: VecDeque<Piece>,
    open: Option<OpenPiece>,
}

struct OpenPiece {
    out: ScratchWriter,
    len: u64,
    crc: crc32fast::Hasher,
}

impl PieceWriter {
    /// A writer for about `len` bytes in all.
    pub fn new(scratch: &Scratch, len: u64) -> Self {
        let piece_len = len.div_ceil(MOST_PIECES).max(SHORTEST_PIECE);
        Self { scratch: scratch.clone(), piece_len, done: VecDeque::new(), open: None }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if let Some(full) = self.open.take_if(|piece| piece.len >= self.piece_len) {
            self.done.push_back(full.close()?);
        }
        let piece = self.take_open()?;
        self.open.insert(piece).append(bytes)
    }

    pub fn finish(mut self) -> Result<Written> {
        let last = self.take_open()?;
        let Some(first) = self.done.front() else { return last.out.finish().map(Written::OneFile) };
        let path = first.file.path().to_owned();
        self.done.push_back(last.close()?);
        Ok(Written::Pieces(Pieces { path, unread: Arc::new(self.done.into()) }))
    }

    fn take_open(&mut self) -> Result<OpenPiece> {
        self.open.take().map_or_else(|| OpenPiece::create(&self.scratch), Ok)
    }
}

impl OpenPiece {
    fn create(scratch: &Scratch) -> Result<Self> {
        let out = scratch.create("fetched.out")?;
        Ok(Self { out, len: 0, crc: crc32fast::Hasher::new() })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.crc.update(bytes);
        self.len += bytes.len() as u64;
        self.out.append(bytes)
    }

    fn close(mut self) -> Result<Piece> {
        self.out.append(&self.crc.finalize().to_be_bytes())?;
        Ok(Piece { file: Arc::new(self.out.finish()?), len: self.len })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn stored(bytes: &[u8], rng: &mut fastrand::Rng) -> Pieces {
        let scratch = Scratch::new(Disk::default(), Vec::new());
        let mut writer = PieceWriter::new(&scratch, bytes.len() as u64);
        bytes.chunks(rng.usize(1000..500_000)).try_for_each(|it| writer.append(it)).unwrap();
        let Ok(Written::Pieces(pieces)) = writer.finish() else { panic!("no pieces were written") };
        pieces
    }

    fn reader(pieces: &Pieces) -> PieceReader {
        pieces.reader(Disk::default())
    }

    fn files(pieces: &Pieces) -> Vec<PathBuf> {
        let folder = fs::read_dir(pieces.path().parent().unwrap()).unwrap();
        let paths = folder.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.to_string_lossy().ends_with("fetched.out")).collect()
    }

    #[test]
    fn the_bytes_come_back_and_their_files_go_meanwhile() {
        for seed in 0..8 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut bytes = vec![0; rng.usize(6 << 20..9 << 20)];
            rng.fill(&mut bytes);
            let pieces = stored(&bytes, &mut rng);
            let (mut reader, at_first) = (reader(&pieces), files(&pieces).len());
            let mut read = vec![0; 3 << 20];
            reader.read_exact(&mut read).unwrap();
            assert_eq!(files(&pieces).len(), at_first - 1, "seed {seed}");
            reader.read_to_end(&mut read).unwrap();
            assert!(read == bytes, "seed {seed}");
        }
    }

    #[test]
    fn a_second_reader_finds_damage_in_what_the_first_has_left() {
        for is_damaged in [false, true] {
            let pieces = stored(&vec![7; 7 << 20], &mut fastrand::Rng::with_seed(1));
            reader(&pieces).read_exact(&mut vec![0; 3 << 20]).unwrap();
            if is_damaged {
                let path = files(&pieces).into_iter().min().unwrap();
                let mut bytes = fs::read(&path).unwrap();
                bytes[5] ^= 1;
                fs::write(path, bytes).unwrap();
            }
            assert_eq!(io::copy(&mut reader(&pieces), &mut io::sink()).is_err(), is_damaged);
        }
    }
}
