//! HDFS at `hdfs://host/`, spoken natively, with no JVM.

mod reader;
mod session;
mod writer;

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

pub use hdfs_native::client::FileStatus as HdfsStatus;

use crate::uri::Uri;
use crate::{
    Buffers, Entry, FileSystem, Mount, PlannedRead, ReadAt, Status, Store, StoreContext, WriteFile,
};
use reader::HdfsReader;
use session::Session;
use writer::HdfsWriter;

/// One cluster's file system. Paths are whole URIs.
pub struct Hdfs {
    session: Arc<Session>,
}

pub(crate) fn open(uri: Uri, context: &StoreContext) -> io::Result<Mount> {
    Ok(Mount::Files(Arc::new(Hdfs::new(uri, context)?)))
}

/// What `hadoop fs` needs beyond [`FileSystem`].
impl Hdfs {
    /// Connects on first use.
    pub fn new(uri: Uri, context: &StoreContext) -> io::Result<Self> {
        Ok(Self { session: Arc::new(Session::new(uri, context)?) })
    }

    pub fn full_status(&self, path: &Path) -> io::Result<HdfsStatus> {
        self.session.request(self.session.client.get_file_info(name(path)?))
    }

    /// Each entry's name and status.
    pub fn full_list(&self, folder: &Path) -> io::Result<Vec<(String, HdfsStatus)>> {
        let folder = name(folder)?;
        let entries = self.session.request(self.session.client.list_status(folder, false))?;
        // The listing of a file is that file.
        if entries.iter().any(|entry| entry.path == folder) {
            return Err(ErrorKind::NotADirectory.into());
        }
        let last_name = |entry: &HdfsStatus| entry.path.rsplit('/').next().unwrap_or("").to_owned();
        Ok(entries.into_iter().map(|entry| (last_name(&entry), entry)).collect())
    }

    pub fn append(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        Ok(Box::new(HdfsWriter::append(&self.session, name(path)?)?))
    }

    /// Times are in milliseconds since 1970. `None` leaves one as it is.
    pub fn set_times(
        &self,
        path: &Path,
        modified: Option<u64>,
        accessed: Option<u64>,
    ) -> io::Result<()> {
        // The protocol's -1, which means "unchanged".
        let [modified, accessed] = [modified, accessed].map(|time| time.unwrap_or(u64::MAX));
        self.session.request(self.session.client.set_times(name(path)?, modified, accessed))
    }

    pub fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.session.request(self.session.client.set_permission(name(path)?, mode))
    }

    pub fn set_owner(
        &self,
        path: &Path,
        owner: Option<&str>,
        group: Option<&str>,
    ) -> io::Result<()> {
        self.session.request(self.session.client.set_owner(name(path)?, owner, group))
    }

    fn delete(&self, path: &Path, is_recursive: bool) -> io::Result<()> {
        match self.session.request(self.session.client.delete(name(path)?, is_recursive))? {
            true => Ok(()),
            false => Err(ErrorKind::NotFound.into()),
        }
    }
}

impl Store for Hdfs {
    fn status(&self, path: &Path) -> io::Result<Status> {
        self.full_status(path).map(|status| plain_status(&status))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let entries = self.full_list(folder)?.into_iter();
        Ok(entries.map(|(name, status)| Entry::with_status(name, plain_status(&status))).collect())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(HdfsReader::open(&self.session, name(path)?, 0..0, Buffers::LEAST.read)?))
    }

    fn open_planned(&self, read: &PlannedRead, memory: usize) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(HdfsReader::open(&self.session, name(read.path)?, read.range.clone(), memory)?))
    }
}

impl FileSystem for Hdfs {
    fn create(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        self.create_within(path, usize::MAX)
    }

    fn create_within(&self, path: &Path, memory: usize) -> io::Result<Box<dyn WriteFile>> {
        Ok(Box::new(HdfsWriter::create(&self.session, name(path)?, memory)?))
    }

    fn create_dir_all(&self, path: &Path) -> io::Result<()> {
        self.session.request(self.session.client.mkdirs(name(path)?, 0o755, true))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.session.request(self.session.client.rename(name(from)?, name(to)?, true))
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.session.request(self.session.client.rename(name(from)?, name(to)?, false))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.delete(path, false)
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.delete(path, false)
    }

    fn remove_dir_all(&self, path: &Path) -> io::Result<()> {
        self.delete(path, true)
    }
}

/// The name that the NameNode knows a URI by.
fn name(uri: &Path) -> io::Result<&str> {
    let path = Uri::parse(uri).ok_or(ErrorKind::InvalidFilename)?.path;
    let not_text = |_| io::Error::new(ErrorKind::InvalidFilename, "a name on HDFS must be UTF-8");
    match str::from_utf8(path).map_err(not_text)?.trim_end_matches('/') {
        "" => Ok("/"),
        path => Ok(path),
    }
}

fn plain_status(status: &HdfsStatus) -> Status {
    let millis = status.modification_time as i64;
    Status {
        is_file: !status.isdir,
        is_folder: status.isdir,
        len: status.length as u64,
        modified: (millis / 1000, millis % 1000 * 1_000_000),
        ..Status::default()
    }
}
