//! A bucket, a cluster's HDFS or a web server, reached through the storage layer.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use overhand_storage::uri::Uri;
use overhand_storage::{Disk, FileReader, Mount, Stamp, Status};

use super::{FileStatus, Fill, ReadSeek, Times, Volume, WriteOptions, cause_of, user_name};

pub struct RemoteVolume {
    pub disk: Disk,
    pub mount: Mount,
}

impl Volume for RemoteVolume {
    fn disk(&self) -> Disk {
        self.disk.clone()
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        let uri = Uri::parse(path).ok_or(ErrorKind::InvalidFilename)?;
        // One bucket has several schemes.
        let scheme = if uri.scheme.starts_with(b"s3") { b"s3" } else { uri.scheme };
        Ok(Uri { scheme, ..uri }.root().join(uri.relative_path()))
    }

    fn status(&self, path: &Path) -> io::Result<FileStatus> {
        self.disk.status(path).map(made_up_status)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        let entries = self.disk.entries(folder).map_err(cause_of)?.into_iter().map(|entry| {
            let status =
                entry.status.map_or_else(|| self.disk.status(&folder.join(&entry.name)), Ok);
            Ok((entry.name, made_up_status(status?)))
        });
        entries.collect()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        let status = self.disk.status(path)?;
        let file = Stamp::of(status).open(path, 0..status.len, &self.disk)?;
        Ok(Box::new(RemoteFile { file, len: status.len }))
    }

    fn write(&self, path: &Path, options: WriteOptions, fill: Fill) -> io::Result<()> {
        let mut file = self.disk.replace(path).map_err(cause_of)?;
        fill(&mut file)?;
        options.commit(file)
    }

    fn append(&self, _: &Path, _: Fill) -> io::Result<()> {
        Err(io::Error::other("this store cannot append to a file"))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        match &self.mount {
            Mount::Objects(bucket) => bucket.create_folder(path),
            _ => self.disk.create_dir_all(path).map_err(cause_of),
        }
    }

    fn needs_parents(&self) -> bool {
        !matches!(self.mount, Mount::Objects(_))
    }

    /// As in Hadoop, this has no effect: an object's time is that of its upload.
    fn set_times(&self, _: &Path, _: Times) -> io::Result<()> {
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let root = |path| Uri::parse(path).map(|uri| uri.root());
        match &self.mount {
            Mount::Files(files) if root(from) == root(to) => files.rename_new(from, to),
            Mount::ReadOnly(_) => Err(io::Error::other("this store can only be read")),
            _ => Err(ErrorKind::CrossesDevices.into()),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let is_folder = self.disk.status(path)?.is_folder;
        if is_folder { self.disk.remove_dir_all(path) } else { self.disk.remove_file(path) }
            .map_err(cause_of)
    }

    fn remove_empty_folder(&self, path: &Path) -> io::Result<()> {
        self.disk.remove_dir_all(path).map_err(cause_of)
    }
}

/// Objects have no owners or permissions. Hadoop shows them as the user's, and open to all.
fn made_up_status(status: Status) -> FileStatus {
    let (seconds, nanoseconds) = status.modified;
    let modified = UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32);
    let user = user_name().unwrap_or_default();
    FileStatus {
        is_folder: status.is_folder,
        len: status.len,
        modified,
        accessed: modified,
        mode: if status.is_folder { 0o777 } else { 0o666 },
        owner: user.clone(),
        group: user,
        replication: u32::from(!status.is_folder),
    }
}

/// A reader that can also seek from the file's end, as a SequenceFile's reader does.
struct RemoteFile {
    file: FileReader,
    len: u64,
}

impl Read for RemoteFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer)
    }
}

impl Seek for RemoteFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(match to {
            SeekFrom::End(step) => SeekFrom::Start(self.len.saturating_add_signed(step)),
            other => other,
        })
    }
}
