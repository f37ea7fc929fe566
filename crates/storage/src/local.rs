//! The files of this machine, and the checked close that every one of them ends with.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::shared_file::SharedFile;
use crate::{Entry, EntryKind, FileSystem, Place, ReadAt, Status, Store, WriteFile};

/// Closes a file that was written to. Dropping a `File` ignores the error, and NFS may report a full
/// disk or quota only there.
#[allow(unsafe_code)]
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: `into_raw_fd` gives up the descriptor, so it is open and nothing else closes it.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// `fs::write`, with a checked close.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes.as_ref())?;
    close(file)
}

/// `fs::copy` to a new file, with a checked close.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
    let permissions = source.metadata()?.permissions();
    let mut copy = LocalFile::create(to, permissions.mode())?;
    copy.file.set_permissions(permissions)?;
    io::copy(&mut source, &mut copy.file)?;
    Box::new(copy).close()
}

/// The operating system's own files.
pub struct OsFileSystem;

impl Store for OsFileSystem {
    fn status(&self, path: &Path) -> io::Result<Status> {
        let file = fs::metadata(path).map_err(|cause| match path.is_symlink() {
            true => io::Error::other(cause),
            false => cause,
        })?;
        Ok(Status {
            is_file: file.is_file(),
            is_folder: file.is_dir(),
            len: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
            etag: None,
        })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let describe = |entry: fs::DirEntry| {
            let kind = match entry.file_type() {
                Ok(kind) if kind.is_file() => EntryKind::File,
                Ok(kind) if kind.is_dir() => EntryKind::Folder,
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => EntryKind::Other,
            };
            Ok(Entry { name: entry.file_name(), kind, status: None })
        };
        fs::read_dir(folder)?.map(|entry| describe(entry?)).collect()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(File::open(path)?))
    }
}

impl FileSystem for OsFileSystem {
    fn create(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        Ok(Box::new(LocalFile::create(path, 0o666)?))
    }

    fn create_private(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        Ok(Box::new(LocalFile::create(path, 0o600)?))
    }

    fn create_dir_all(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn create_private_dir(&self, path: &Path) -> io::Result<()> {
        fs::DirBuilder::new().mode(0o700).create(path)
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => rename_new_portably(from, to),
            outcome => Ok(outcome?),
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::hard_link(from, to)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir(path)
    }

    /// A script may leave a read-only folder, as `cp -r` of a read-only tree does.
    fn remove_dir_all(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir_all(path).or_else(|cause| match cause.kind() {
            io::ErrorKind::PermissionDenied if make_writable(path).is_ok() => {
                fs::remove_dir_all(path)
            }
            _ => Err(cause),
        })
    }
}

/// For NFS, which lacks `RENAME_NOREPLACE`. A link never replaces anything, and a plain rename
/// never replaces a folder that has something in it, as every folder that we publish has.
fn rename_new_portably(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::hard_link(from, to).and_then(|()| fs::remove_file(from));
    }
    if to.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    fs::rename(from, to).map_err(|cause| match cause.kind() {
        io::ErrorKind::DirectoryNotEmpty => io::ErrorKind::AlreadyExists.into(),
        _ => cause,
    })
}

/// Gives the owner every right to `folder` and to the folders in it. Links are not followed.
fn make_writable(folder: &Path) -> io::Result<()> {
    let status = folder.symlink_metadata()?;
    if !status.is_dir() {
        return Ok(());
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(status.permissions().mode() | 0o700))?;
    folder.read_dir()?.try_for_each(|entry| make_writable(&entry?.path()))
}

/// A file of this machine that is being written.
pub(crate) struct LocalFile {
    file: File,
    unfinished: RemoveOnDrop,
    sharing: Sharing,
}

enum Sharing {
    /// The bytes that have been asked for so far. A short file is not worth sharing.
    NotYet(usize),
    Shared(SharedFile),
    Never,
}

struct RemoveOnDrop(Option<PathBuf>);

impl Drop for RemoveOnDrop {
    fn drop(&mut self) {
        // The writer has already failed, with a better error than this one.
        let _ = self.0.as_ref().map(fs::remove_file);
    }
}

impl LocalFile {
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        let file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        let unfinished = RemoveOnDrop(Some(path.to_owned()));
        Ok(Self { file, unfinished, sharing: Sharing::NotYet(0) })
    }

    /// For a device or a pipe, which stays whatever happens.
    pub fn existing(file: File) -> Self {
        Self { file, unfinished: RemoveOnDrop(None), sharing: Sharing::Never }
    }

    fn end_sharing(&mut self) -> io::Result<()> {
        match std::mem::replace(&mut self.sharing, Sharing::Never) {
            Sharing::Shared(shared) => shared.finish(&self.file),
            Sharing::NotYet(_) | Sharing::Never => Ok(()),
        }
    }
}

impl Write for LocalFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WriteFile for LocalFile {
    fn sync(&mut self) -> io::Result<()> {
        self.end_sharing()?;
        self.file.sync_all()
    }

    fn reserve(&mut self, len: usize) -> io::Result<Option<Place>> {
        match &mut self.sharing {
            Sharing::Shared(shared) => return shared.reserve(&self.file, len),
            Sharing::NotYet(asked) if *asked < 2 * Place::WINDOW => *asked += len,
            Sharing::NotYet(_) => {
                self.sharing = SharedFile::new(&self.file).map_or(Sharing::Never, Sharing::Shared);
                return self.reserve(len);
            }
            Sharing::Never => {}
        }
        Ok(None)
    }

    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.end_sharing()?;
        let Self { file, mut unfinished, .. } = *self;
        close(file).map(|()| unfinished.0 = None)
    }

    fn as_file(&self) -> Option<&File> {
        Some(&self.file)
    }
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        FileExt::read_at(self, buffer, offset)
    }

    fn as_file(&self) -> Option<&File> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_never_closed_does_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        drop(OsFileSystem.create(&path).unwrap());
        assert!(!path.exists());
        OsFileSystem.create(&path).unwrap().close().unwrap();
        assert!(path.exists());
    }

    #[test]
    fn read_only_folders_are_removed_and_links_out_of_them_are_not_followed() {
        let top = tempfile::tempdir().unwrap();
        let path = |name| top.path().join(name);
        let mode = |name| path(name).metadata().unwrap().permissions().mode() & 0o777;
        fs::create_dir_all(path("ours/a/b")).unwrap();
        fs::create_dir(path("theirs")).unwrap();
        std::os::unix::fs::symlink(path("theirs"), path("ours/a/b/link")).unwrap();
        let protect = || {
            for (name, mode) in [("ours/a/b", 0), ("ours/a", 0o555), ("theirs", 0o555)] {
                fs::set_permissions(path(name), fs::Permissions::from_mode(mode)).unwrap();
            }
        };
        protect();
        // Root can remove them anyway, so the modes are checked too.
        make_writable(&path("ours")).unwrap();
        assert_eq!(["ours/a", "ours/a/b", "theirs"].map(mode), [0o755, 0o700, 0o555]);
        protect();
        OsFileSystem.remove_dir_all(&path("ours")).unwrap();
        assert!(!path("ours").exists());
    }

    #[test]
    fn the_portable_rename_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        for name in ["a", "b"] {
            fs::create_dir(path(name)).unwrap();
            fs::write(path(name).join("file"), name).unwrap();
        }
        let refused = |from, to| rename_new_portably(&path(from), &path(to)).unwrap_err().kind();
        assert_eq!(refused("a/file", "b/file"), io::ErrorKind::AlreadyExists);
        rename_new_portably(&path("a"), &path("out")).unwrap();
        assert_eq!(refused("b", "out"), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(path("out/file")).unwrap(), b"a");
        assert_eq!(fs::read(path("b/file")).unwrap(), b"b");
    }
}
