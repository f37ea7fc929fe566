//! The cluster's files, through the shim. A path that is no URI is this machine's.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use overhand_job::input::is_remote;
use overhand_storage::{Disk, Entry, FileSystem, OsFileSystem, ReadAt, Status, Store, WriteFile};

use super::wire::{BLOCK_LEN, Block, ReplyReader, Request, Wire};

pub fn disk(wire: Arc<Wire>) -> Disk {
    Disk::new(Arc::new(ClusterFiles { wire }))
}

struct ClusterFiles {
    wire: Arc<Wire>,
}

impl ClusterFiles {
    fn stream(&self, request: Request, path: &Path) -> io::Result<Box<Stream>> {
        let handle = self.wire.call(request, uri(path)?, ReplyReader::number)?;
        Ok(Box::new(Stream { wire: self.wire.clone(), handle }))
    }

    fn remove(&self, folder: &Path, is_recursive: bool) -> io::Result<()> {
        self.wire.call(Request::Remove, (uri(folder)?, u64::from(is_recursive)), |_| Ok(()))
    }
}

impl Store for ClusterFiles {
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        if is_remote(path) {
            Ok(self.stream(Request::Open, path)?)
        } else {
            OsFileSystem.open(path)
        }
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        if !is_remote(path) {
            return OsFileSystem.status(path);
        }
        Ok(self.wire.call(Request::Status, uri(path)?, read_entry)?.1)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        if !is_remote(folder) {
            return OsFileSystem.list(folder);
        }
        let entries = self.wire.call(Request::List, uri(folder)?, |from| from.list(read_entry))?;
        Ok(entries.into_iter().map(|(name, status)| Entry::with_status(name, status)).collect())
    }
}

impl FileSystem for ClusterFiles {
    fn takes_uris(&self) -> bool {
        true
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WriteFile>> {
        if is_remote(path) {
            Ok(self.stream(Request::Create, path)?)
        } else {
            OsFileSystem.create(path)
        }
    }

    /// Hadoop makes a folder when a file is created in it.
    fn create_dir_all(&self, path: &Path) -> io::Result<()> {
        if is_remote(path) { Ok(()) } else { OsFileSystem.create_dir_all(path) }
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        if is_remote(path) { self.remove(path, false) } else { OsFileSystem.remove_dir(path) }
    }

    fn remove_dir_all(&self, path: &Path) -> io::Result<()> {
        if is_remote(path) { self.remove(path, true) } else { OsFileSystem.remove_dir_all(path) }
    }

    // The methods below serve scratch files. On the cluster, only Hadoop's committer moves files.

    fn create_private_dir(&self, path: &Path) -> io::Result<()> {
        OsFileSystem.create_private_dir(local(path)?)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        OsFileSystem.rename(local(from)?, local(to)?)
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        OsFileSystem.rename_new(local(from)?, local(to)?)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        OsFileSystem.remove_file(local(path)?)
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        OsFileSystem.link(local(from)?, local(to)?)
    }
}

fn uri(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| io::Error::other("Hadoop's file names are UTF-8"))
}

fn local(path: &Path) -> io::Result<&Path> {
    if is_remote(path) { Err(ErrorKind::Unsupported.into()) } else { Ok(path) }
}

fn read_entry(from: &mut ReplyReader) -> io::Result<(String, Status)> {
    let (name, is_folder) = (from.text()?, from.number()? != 0);
    let (len, millis) = (from.number()?, from.number()? as i64);
    let modified = (millis / 1000, millis % 1000 * 1_000_000);
    Ok((name, Status { is_file: !is_folder, is_folder, len, modified, ..Status::default() }))
}

/// A file that the shim has open.
struct Stream {
    wire: Arc<Wire>,
    handle: u64,
}

impl ReadAt for Stream {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = buffer.len().min(BLOCK_LEN) as u64;
        self.wire.call(Request::Read, (self.handle, offset, wanted), |from| from.block_into(buffer))
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let block = &bytes[..bytes.len().min(BLOCK_LEN)];
        self.wire.notify(Request::Write, (self.handle, Block(block)))?;
        Ok(block.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WriteFile for Stream {
    /// The shim closes every file before Hadoop commits the task.
    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// The drop tells the shim, which fails the task if its own close fails.
    fn close(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // This fails only if the shim has gone, and then so has the task.
        let _ = self.wire.notify(Request::Close, self.handle);
    }
}
