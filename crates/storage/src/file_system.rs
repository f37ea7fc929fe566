//! The operations on files that the rest of overhand is built on.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::local::LocalFile;

/// The operations on files' contents and names.
pub trait FileSystem: Send + Sync {
    /// Makes a file that must not exist yet.
    fn create(&self, path: &Path) -> io::Result<Box<dyn WriteFile>>;
    /// Like `create`, for a file that only its owner can read.
    fn create_private(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        Ok(Box::new(LocalFile::create(path, 0o600)?))
    }
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>>;
    fn create_dir_all(&self, path: &Path) -> io::Result<()>;
    /// Makes a folder that must not exist yet, and that only its owner can enter.
    fn create_private_dir(&self, path: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Gives a file or a folder a name that nothing has. Of several who try, one succeeds, and the
    /// others get `AlreadyExists`.
    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    fn remove_dir_all(&self, path: &Path) -> io::Result<()>;

    /// Follows links. One that leads nowhere is an error, but not `NotFound`.
    fn status(&self, path: &Path) -> io::Result<Status> {
        let file = fs::metadata(path).map_err(|cause| match path.is_symlink() {
            true => io::Error::other(cause),
            false => cause,
        })?;
        let (is_file, is_folder) = (file.is_file(), file.is_dir());
        let modified = (file.mtime(), file.mtime_nsec());
        Ok(Status { is_file, is_folder, len: file.len(), modified })
    }

    /// The names in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    /// Gives a file a second name.
    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::hard_link(from, to)
    }

    /// Puts a file's contents, or a folder's names, on stable storage.
    fn sync(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    /// Whether a path may be a URI, such as `hdfs://host/file`.
    fn takes_uris(&self) -> bool {
        false
    }
}

/// What lies at a path.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub is_file: bool,
    pub is_folder: bool,
    pub len: u64,
    /// Seconds and nanoseconds since 1970.
    pub modified: (i64, i64),
}

/// A file being written from start to end. Dropping it before it is closed discards the file.
pub trait WriteFile: Write + Send {
    /// Puts what was written on stable storage.
    fn sync(&mut self) -> io::Result<()>;
    /// Ends the file. NFS may report a full disk or quota only here.
    fn close(self: Box<Self>) -> io::Result<()>;

    /// The open file, if it is on this machine.
    fn as_file(&self) -> Option<&File> {
        None
    }
}

/// A file open for reading anywhere.
pub trait ReadAt: Send + Sync {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
}
