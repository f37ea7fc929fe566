//! Bytes that are read only once, kept in several files. Each file goes as soon as it has been
//! read, so what a merge writes takes the place of what it reads, on disk and in the page cache.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use overhand_formats::ifile::{CHECKSUM_LEN, Stored};

use crate::run::store::{Place, Store, StoreReader, StoreWriter};
use crate::{Disk, Result, Scratch};

const SHORTEST_PIECE: u64 = 2 << 20;
const MOST_PIECES: u64 = 16;

pub(crate) struct Pieces {
    /// Where the first one is, or was.
    path: PathBuf,
    unread: Mutex<VecDeque<Piece>>,
}

/// It ends with a CRC of its own, as the whole can no longer be checked once a piece has gone.
#[derive(Clone)]
struct Piece {
    store: Arc<Store>,
    len: u64,
}

impl Pieces {
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn unread(&self) -> MutexGuard<'_, VecDeque<Piece>> {
        self.unread.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Starts at the first piece that has not been read to its end.
#[derive(Default)]
pub(crate) struct PieceReader(Option<Box<Stored<StoreReader>>>);

impl PieceReader {
    pub fn read(&mut self, pieces: &Pieces, disk: &Disk, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(piece) = &mut self.0 {
                match piece.read(buffer)? {
                    0 if !buffer.is_empty() => self.0 = None,
                    len => return Ok(len),
                }
                pieces.unread().pop_front();
            }
            let Some(Piece { store, len }) = pieces.unread().front().cloned() else { return Ok(0) };
            let bytes = StoreReader::new(store, disk.clone(), 0);
            self.0 = Some(Box::new(Stored::new(bytes, len + CHECKSUM_LEN)?));
        }
    }
}

/// Has one file open at a time.
pub(crate) struct PieceWriter {
    scratch: Scratch,
    piece_len: u64,
    done: VecDeque<Piece>,
    open: Option<OpenPiece>,
}

struct OpenPiece {
    out: StoreWriter,
    len: u64,
    crc: crc32fast::Hasher,
}

impl PieceWriter {
    /// For about `len` bytes in all.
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

    /// One piece alone is an ordinary file.
    pub fn finish(mut self) -> Result<Arc<Store>> {
        let last = self.take_open()?;
        let first = self.done.front().and_then(|first| first.store.path());
        let Some(path) = first.map(Path::to_owned) else { return last.out.finish() };
        self.done.push_back(last.close()?);
        Ok(Store::new(Place::Pieces(Pieces { path, unread: Mutex::new(self.done) })))
    }

    fn take_open(&mut self) -> Result<OpenPiece> {
        self.open.take().map_or_else(|| OpenPiece::create(&self.scratch), Ok)
    }
}

impl OpenPiece {
    fn create(scratch: &Scratch) -> Result<Self> {
        let out = StoreWriter::on_disk(scratch, "fetched.out")?;
        Ok(Self { out, len: 0, crc: crc32fast::Hasher::new() })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.crc.update(bytes);
        self.len += bytes.len() as u64;
        self.out.append(bytes)
    }

    fn close(mut self) -> Result<Piece> {
        self.out.append(&self.crc.finalize().to_be_bytes())?;
        Ok(Piece { store: self.out.finish()?, len: self.len })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn stored(bytes: &[u8], rng: &mut fastrand::Rng) -> Arc<Store> {
        let scratch = Scratch::new(Disk::default(), Vec::new());
        let mut writer = PieceWriter::new(&scratch, bytes.len() as u64);
        bytes.chunks(rng.usize(1000..500_000)).try_for_each(|it| writer.append(it)).unwrap();
        writer.finish().unwrap()
    }

    fn reader(store: &Arc<Store>) -> StoreReader {
        StoreReader::new(store.clone(), Disk::default(), 0)
    }

    fn files(store: &Store) -> Vec<PathBuf> {
        let folder = fs::read_dir(store.path().unwrap().parent().unwrap()).unwrap();
        let paths = folder.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.to_string_lossy().ends_with("fetched.out")).collect()
    }

    #[test]
    fn the_bytes_come_back_and_their_files_go_meanwhile() {
        for seed in 0..8 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut bytes = vec![0; rng.usize(6 << 20..9 << 20)];
            rng.fill(&mut bytes);
            let store = stored(&bytes, &mut rng);
            let (mut reader, at_first) = (reader(&store), files(&store).len());
            let mut read = vec![0; 3 << 20];
            reader.read_exact(&mut read).unwrap();
            assert_eq!(files(&store).len(), at_first - 1, "seed {seed}");
            reader.read_to_end(&mut read).unwrap();
            assert!(read == bytes, "seed {seed}");
        }
    }

    #[test]
    fn a_second_reader_finds_damage_in_what_the_first_has_left() {
        for is_damaged in [false, true] {
            let store = stored(&vec![7; 7 << 20], &mut fastrand::Rng::with_seed(1));
            reader(&store).read_exact(&mut vec![0; 3 << 20]).unwrap();
            if is_damaged {
                let path = files(&store).into_iter().min().unwrap();
                let mut bytes = fs::read(&path).unwrap();
                bytes[5] ^= 1;
                fs::write(path, bytes).unwrap();
            }
            assert_eq!(io::copy(&mut reader(&store), &mut io::sink()).is_err(), is_damaged);
        }
    }
}
