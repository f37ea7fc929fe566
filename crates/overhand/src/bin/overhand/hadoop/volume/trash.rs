//! The trash for local files. A script written for a cluster removes or overwrites "the HDFS copy"
//! of a file, and here that may be the only copy.
//!
//! ```text
//! DATA/overhand/trash/BATCH/ORIGINAL/PATH     for files on the file system of DATA
//! TOP/.overhand-trash-ID/BATCH/ORIGINAL/PATH  for others; TOP is their highest writable folder
//! DATA/overhand/other-trashes/CHECKSUM        a link to each of those, for `-expunge`
//! ```

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use overhand_storage::{FileSystem, OsFileSystem};

pub const PREFIX: &str = ".overhand-trash-";

pub struct Trash {
    /// overhand's folder in the user's data home, if there is one.
    data: Option<PathBuf>,
    /// The name of a trash on another file system. Each user and data home has its own.
    name: String,
    /// The folder of the trash that this command's files go to.
    batch: RefCell<String>,
}

impl Trash {
    pub fn new(data: Option<PathBuf>) -> Self {
        let user = rustix::process::geteuid().as_raw();
        let name = format!("{PREFIX}{user}-{}", checksum(&data.clone().unwrap_or_default()));
        Self { data, name, batch: new_batch().into() }
    }

    /// Moves `entry`, an absolute path, into the trash, and returns its new path.
    pub fn take(&self, entry: &Path) -> io::Result<PathBuf> {
        self.store(entry, |to| fs::rename(entry, to))
    }

    /// Keeps a file that is about to be replaced. A hard link leaves it in place until then.
    pub fn keep(&self, file: &Path) -> io::Result<PathBuf> {
        self.store(file, |to| fs::hard_link(file, to).or_else(|_| fs::rename(file, to)))
    }

    /// Removes every trash of this user for good.
    pub fn empty(&self) -> io::Result<()> {
        let index = self.index().and_then(|index| index.read_dir().ok());
        let recorded = index.into_iter().flatten().flat_map(|link| link?.path().read_link());
        // Without a data home nothing was recorded, so the folders above this one are tried too.
        let current = env::current_dir().unwrap_or_default();
        let nearby = current.ancestors().map(|folder| folder.join(&self.name));
        let others = recorded.chain(nearby).filter(|trash| trash.ends_with(&self.name));
        let mut outcome = Ok(());
        for trash in self.main().into_iter().chain(others).filter(|trash| is_own_folder(trash)) {
            if let Err(cause) = OsFileSystem.remove_dir_all(&trash) {
                outcome = Err(io::Error::other(format!("{}: {cause}", trash.display())));
            }
        }
        outcome
    }

    fn main(&self) -> Option<PathBuf> {
        Some(self.data.as_ref()?.join("trash"))
    }

    fn index(&self) -> Option<PathBuf> {
        Some(self.data.as_ref()?.join("other-trashes"))
    }

    fn store(&self, entry: &Path, put: impl Fn(&Path) -> io::Result<()>) -> io::Result<PathBuf> {
        let mut problem = io::Error::other("its file system has no folder that we can write to");
        for trash in self.candidates(entry) {
            match self.store_in(&trash, entry, &put) {
                Ok(stored) => return Ok(stored),
                Err(cause) => problem = cause,
            }
        }
        Err(io::Error::other(format!(
            "it stays, since it cannot go to the trash: {problem}; a file:// URI bypasses the trash"
        )))
    }

    /// The places for a trash on the file system of `entry`, best first.
    fn candidates(&self, entry: &Path) -> Vec<PathBuf> {
        let device = |path: &Path| Some(path.ancestors().find_map(|it| it.metadata().ok())?.dev());
        let wanted = entry.parent().and_then(device);
        let mut places = Vec::from_iter(entry.ancestors().skip(1).map(|it| it.join(&self.name)));
        places.extend(self.main());
        places.retain(|trash| device(trash) == wanted && !trash.starts_with(entry));
        places.reverse();
        places
    }

    fn store_in(
        &self,
        trash: &Path,
        entry: &Path,
        put: impl Fn(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let create =
            |folder: &Path| fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        create(trash)?;
        if !is_own_folder(trash) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let original = entry.strip_prefix("/").unwrap_or(entry);
        let place = || trash.join(&*self.batch.borrow()).join(original);
        if place().symlink_metadata().is_ok() {
            self.batch.replace(new_batch());
        }
        let stored = place();
        let folder = stored.parent().unwrap_or(trash);
        if let Err(cause) = create(folder).and_then(|()| put(&stored)) {
            let mut made = folder.ancestors().take_while(|it| it.starts_with(trash));
            let _ = made.try_for_each(fs::remove_dir);
            return Err(cause);
        }
        if let Some(index) = self.index().filter(|_| trash.ends_with(&self.name)) {
            // The link usually exists. Without it, `-expunge` finds this trash only from below it.
            let _ = create(&index).and_then(|()| symlink(trash, index.join(checksum(trash))));
        }
        Ok(stored)
    }
}

fn new_batch() -> String {
    format!("{}-{:08x}", chrono::Local::now().format("%Y%m%d-%H%M%S"), fastrand::u32(..))
}

fn checksum(path: &Path) -> String {
    format!("{:08x}", crc32fast::hash(path.as_os_str().as_encoded_bytes()))
}

/// In a shared folder such as `/tmp`, someone else may have taken the trash's name.
fn is_own_folder(trash: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    trash.symlink_metadata().is_ok_and(|status| status.is_dir() && status.uid() == user)
}
