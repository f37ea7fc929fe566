//! Stores that have real folders, and can rename.

use std::fs::File;
use std::io::{self, ErrorKind::Unsupported, Write};
use std::path::Path;

use crate::{Place, Store};

/// Only this machine's files need the methods that have defaults.
pub trait FileSystem: Store {
    /// Makes a file that must not exist yet.
    fn create(&self, path: &Path) -> io::Result<Box<dyn WriteFile>>;
    fn create_dir_all(&self, path: &Path) -> io::Result<()>;
    /// Replaces any file at `to`.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Gives a file or a folder a name that nothing has. Of several who try, one succeeds, and the
    /// others get `AlreadyExists`.
    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    /// Fails unless the folder is empty.
    fn remove_dir(&self, path: &Path) -> io::Result<()>;
    fn remove_dir_all(&self, path: &Path) -> io::Result<()>;

    /// Like `create`, for a store that buffers what is written: it may take `memory` bytes.
    fn create_within(&self, path: &Path, _memory: usize) -> io::Result<Box<dyn WriteFile>> {
        self.create(path)
    }

    /// Like `create`, for a file that only its owner can read.
    fn create_private(&self, _path: &Path) -> io::Result<Box<dyn WriteFile>> {
        Err(Unsupported.into())
    }

    /// Makes a folder that must not exist yet, and that only its owner can enter.
    fn create_private_dir(&self, _path: &Path) -> io::Result<()> {
        Err(Unsupported.into())
    }

    /// Gives a file a second name.
    fn link(&self, _from: &Path, _to: &Path) -> io::Result<()> {
        Err(Unsupported.into())
    }

    /// Puts a file's contents, or a folder's names, on stable storage.
    fn sync(&self, _path: &Path) -> io::Result<()> {
        Err(Unsupported.into())
    }

    /// Whether it takes every URI too, as Hadoop's client does on YARN.
    fn takes_uris(&self) -> bool {
        false
    }
}

/// A file being written from start to end. Dropping it before it is closed discards the file.
pub trait WriteFile: Write + Send {
    /// Puts what was written on stable storage.
    fn sync(&mut self) -> io::Result<()>;
    /// Ends the file. NFS may report a full disk or quota only here.
    fn close(self: Box<Self>) -> io::Result<()>;

    /// Says whether `close` may replace an existing file, on a store where a file appears only then.
    fn allow_replacing(&mut self, _is_allowed: bool) {}

    /// Sets the next `len` bytes aside for any thread to fill, if that is possible and worth while.
    fn reserve(&mut self, _len: usize) -> io::Result<Option<Place>> {
        Ok(None)
    }

    /// The open file, if it is on this machine.
    fn as_file(&self) -> Option<&File> {
        None
    }
}
