//! The bytes of a run, in memory or in a file.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use overhand_storage::{ScratchFile, ScratchWriter};
use rustix::process::{Resource, getrlimit};

use crate::memory::pages::Memory;
use crate::run::pieces::{PieceReader, Pieces};
use crate::{Budget, Disk, FileReader, Reservation, Result, Scratch};

pub(crate) struct Store {
    pub id: u64,
    pub place: Place,
}

pub(crate) enum Place {
    Memory {
        bytes: Memory,
        _reservation: Option<Reservation>,
    },
    Scratch(ScratchFile),
    Pieces(Pieces),
    /// A file that is somebody else's to remove.
    Kept(PathBuf),
}

impl Store {
    pub fn new(place: Place) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { id: NEXT_ID.fetch_add(1, Relaxed), place })
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.place {
            Place::Memory { .. } => None,
            Place::Scratch(file) => Some(file.path()),
            Place::Pieces(pieces) => Some(pieces.path()),
            Place::Kept(path) => Some(path),
        }
    }
}

/// How many files readers may keep open between reads, in the whole process.
static OPEN_FILES: LazyLock<Budget> =
    LazyLock::new(|| Budget::new(descriptor_limit().saturating_sub(64) / 4));

fn descriptor_limit() -> usize {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16) as usize
}

/// How many more descriptors the process may open, beside those that readers of runs may keep.
pub fn spare_descriptors() -> usize {
    let open = std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    descriptor_limit().saturating_sub(open + OPEN_FILES.free())
}

/// Reads a store from some offset on. Once [`OPEN_FILES`] is spent it opens its file for each
/// read, so a merge of any width works within `ulimit -n`.
pub(crate) struct StoreReader {
    store: Arc<Store>,
    disk: Disk,
    offset: u64,
    open: Option<(FileReader, Reservation)>,
    piece: PieceReader,
}

impl StoreReader {
    pub fn new(store: Arc<Store>, disk: Disk, offset: u64) -> Self {
        Self { store, disk, offset, open: None, piece: PieceReader::default() }
    }
}

impl Read for StoreReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = match (&self.store.place, &mut self.open) {
            (Place::Memory { bytes, .. }, _) => (&bytes[self.offset as usize..]).read(buffer)?,
            (Place::Pieces(pieces), _) => self.piece.read(pieces, &self.disk, buffer)?,
            (_, Some((file, _))) => file.read(buffer)?,
            (_, None) => {
                let path = self.store.path().expect("what is not in memory is in a file");
                let mut file = self.disk.open(path, self.offset)?;
                let len = file.read(buffer)?;
                self.open = OPEN_FILES.try_reserve(1).map(|permit| (file, permit));
                len
            }
        };
        self.offset += len as u64;
        Ok(len)
    }
}

/// Fills a store. One that begins in memory moves to a file if it outgrows its room.
pub(crate) enum StoreWriter {
    Memory { bytes: Memory, len: usize, reservation: Option<Reservation>, scratch: Scratch },
    File(ScratchWriter),
}

impl StoreWriter {
    pub fn in_memory(room: usize, reservation: Option<Reservation>, to: &Scratch) -> Result<Self> {
        Ok(Self::Memory { bytes: Memory::new(room)?, len: 0, reservation, scratch: to.clone() })
    }

    pub fn on_disk(scratch: &Scratch, name: &'static str) -> Result<Self> {
        Ok(Self::File(scratch.create(name)?))
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(self, Self::File(_))
    }

    pub fn append(&mut self, more: &[u8]) -> Result<()> {
        match self {
            Self::File(file) => file.append(more)?,
            Self::Memory { bytes, len, .. } if more.len() <= bytes.len() - *len => {
                bytes[*len..][..more.len()].copy_from_slice(more);
                *len += more.len();
            }
            Self::Memory { bytes, len, scratch, .. } => {
                let mut file = scratch.create("spill.out")?;
                file.append(&bytes[..*len])?;
                file.append(more)?;
                *self = Self::File(file);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Arc<Store>> {
        Ok(Store::new(match self {
            Self::File(file) => Place::Scratch(file.finish()?),
            Self::Memory { mut bytes, len, mut reservation, .. } => {
                let freed = bytes.len() - bytes.trim(len);
                if let Some(reservation) = &mut reservation {
                    reservation.shrink_to(reservation.bytes() - freed);
                }
                Place::Memory { bytes, _reservation: reservation }
            }
        }))
    }
}

/// Errors carry an [`crate::Error`] inside, for [`crate::Error::from_io`] to take out again.
impl Write for StoreWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
