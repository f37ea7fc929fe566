//! A cluster's HDFS: a remote store that also has owners, permissions, times and appending.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use overhand_job::Settings;
use overhand_storage::hdfs::{Hdfs, HdfsStatus};
use overhand_storage::uri::Uri;
use overhand_storage::{Disk, FileSystem, Mount, StoreContext};

use super::remote::RemoteVolume;
use super::{FileStatus, Fill, ReadSeek, Times, Volume, WriteOptions};

pub struct HdfsVolume {
    hdfs: Arc<Hdfs>,
    remote: RemoteVolume,
}

impl HdfsVolume {
    pub fn new(uri: Uri, settings: &Settings) -> io::Result<Self> {
        let properties = settings.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let context = StoreContext { properties, ..Default::default() };
        let hdfs = Arc::new(Hdfs::new(uri, &context)?);
        let mount = Mount::Files(hdfs.clone());
        let disk = Disk::default().with_mount(&uri.root(), mount.clone());
        Ok(Self { hdfs, remote: RemoteVolume { disk, mount } })
    }
}

impl Volume for HdfsVolume {
    fn disk(&self) -> Disk {
        self.remote.disk()
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        self.remote.canonical(path)
    }

    fn status(&self, path: &Path) -> io::Result<FileStatus> {
        self.hdfs.full_status(path).map(file_status)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        let entries = self.hdfs.full_list(folder)?.into_iter();
        Ok(entries.map(|(name, status)| (name.into(), file_status(status))).collect())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        self.remote.open(path)
    }

    fn write(&self, path: &Path, options: WriteOptions, fill: Fill) -> io::Result<()> {
        self.remote.write(path, options, fill)?;
        options.mode.map_or(Ok(()), |mode| self.hdfs.set_mode(path, mode))
    }

    /// The file is closed after a failure too, or HDFS would keep it locked for a while.
    fn append(&self, path: &Path, fill: Fill) -> io::Result<()> {
        let mut file = self.hdfs.append(path)?;
        let filled = fill(&mut file);
        filled.and(file.close())
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.hdfs.create_dir_all(path)
    }

    fn set_times(&self, path: &Path, times: Times) -> io::Result<()> {
        let millis = |time: SystemTime| {
            time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
        };
        self.hdfs.set_times(path, times.modified.map(millis), times.accessed.map(millis))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.remote.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.hdfs.remove_dir_all(path)
    }

    fn remove_empty_folder(&self, path: &Path) -> io::Result<()> {
        let _ = self.hdfs.remove_file(&path.join(overhand_report::Record::FILE_NAME));
        self.hdfs.remove_dir(path)
    }

    fn change_access(&self, verb: &str, to: &str, path: &Path, deep: bool) -> io::Result<()> {
        if verb == "chmod" {
            let not_octal = |_| io::Error::other("a mode on HDFS must be given in octal");
            self.hdfs.set_mode(path, u32::from_str_radix(to, 8).map_err(not_octal)?)?;
        } else {
            let (owner, group) =
                if verb == "chgrp" { ("", to) } else { to.split_once(':').unwrap_or((to, "")) };
            let [owner, group] = [owner, group].map(|name| Some(name).filter(|it| !it.is_empty()));
            self.hdfs.set_owner(path, owner, group)?;
        }
        if deep && self.status(path)?.is_folder {
            for (name, status) in self.list(path)? {
                self.change_access(verb, to, &path.join(name), status.is_folder)?;
            }
        }
        Ok(())
    }
}

fn file_status(status: HdfsStatus) -> FileStatus {
    FileStatus {
        is_folder: status.isdir,
        len: status.length as u64,
        modified: UNIX_EPOCH + Duration::from_millis(status.modification_time),
        accessed: UNIX_EPOCH + Duration::from_millis(status.access_time),
        mode: u32::from(status.permission) & 0o1777,
        owner: status.owner,
        group: status.group,
        replication: status.replication.unwrap_or_default(),
    }
}
