//! Work on all that a folder holds. Scripts may write files and folders of their own beside their
//! part file. A folder that was never made counts as an empty one, and links are not followed.

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::{Cancel, Disk, EntryKind, Error, Result};

/// Calls `visit` with the path below `root` of everything in it, by name, and a folder before its
/// contents.
pub fn walk(
    disk: &Disk,
    root: &Path,
    mut visit: impl FnMut(&Path, EntryKind) -> Result<()>,
) -> Result<()> {
    walk_below(disk, root, Path::new(""), &mut visit)
}

fn walk_below(
    disk: &Disk,
    root: &Path,
    below: &Path,
    visit: &mut dyn FnMut(&Path, EntryKind) -> Result<()>,
) -> Result<()> {
    let mut entries = match disk.entries(&root.join(below)) {
        Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) => return Ok(()),
        entries => entries?,
    };
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    for entry in entries {
        let path = below.join(entry.name);
        visit(&path, entry.kind)?;
        if entry.kind == EntryKind::Folder {
            walk_below(disk, root, &path, visit)?;
        }
    }
    Ok(())
}

/// The path below `root` of everything in it but folders, by name.
pub fn files(disk: &Disk, root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    walk(disk, root, |path, kind| {
        files.extend((kind != EntryKind::Folder).then(|| path.to_owned()));
        Ok(())
    })?;
    Ok(files)
}

fn transfer(
    disk: &Disk,
    from: &Path,
    to: &Path,
    put: fn(&Disk, &Path, &Path) -> Result<()>,
) -> Result<()> {
    disk.create_dir_all(to)?;
    walk(disk, from, |entry, kind| match kind {
        EntryKind::Folder => disk.create_dir_all(&to.join(entry)),
        _ => put(disk, &from.join(entry), &to.join(entry)),
    })
}

/// Moves the contents of `from` among those of `to`, in place of any with the same names.
pub fn move_into(disk: &Disk, from: &Path, to: &Path) -> Result<()> {
    transfer(disk, from, to, |disk, from, to| match disk.rename(from, to) {
        // A file cannot be moved out of a read-only folder.
        Err(error) if error.io_kind() == Some(io::ErrorKind::PermissionDenied) => {
            link_over(disk, from, to)
        }
        outcome => outcome,
    })
}

/// Like [`move_into`], but the files stay in `from` too.
pub fn link(disk: &Disk, from: &Path, to: &Path) -> Result<()> {
    transfer(disk, from, to, link_over)
}

fn link_over(disk: &Disk, from: &Path, to: &Path) -> Result<()> {
    if disk.exists(to)? {
        disk.remove_file(to)?;
    }
    disk.link(from, to)
}

/// Copies a file or a folder to a new one, on any store.
pub fn copy(disk: &Disk, from: &Path, to: &Path) -> Result<()> {
    match disk.status(from).map_err(|cause| Error::io("read", from, cause))?.is_folder {
        true => transfer(disk, from, to, Disk::copy),
        false => disk.copy(from, to),
    }
}

pub fn sync(disk: &Disk, folder: &Path, cancel: &Cancel) -> Result<()> {
    walk(disk, folder, |entry, kind| {
        cancel.check()?;
        if kind == EntryKind::Other { Ok(()) } else { disk.sync(&folder.join(entry)) }
    })?;
    disk.sync(folder)
}

/// A CRC-32 of the names and sizes in `folder` and, if `of_contents`, of the files' bytes.
pub fn checksum(disk: &Disk, folder: &Path, of_contents: bool, cancel: &Cancel) -> Result<u32> {
    let (mut crc, mut buffer) = (crc32fast::Hasher::new(), vec![0; 128 << 10]);
    walk(disk, folder, |entry, kind| {
        crc.update(entry.as_os_str().as_bytes());
        if kind != EntryKind::File {
            return Ok(());
        }
        let path = folder.join(entry);
        let unread = |cause| Error::io("read", &path, cause);
        crc.update(&disk.status(&path).map_err(unread)?.len.to_be_bytes());
        if of_contents {
            let mut file = disk.open(&path, 0).map_err(unread)?;
            while let len @ 1.. = file.read(&mut buffer).map_err(unread)? {
                cancel.check()?;
                crc.update(&buffer[..len]);
            }
        }
        Ok(())
    })?;
    Ok(crc.finalize())
}
