//! Folders that belong to a running process, and may be cleared once it is gone.
//!
//! The owner holds a lock on its folder, which the kernel drops however the process ends. A lock
//! may mean nothing to another machine, so the folder's first entry, `owner-HOST-BOOT`, says where
//! it can be believed. A folder that is owned elsewhere is left alone.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::host::THIS_HOST;
use crate::{Disk, Error, Result};

const OWNER: &str = "owner-";

/// A private folder, which nobody clears for as long as this value lasts.
pub struct OwnedFolder {
    folder: PathBuf,
    lock: File,
}

/// What became of a folder that [`OwnedFolder::clear`] looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clearing {
    Cleared,
    InUse,
    /// Its owner is on another host, and may or may not be running.
    OwnedElsewhere,
}

impl OwnedFolder {
    /// Makes `folder`, which must be new, and its parents.
    pub fn create(disk: &Disk, folder: &Path) -> Result<Self> {
        // Another run may clear the folder or its parent in the moment when it is still empty.
        let mut tries = 0;
        loop {
            match Self::try_create(disk, folder) {
                Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) && tries < 8 => {
                    tries += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn try_create(disk: &Disk, folder: &Path) -> Result<Self> {
        folder.parent().map_or(Ok(()), |parent| disk.create_dir_all(parent))?;
        disk.create_private_dir(folder)?;
        let owned =
            open(folder).map_err(|cause| Error::io("open", folder, cause)).and_then(|lock| {
                // Where there are no locks nobody else gets one either, so the folder is never cleared.
                let _ = lock.lock();
                disk.write(&folder.join(owner_mark()), &[])?;
                Ok(Self { folder: folder.to_owned(), lock })
            });
        owned.inspect_err(|_| drop(disk.remove_dir(folder)))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Leaves the folder for a later run to clear, on any host.
    pub fn disown(&self, disk: &Disk) {
        // If this fails, a later run on this host can still clear the folder.
        let _ = disk.remove_file(&self.folder.join(owner_mark()));
    }

    /// Whether a process of this host may still own `folder`.
    pub fn is_in_use(folder: &Path) -> bool {
        match open(folder) {
            Ok(lock) => lock.try_lock().is_err() || lock.unlock().is_err(),
            Err(cause) => cause.kind() != io::ErrorKind::NotFound,
        }
    }

    /// Removes a folder that [`Self::create`] made, if it is this user's and its owner has ended.
    pub fn clear(disk: &Disk, folder: &Path) -> Clearing {
        Self::clear_after(disk, folder, || ())
    }

    /// Like [`Self::clear`], but calls `last_look` just before the folder's contents are removed.
    pub fn clear_after(disk: &Disk, folder: &Path, last_look: impl FnOnce()) -> Clearing {
        let is_ours = |lock: &File| {
            lock.metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw())
        };
        let Some(_lock) = open(folder).ok().filter(|lock| is_ours(lock) && lock.try_lock().is_ok())
        else {
            return Clearing::InUse;
        };
        let is_cleared = match disk.list(folder) {
            Ok(names) if names.iter().any(is_foreign_mark) => {
                return Clearing::OwnedElsewhere;
            }
            // Another host may be about to mark it as its own, and then the removal fails.
            Ok(names) if names.is_empty() => disk.remove_dir(folder).is_ok(),
            Ok(_) => {
                last_look();
                disk.remove_dir_all(folder).is_ok()
            }
            Err(_) => false,
        };
        if is_cleared { Clearing::Cleared } else { Clearing::InUse }
    }
}

/// A child process that is being started holds a copy of the descriptor, so closing would not unlock.
impl Drop for OwnedFolder {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

fn open(folder: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(folder, flags, Mode::empty())?.into())
}

/// The name of the file that marks a folder as owned from this machine.
fn owner_mark() -> String {
    format!("{OWNER}{}-{}", THIS_HOST.name, THIS_HOST.boot)
}

fn is_foreign_mark(name: &OsString) -> bool {
    let owner = name.to_str().and_then(|name| name.strip_prefix(OWNER)?.split_once('-'));
    owner.is_some_and(|(host, boot)| host != THIS_HOST.name && boot != THIS_HOST.boot)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_is_cleared_only_when_its_owner_is_known_to_be_gone() {
        let (parent, disk) = (tempfile::tempdir().unwrap(), Disk::default());
        let folder = parent.path().join("run");
        let owned = OwnedFolder::create(&disk, &folder).unwrap();
        assert_eq!(OwnedFolder::clear(&disk, &folder), Clearing::InUse);
        drop(owned);
        assert_eq!(OwnedFolder::clear(&disk, &folder), Clearing::Cleared);

        let (host, boot) = (&THIS_HOST.name, &THIS_HOST.boot);
        for (owner, expected) in [
            (format!("{OWNER}{host}-earlier"), Clearing::Cleared),
            (format!("{OWNER}container-{boot}"), Clearing::Cleared),
            ("disowned".to_owned(), Clearing::Cleared),
            (format!("{OWNER}far-away"), Clearing::OwnedElsewhere),
        ] {
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join(owner), "").unwrap();
            assert_eq!(OwnedFolder::clear(&disk, &folder), expected);
            assert_eq!(folder.exists(), expected != Clearing::Cleared);
        }
    }
}
