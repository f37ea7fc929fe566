//! Reading the files of runs within `ulimit -n`.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

use crate::{Budget, Disk, FileReader, Reservation};

/// How many files readers may keep open between reads, in the whole process.
static OPEN_FILES: LazyLock<Budget> =
    LazyLock::new(|| Budget::new(descriptor_limit().saturating_sub(64) / 4));

fn descriptor_limit() -> usize {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16) as usize
}

/// How many more descriptors the process may open, beside those that readers of runs may keep.
pub fn spare_descriptors() -> usize {
    let open = std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
    descriptor_limit().saturating_sub(open + OPEN_FILES.free())
}

/// Reads a file from some offset on. Once [`OPEN_FILES`] is spent, a reader opens its file for each
/// read, so a merge of any width works.
pub(crate) struct RunFileReader {
    disk: Disk,
    path: PathBuf,
    offset: u64,
    open: Option<(FileReader, Reservation)>,
}

impl RunFileReader {
    pub fn new(disk: Disk, path: PathBuf, offset: u64) -> Self {
        Self { disk, path, offset, open: None }
    }
}

impl Read for RunFileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some((file, _)) = &mut self.open {
            return file.read(buffer);
        }
        let mut file = self.disk.open(&self.path, self.offset)?;
        let len = file.read(buffer)?;
        self.offset += len as u64;
        self.open = OPEN_FILES.try_reserve(1).map(|permit| (file, permit));
        Ok(len)
    }
}
