//! What `hadoop fs` needs from a file system. Each verb is written once, against [`Volume`].

mod guard;
#[cfg(feature = "hdfs")]
mod hdfs;
mod local;
mod remote;
mod trash;

use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use overhand_job::Settings;
use overhand_storage::uri::Uri;
use overhand_storage::{Cancel, Disk, ErrorKind, Replacement};

pub use local::LocalVolume;
pub use trash::Trash;

/// Names that overhand keeps for itself. Like Hadoop's checksum files they are left out of
/// listings, globs and copies, so that `-cat OUT/*` gives only records.
pub fn is_internal(name: &[u8]) -> bool {
    name == overhand_report::Record::FILE_NAME.as_bytes()
        || name.starts_with(trash::PREFIX.as_bytes())
}

#[derive(Clone, Debug)]
pub struct FileStatus {
    pub is_folder: bool,
    /// Zero for a folder, as on HDFS.
    pub len: u64,
    pub modified: SystemTime,
    pub accessed: SystemTime,
    /// Permission bits, with the sticky bit.
    pub mode: u32,
    pub owner: String,
    pub group: String,
    /// Zero for a folder.
    pub replication: u32,
}

#[derive(Clone, Copy, Default)]
pub struct WriteOptions {
    pub replace: bool,
    pub mode: Option<u32>,
}

impl WriteOptions {
    fn commit(self, file: Replacement) -> io::Result<()> {
        if self.replace {
            return file.commit().map_err(cause_of);
        }
        let is_new = file.commit_new().map_err(cause_of)?;
        if is_new { Ok(()) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    }
}

/// The times to set on a file. `None` leaves one as it is.
#[derive(Clone, Copy)]
pub struct Times {
    pub modified: Option<SystemTime>,
    pub accessed: Option<SystemTime>,
}

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

/// Writes a file's contents.
pub type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

pub trait Volume {
    /// The file system as the glob matcher reads it.
    fn disk(&self) -> Disk;
    /// One spelling for all the names of a file, by which a copy onto itself is recognised.
    fn canonical(&self, path: &Path) -> io::Result<PathBuf>;
    fn status(&self, path: &Path) -> io::Result<FileStatus>;
    /// A folder's entries, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>>;
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>>;
    /// Makes a file that appears whole or not at all.
    fn write(&self, path: &Path, options: WriteOptions, fill: Fill) -> io::Result<()>;
    /// Adds to a file that exists.
    fn append(&self, path: &Path, fill: Fill) -> io::Result<()>;
    /// Makes a folder and any missing parents.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    fn set_times(&self, path: &Path, times: Times) -> io::Result<()>;
    /// Never replaces anything. Fails with `CrossesDevices` if the caller must copy instead.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Removes a file, or a folder with all that it holds, for good.
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn remove_empty_folder(&self, path: &Path) -> io::Result<()>;

    /// Whether a file can be made only in a folder that exists.
    fn needs_parents(&self) -> bool {
        true
    }

    /// Puts a file or a whole folder on stable storage.
    fn sync(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Fails for a folder that is too important to remove or move.
    fn check_removable(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Returns false, and does nothing, if `path` is not one that the trash protects.
    fn move_to_trash(&self, _path: &Path) -> io::Result<bool> {
        Ok(false)
    }

    /// Runs `chmod`, `chown` or `chgrp` with a mode or an owner.
    fn change_access(&self, _verb: &str, _to: &str, _path: &Path, _deep: bool) -> io::Result<()> {
        Err(io::Error::other("this store has no owners or permissions"))
    }
}

/// The store that holds `uri`.
pub fn open_remote(uri: Uri, settings: &Settings) -> io::Result<Rc<dyn Volume>> {
    #[cfg(feature = "hdfs")]
    if uri.has_scheme("hdfs") {
        return Ok(Rc::new(hdfs::HdfsVolume::new(uri, settings)?));
    }
    let disk = Disk::default().with_settings(settings.iter(), &Cancel::default());
    Ok(Rc::new(remote::RemoteVolume { mount: disk.mount(&uri.root())?, disk }))
}

/// Whom Hadoop would take this process's user for.
pub fn user_name() -> Option<String> {
    let mut named = ["HADOOP_USER_NAME", "USER"].into_iter().filter_map(std::env::var_os);
    let name = named.find(|name| !name.is_empty()).or_else(uzers::get_effective_username);
    Some(name?.display().to_string())
}

/// The cause of a storage error alone, since `hadoop fs` names the path in Hadoop's way.
fn cause_of(error: overhand_storage::Error) -> io::Error {
    match error.into_kind() {
        ErrorKind::Io { cause, .. } => cause,
        other => io::Error::other(other.to_string()),
    }
}
