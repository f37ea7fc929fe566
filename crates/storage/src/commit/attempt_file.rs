//! A task's file on its way to an object store.

use std::io::{self, Write};
use std::path::PathBuf;

use super::receipt;
use crate::bucket::Uploader;
use crate::{Disk, WriteFile};

/// A file of up to this size waits in the staging folder, and then takes one request, not three.
pub const SMALL_FILE: usize = 16 << 10;

/// A file of one attempt. Closing it leaves a receipt, or the file itself if it is small.
pub struct AttemptFile {
    disk: Disk,
    /// The folder in which the upload is noted as soon as it begins.
    begun: PathBuf,
    /// The file's path in the attempt's folder.
    staged: PathBuf,
    /// All its bytes, until the upload begins.
    small: Option<Vec<u8>>,
    uploader: Uploader,
}

impl AttemptFile {
    pub fn new(disk: &Disk, begun: PathBuf, staged: PathBuf, uploader: Uploader) -> Self {
        Self { disk: disk.clone(), begun, staged, small: Some(Vec::new()), uploader }
    }

    fn begin_upload(&mut self) -> io::Result<()> {
        let (id, disk, begun) = (self.uploader.begin()?, &self.disk, &self.begun);
        let note = begun.join(format!("{:016x}", fastrand::u64(..)));
        let noted = disk.create_dir_all(begun).and_then(|()| receipt::write(disk, &note, &id));
        noted.map_err(io::Error::other)?;
        self.uploader.write_all(&self.small.take().unwrap_or_default())
    }
}

impl Write for AttemptFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.small {
            Some(small) if small.len() + bytes.len() <= SMALL_FILE => return small.write(bytes),
            Some(_) => self.begin_upload()?,
            None => {}
        }
        self.uploader.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WriteFile for AttemptFile {
    /// A part is on stable storage once the store has taken it.
    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        let Self { disk, staged, small, uploader, .. } = *self;
        match small {
            Some(bytes) => disk.write(&staged, &bytes).map_err(io::Error::other),
            None => uploader
                .finish(|upload| receipt::write(&disk, &staged, upload).map_err(io::Error::other)),
        }
    }
}
