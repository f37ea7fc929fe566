//! Scratch files, which count their bytes and remove themselves.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use super::Scratch;
use crate::{Error, FileWriter, Result};

/// A finished scratch file, removed on drop.
pub struct ScratchFile {
    scratch: Scratch,
    path: PathBuf,
    len: u64,
    is_kept: bool,
}

impl ScratchFile {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file another name, within its file system or not.
    pub fn move_to(&self, to: &Path) -> Result<()> {
        let disk = self.scratch.disk();
        match disk.rename(&self.path, to) {
            Err(error) if error.io_kind() == Some(io::ErrorKind::CrossesDevices) => {
                disk.copy(&self.path, to)
            }
            outcome => outcome,
        }
    }

    /// Moves the file to `name` in a new `folder` beside it, and returns its path. Dropping this
    /// value then leaves the file, which goes with the rest of the scratch.
    pub fn keep_in(&mut self, folder: &str, name: &str) -> Result<PathBuf> {
        let folder = self.path.with_file_name(folder);
        self.scratch.disk().create_dir_all(&folder)?;
        self.scratch.disk().rename(&self.path, &folder.join(name))?;
        (self.path, self.is_kept) = (folder.join(name), true);
        Ok(self.path.clone())
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        if self.is_kept {
            return;
        }
        self.scratch.0.used.fetch_sub(self.len, Relaxed);
        // The file may have been moved away. If it cannot be removed now, it goes with its folder.
        let _ = self.scratch.disk().remove_file(&self.path);
    }
}

/// A scratch file being written. If its parent fills up, it moves to another.
pub struct ScratchWriter {
    out: FileWriter,
    file: ScratchFile,
    parent: usize,
    name: &'static str,
}

impl ScratchWriter {
    pub(super) fn create(
        scratch: &Scratch,
        parent: usize,
        name: &'static str,
        path: PathBuf,
    ) -> Result<Self> {
        let out = scratch.disk().create(&path)?;
        scratch.0.parents[parent].first_file.call_once(|| scratch.warn_if_in_memory(parent));
        let file = ScratchFile { scratch: scratch.clone(), path, len: 0, is_kept: false };
        Ok(Self { out, file, parent, name })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let Err(error) = self.write(bytes) else { return Ok(()) };
        let scratch = &self.file.scratch;
        *self = scratch.in_some_parent(self.name, Some((self.parent, error)), |parent, path| {
            let mut moved = Self::create(scratch, parent, self.name, path)?;
            self.copy_to(&mut moved)?;
            moved.write(bytes).map(|()| moved)
        })?;
        Ok(())
    }

    /// Closes the file. If that fails its bytes are lost, and the next files avoid its parent.
    pub fn finish(self) -> Result<ScratchFile> {
        self.out.close().inspect_err(|error| self.file.scratch.avoid(self.parent, error))?;
        Ok(self.file)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.out.write_all(bytes).map_err(|cause| self.out.error(cause))?;
        let (folders, len) = (&self.file.scratch.0, bytes.len() as u64);
        self.file.len += len;
        folders.peak.fetch_max(folders.used.fetch_add(len, Relaxed) + len, Relaxed);
        Ok(())
    }

    /// Copies the file so far, without the bytes that a failed write may have added.
    fn copy_to(&self, other: &mut Self) -> Result<()> {
        let ScratchFile { scratch, path, len, .. } = &self.file;
        let unread = |cause| Error::io("read", path, cause);
        let mut source = scratch.disk().open(path, 0).map_err(unread)?;
        let mut buffer = vec![0; 256 << 10];
        while other.file.len < *len {
            let piece = (len - other.file.len).min(buffer.len() as u64) as usize;
            source.read_exact(&mut buffer[..piece]).map_err(unread)?;
            other.write(&buffer[..piece])?;
        }
        Ok(())
    }
}
