//! The real file system, but for the operations that a test picks.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_storage::{Disk, Entry, FileSystem, OsFileSystem, ReadAt, Status, Store, WriteFile};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The disk is full. A write takes half of its bytes first.
    Error,
    /// A write takes half of its bytes, and says so.
    ShortWrite,
    /// A write changes the bit at this place, wrapped to its length.
    FlippedBit(usize),
}

/// Hears each operation's name and path.
type Picker = dyn Fn(&'static str, &Path) -> Option<Fault> + Send + Sync;

pub fn disk(pick: impl Fn(&'static str, &Path) -> Option<Fault> + Send + Sync + 'static) -> Disk {
    Disk::new(Arc::new(Faulty(Arc::new(pick))))
}

#[derive(Clone)]
struct Faulty(Arc<Picker>);

struct Open<F> {
    file: F,
    path: PathBuf,
    files: Faulty,
}

impl Faulty {
    fn pass(&self, operation: &'static str, path: &Path) -> io::Result<OsFileSystem> {
        match self.0(operation, path) {
            Some(Fault::Error) => Err(io::ErrorKind::StorageFull.into()),
            _ => Ok(OsFileSystem),
        }
    }

    fn wrap<F>(&self, file: F, path: &Path) -> Box<Open<F>> {
        Box::new(Open { file, path: path.to_owned(), files: self.clone() })
    }
}

impl Store for Faulty {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(self.wrap(self.pass("open", path)?.open(path)?, path))
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        self.pass("status", path)?.status(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        self.pass("list", folder)?.list(folder)
    }
}

impl FileSystem for Faulty {
    fn create(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        Ok(self.wrap(self.pass("create", path)?.create(path)?, path))
    }

    fn create_private(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        Ok(self.wrap(self.pass("create", path)?.create_private(path)?, path))
    }

    fn create_dir_all(&self, path: &Path) -> io::Result<()> {
        self.pass("mkdir", path)?.create_dir_all(path)
    }

    fn create_private_dir(&self, path: &Path) -> io::Result<()> {
        self.pass("mkdir", path)?.create_private_dir(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.pass("rename", to)?.rename(from, to)
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.pass("publish", to)?.rename_new(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.pass("remove", path)?.remove_file(path)
    }

    fn remove_dir_all(&self, path: &Path) -> io::Result<()> {
        self.pass("remove", path)?.remove_dir_all(path)
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.pass("remove", path)?.remove_dir(path)
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.pass("link", to)?.link(from, to)
    }

    /// Only heard: no test cuts the power, and real syncs are slow.
    fn sync(&self, path: &Path) -> io::Result<()> {
        self.pass("sync", path).map(drop)
    }
}

impl Write for Open<Box<dyn WriteFile>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let half = &bytes[..bytes.len().div_ceil(2)];
        match self.files.0("write", &self.path).filter(|_| !bytes.is_empty()) {
            None => self.file.write(bytes),
            Some(Fault::Error) => self.file.write(half).and(Err(io::ErrorKind::StorageFull.into())),
            Some(Fault::ShortWrite) => self.file.write(half),
            Some(Fault::FlippedBit(bit)) => {
                let mut changed = bytes.to_vec();
                changed[bit / 8 % bytes.len()] ^= 1 << (bit % 8);
                self.file.write(&changed)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl WriteFile for Open<Box<dyn WriteFile>> {
    fn sync(&mut self) -> io::Result<()> {
        self.files.pass("sync", &self.path).map(drop)
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        self.files.pass("close", &self.path)?;
        self.file.close()
    }
}

impl ReadAt for Open<Box<dyn ReadAt>> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.files.pass("read", &self.path)?;
        self.file.read_at(buffer, offset)
    }
}
