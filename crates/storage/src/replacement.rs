//! Writing a file beside its target, and then putting it in the target's place whole.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::fs::{Access, AtFlags, CWD, accessat};

use crate::host::THIS_HOST;
use crate::local::LocalFile;
use crate::uri::is_remote;
use crate::{Disk, Error, FileWriter, Mount, Place, Result};

/// The next contents of a file. Until [`Self::commit`] succeeds the target is as it was, and
/// dropping this value removes the draft. Writes are not buffered.
///
/// A link is followed, and the file that is replaced passes on its owner and permissions. A device
/// or a pipe cannot be replaced, so it is written directly.
#[must_use = "nothing is replaced until `commit`"]
pub struct Replacement {
    out: FileWriter,
    /// The path that the caller gave, which messages name.
    target: PathBuf,
    draft: Option<Draft>,
}

struct Draft {
    disk: Disk,
    path: PathBuf,
    /// The target, with links followed.
    destination: PathBuf,
    /// Tells other processes that the draft's writer is alive.
    _lock: Option<File>,
}

impl Disk {
    /// Begins to replace or create `target`. Drafts that killed processes left beside it are removed.
    pub fn replace(&self, target: &Path) -> Result<Replacement> {
        Replacement::begin(self, target).map_err(|cause| Error::io("write", target, cause))
    }

    /// Replaces or creates `target`, so that it holds `bytes`.
    pub fn replace_with(&self, target: &Path, bytes: &[u8]) -> Result<()> {
        let mut replacement = self.replace(target)?;
        replacement.write_all(bytes).map_err(|cause| replacement.error(cause))?;
        replacement.commit()
    }

    /// Replaces a local `target` by the closed file `finished`, without copying it if that can be.
    pub(crate) fn replace_by(&self, target: &Path, finished: &Path) -> Result<()> {
        let mut replacement = self.replace(target)?;
        if let Some(Draft { path: draft, destination, .. }) = &replacement.draft {
            self.sync(finished)?;
            let old = fs::metadata(draft).map_err(|cause| replacement.error(cause))?;
            File::open(finished)
                .and_then(|file| inherit(&file, &old))
                .map_err(|cause| replacement.error(cause))?;
            match self.rename(finished, destination) {
                // The target is a link to another file system.
                Err(error) if error.io_kind() == Some(io::ErrorKind::CrossesDevices) => {}
                moved => return moved,
            }
        }
        self.append_to(finished, &mut replacement, target)?;
        replacement.commit()
    }
}

impl Replacement {
    fn begin(disk: &Disk, target: &Path) -> io::Result<Self> {
        if is_remote(target) {
            return Self::begin_remote(disk, target);
        }
        let old = match target.metadata() {
            Ok(old) => Some(old),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let is_replaceable = old.as_ref().is_none_or(Metadata::is_file);
        let Some(destination) = follow_links(target).filter(|_| is_replaceable) else {
            let file = File::options().append(true).open(target)?;
            let out = FileWriter::new(Box::new(LocalFile::existing(file)), target);
            return Ok(Self { out, target: target.to_owned(), draft: None });
        };
        if old.is_some() {
            // Renaming would succeed over a file that the user may not write to. Opening it to find
            // out would tell those who watch it that it has been written.
            accessat(CWD, target, Access::WRITE_OK, AtFlags::EACCESS)?;
        }
        let path = draft_beside(&destination);
        clear_dead_drafts(&path, &draft_prefix());
        let files = disk.files(&path)?;
        let file = if old.is_some() { files.create_private(&path) } else { files.create(&path) }?;
        let lock = file.as_file().map(|file| lock_and_inherit(file, old.as_ref())).transpose()?;
        let out = FileWriter::new(file, target);
        let draft = Draft { disk: disk.clone(), path, destination, _lock: lock };
        Ok(Self { out, target: target.to_owned(), draft: Some(draft) })
    }

    /// An object appears whole by itself, so it needs no draft.
    fn begin_remote(disk: &Disk, target: &Path) -> io::Result<Self> {
        let needs_draft = matches!(disk.mount(target)?, Mount::Files(_));
        let path = if needs_draft { draft_beside(target) } else { target.to_owned() };
        let out = FileWriter::new(disk.create_file(&path)?, target);
        let draft = || Draft { disk: disk.clone(), path, destination: target.into(), _lock: None };
        Ok(Self { out, target: target.to_owned(), draft: needs_draft.then(draft) })
    }

    /// The file that a signal handler must remove, if it ends the process without dropping this.
    pub fn draft(&self) -> Option<&Path> {
        self.draft.as_ref().map(|draft| draft.path.as_path())
    }

    /// The open draft, for writing at offsets or setting its times.
    pub fn as_file(&self) -> Option<&File> {
        self.out.as_file()
    }

    /// As [`FileWriter::reserve`].
    pub fn reserve(&mut self, len: usize) -> io::Result<Option<Place>> {
        self.out.reserve(len)
    }

    /// Names the target in an error that writing gave.
    pub fn error(&self, cause: io::Error) -> Error {
        self.out.error(cause)
    }

    /// Puts what was written on stable storage, even if it will replace nothing.
    pub fn sync(&mut self) -> Result<()> {
        if self.draft.is_some() { self.out.sync() } else { Ok(()) }
    }

    /// Closes the draft and renames it to the target. If there is a file to lose, the draft is
    /// synced first, so that a crash leaves the old contents or the new.
    pub fn commit(self) -> Result<()> {
        let Self { mut out, target, draft } = self;
        out.allow_replacing(true);
        let Some(draft) = draft else { return out.close() };
        if draft.disk.exists(&draft.destination)? {
            out.sync()?;
        }
        out.close()?;
        let files = draft.disk.files(&draft.path);
        let renamed = files.and_then(|files| files.rename(&draft.path, &draft.destination));
        renamed.map_err(|cause| Error::io("replace", &target, cause))
    }

    /// Like [`Self::commit`], but returns false and changes nothing if the target exists.
    pub fn commit_new(self) -> Result<bool> {
        match self.out.close() {
            Err(error) if error.io_kind() == Some(io::ErrorKind::AlreadyExists) => {
                return Ok(false);
            }
            closed => closed?,
        }
        self.draft.map_or(Ok(true), |draft| draft.disk.rename_new(&draft.path, &draft.destination))
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // A committed draft is gone already. One that is stuck is cleared by a later run.
        let _ = self.disk.remove_file(&self.path);
    }
}

fn draft_prefix() -> String {
    format!(".overhand-draft-{}-", THIS_HOST.name)
}

fn draft_beside(path: &Path) -> PathBuf {
    path.with_file_name(format!("{}{:016x}", draft_prefix(), fastrand::u64(..)))
}

/// Where a chain of links ends, whether or not a file is there. `None` for a name of an open
/// descriptor, such as `/dev/stdout`, whose file others may be writing to as well.
fn follow_links(path: &Path) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        match fs::read_link(&path) {
            Ok(next) => path = path.parent()?.join(next),
            Err(_) => break,
        }
    }
    Some(path)
}

fn lock_and_inherit(draft: &File, old: Option<&Metadata>) -> io::Result<File> {
    // Where there are no locks nobody else gets one either, so the draft is never cleared.
    let _ = draft.lock();
    old.map_or(Ok(()), |old| inherit(draft, old))?;
    draft.try_clone()
}

fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    // Only root may give a file away. Anyone else can at most keep its group.
    let _ = fchown(file, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(file, None, Some(old.gid())));
    file.set_permissions(old.permissions())
}

/// Removes the files beside `draft` that start with `prefix` and that no process has locked.
fn clear_dead_drafts(draft: &Path, prefix: &str) {
    /// Writing many files to one folder must not list it for each.
    static LAST_CLEARED: Mutex<PathBuf> = Mutex::new(PathBuf::new());
    let folder = draft.with_file_name(".");
    let mut last = LAST_CLEARED.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(&mut *last, folder.clone()) == folder {
        return;
    }
    // A new, empty draft may be about to be locked.
    let is_settled = |it: Metadata| {
        let age = it.modified().ok().and_then(|time| time.elapsed().ok());
        it.is_file() && (it.len() > 0 || age > Some(Duration::from_secs(60)))
    };
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && entry.metadata().is_ok_and(is_settled)
            && File::open(entry.path()).is_ok_and(|draft| draft.try_lock_shared().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn count(folder: &Path) -> usize {
        folder.read_dir().unwrap().count()
    }

    #[test]
    fn the_target_changes_only_at_the_commit() {
        let (folder, disk) = (tempfile::tempdir().unwrap(), Disk::default());
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("file", &link).unwrap();
        let begin = || {
            let mut replacement = disk.replace(&link).unwrap();
            replacement.write_all(b"new").unwrap();
            replacement
        };
        drop(begin());
        assert!(!begin().commit_new().unwrap());
        assert_eq!((fs::read(&file).unwrap(), count(folder.path())), (b"old".to_vec(), 2));
        begin().commit().unwrap();
        assert_eq!((fs::read(&file).unwrap(), count(folder.path())), (b"new".to_vec(), 2));
        assert!(link.is_symlink());
        assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o640);
    }

    #[test]
    fn only_the_drafts_of_dead_writers_are_cleared() {
        let (folder, disk) = (tempfile::tempdir().unwrap(), Disk::default());
        let mut live = disk.replace(&folder.path().join("a")).unwrap();
        live.write_all(b"live").unwrap();
        let dead = live.draft().unwrap().with_extension("dead");
        fs::write(&dead, "dead").unwrap();
        let other = tempfile::tempdir().unwrap();
        disk.replace_with(&other.path().join("b"), b"").unwrap();
        disk.replace_with(&folder.path().join("b"), b"").unwrap();
        assert!(!dead.exists());
        live.commit().unwrap();
    }

    #[test]
    fn a_device_is_written_directly() {
        let replacement = Disk::default().replace(Path::new("/dev/null")).unwrap();
        assert_eq!(replacement.draft(), None);
        replacement.commit().unwrap();
    }
}
