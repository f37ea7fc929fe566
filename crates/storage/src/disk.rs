//! The handle through which all I/O goes.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::{Error, FileReader, FileSystem, FileWriter, OsFileSystem, Result, Status};

/// A shared [`FileSystem`] whose errors name their path.
#[derive(Clone)]
pub struct Disk(Arc<dyn FileSystem>);

impl Default for Disk {
    fn default() -> Self {
        Self(Arc::new(OsFileSystem))
    }
}

impl Disk {
    pub fn new(files: Arc<dyn FileSystem>) -> Self {
        Self(files)
    }

    pub(crate) fn files(&self) -> &dyn FileSystem {
        &*self.0
    }

    /// Makes a file that must not exist yet.
    pub fn create(&self, path: &Path) -> Result<FileWriter> {
        let file = self.0.create(path).map_err(|cause| Error::io("create", path, cause))?;
        Ok(FileWriter::new(file, path))
    }

    /// Makes a new file that only its owner can read.
    pub fn create_private(&self, path: &Path) -> Result<FileWriter> {
        let file = self.0.create_private(path).map_err(|cause| Error::io("create", path, cause))?;
        Ok(FileWriter::new(file, path))
    }

    /// Makes a new file that holds `bytes`.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.create(path)?.close_with(bytes)
    }

    /// Opens `path` to be read from `offset` on.
    pub fn open(&self, path: &Path, offset: u64) -> io::Result<FileReader> {
        Ok(FileReader::new(self.0.open(path)?, offset))
    }

    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(path, 0)
            .and_then(|mut file| io::Read::read_to_end(&mut file, &mut bytes))
            .map_err(|cause| Error::io("read", path, cause))?;
        Ok(bytes)
    }

    pub fn status(&self, path: &Path) -> io::Result<Status> {
        self.0.status(path)
    }

    pub fn list(&self, folder: &Path) -> Result<Vec<OsString>> {
        self.0.list(folder).map_err(|cause| Error::io("list", folder, cause))
    }

    pub fn takes_uris(&self) -> bool {
        self.0.takes_uris()
    }

    pub fn create_dir_all(&self, path: &Path) -> Result<()> {
        self.0.create_dir_all(path).map_err(|cause| Error::io("create the folder", path, cause))
    }

    pub fn create_private_dir(&self, path: &Path) -> Result<()> {
        self.0.create_private_dir(path).map_err(|cause| Error::io("create the folder", path, cause))
    }

    /// Copies a file to a new one.
    pub fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let source = self.open(from, 0).map_err(|cause| Error::io("read", from, cause))?;
        let mut copy = self.create(to)?;
        io::copy(&mut io::BufReader::with_capacity(256 << 10, source), &mut copy)
            .map_err(|cause| Error::io("copy a file to", to, cause))?;
        copy.close()
    }

    /// Gives a file a second name or, where there are no hard links, copies it.
    pub fn link(&self, from: &Path, to: &Path) -> Result<()> {
        self.0.link(from, to).or_else(|_| self.copy(from, to))
    }

    pub fn sync(&self, path: &Path) -> Result<()> {
        self.0.sync(path).map_err(|cause| Error::io("sync", path, cause))
    }

    /// Returns false, and changes nothing, if `to` exists.
    pub fn rename_new(&self, from: &Path, to: &Path) -> Result<bool> {
        match self.0.rename_new(from, to) {
            Ok(()) => Ok(true),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(cause) => Err(Error::io("publish", to, cause)),
        }
    }

    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.0.rename(from, to).map_err(|cause| Error::io("rename a file to", to, cause))
    }

    pub fn remove_file(&self, path: &Path) -> Result<()> {
        self.0.remove_file(path).map_err(|cause| Error::io("remove", path, cause))
    }

    pub fn remove_dir_all(&self, path: &Path) -> Result<()> {
        self.0.remove_dir_all(path).map_err(|cause| Error::io("remove", path, cause))
    }
}
