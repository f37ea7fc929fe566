//! The bytes of a run, in memory or in a file.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use overhand_storage::{ScratchFile, ScratchWriter};

use crate::memory::pages::Memory;
use crate::run::file_reader::RunFileReader;
use crate::run::pieces::{PieceReader, Pieces};
use crate::{Disk, Reservation, Result, Scratch};

pub(crate) struct RunData {
    pub id: u64,
    pub location: Location,
}

pub(crate) enum Location {
    Memory {
        bytes: Memory,
        _reservation: Option<Reservation>,
    },
    Scratch(ScratchFile),
    Pieces(Pieces),
    /// A file that outlives the run, such as a published `file.out`.
    Kept(PathBuf),
}

impl RunData {
    pub fn new(location: Location) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { id: NEXT_ID.fetch_add(1, Relaxed), location })
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.location {
            Location::Memory { .. } => None,
            Location::Scratch(file) => Some(file.path()),
            Location::Pieces(pieces) => Some(pieces.path()),
            Location::Kept(path) => Some(path),
        }
    }
}

/// Reads a run's bytes from some offset on, and keeps them alive meanwhile.
pub(crate) struct DataReader {
    data: Arc<RunData>,
    position: Position,
}

enum Position {
    Memory(usize),
    File(RunFileReader),
    Pieces(PieceReader),
}

impl DataReader {
    pub fn new(data: Arc<RunData>, disk: Disk, offset: u64) -> Self {
        let position = match (&data.location, data.path()) {
            (Location::Pieces(pieces), _) => Position::Pieces(pieces.reader(disk)),
            (_, Some(path)) => Position::File(RunFileReader::new(disk, path.to_owned(), offset)),
            (_, None) => Position::Memory(offset as usize),
        };
        Self { data, position }
    }
}

impl Read for DataReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (&mut self.position, &self.data.location) {
            (Position::File(file), _) => file.read(buffer),
            (Position::Pieces(pieces), _) => pieces.read(buffer),
            (Position::Memory(offset), Location::Memory { bytes, .. }) => {
                (&bytes[*offset..]).read(buffer).inspect(|len| *offset += len)
            }
            (Position::Memory(_), _) => unreachable!("only bytes in memory have no path"),
        }
    }
}

/// Writes a run's bytes. Bytes that begin in memory move to a file if they outgrow their buffer.
pub(crate) enum DataWriter {
    Memory { bytes: Memory, len: usize, reservation: Option<Reservation>, scratch: Scratch },
    File(ScratchWriter),
}

impl DataWriter {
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

    pub fn finish(self) -> Result<Arc<RunData>> {
        Ok(RunData::new(match self {
            Self::File(file) => Location::Scratch(file.finish()?),
            Self::Memory { mut bytes, len, mut reservation, .. } => {
                let freed = bytes.len() - bytes.trim(len);
                if let Some(reservation) = &mut reservation {
                    reservation.shrink_to(reservation.bytes() - freed);
                }
                Location::Memory { bytes, _reservation: reservation }
            }
        }))
    }
}

/// Errors carry an [`crate::Error`] inside, for [`crate::Error::from_io`] to take out again.
impl Write for DataWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
