//! Publishing output: how the files of a job's successful attempts become its output.
//!
//! Each attempt has a folder inside the run's staging folder, on a file system that every task sees.
//! A file bound for a remote store goes straight there, unseen, and leaves only a small *receipt* in
//! the attempt's folder. So the job chooses, checks and gathers attempts' folders in the same way
//! wherever its output goes, and hands the gathered folder to [`Committer::publish`].

mod attempt_file;
mod marker;
mod multipart;
mod receipt;
mod remote_rename;
mod rename;

use std::path::{Path, PathBuf};

pub use marker::COMMITTING;

use crate::uri::is_remote;
use crate::{Cancel, Disk, Error, FileWriter, Mount, Result};

/// The empty file that marks a folder as complete. No other file appears after it.
pub const SUCCESS: &str = "_SUCCESS";

/// Makes a job's output appear whole, or not at all. It keeps no state: each process makes its own.
pub trait Committer: Send + Sync {
    /// Whether an output exists that this job may not replace.
    fn is_taken(&self) -> Result<bool>;

    /// Makes the file `name` of the output, for the attempt that owns `folder`.
    fn create(&self, folder: &Path, name: &Path) -> Result<FileWriter>;

    /// Whether what an earlier run's receipts in `folder` stand for can still be published.
    fn is_intact(&self, _folder: &Path) -> Result<bool> {
        Ok(true)
    }

    /// Publishes what `gathered` holds. Returns false, and changes nothing, if another job was first.
    fn publish(&self, gathered: &Path, cancel: &Cancel) -> Result<bool>;

    /// Removes what the run has sent to a remote store and not published.
    fn abort(&self) -> Result<()> {
        Ok(())
    }
}

/// The output that a committer makes.
#[derive(Clone, Debug)]
pub struct Target {
    /// Absolute, or a URI.
    pub path: PathBuf,
    pub layout: Layout,
    /// Whether a local output is put on stable storage before it appears.
    pub must_sync: bool,
    /// The run's staging folder.
    pub staging: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Folder,
    /// One file: the attempts' files, joined in the order of their names.
    File {
        may_replace: bool,
    },
}

impl Layout {
    fn may_replace(self) -> bool {
        self == Self::File { may_replace: true }
    }
}

impl Disk {
    /// The committer that suits the store of `target`.
    pub fn committer(&self, target: Target) -> Result<Box<dyn Committer>> {
        let (disk, path) = (self.clone(), &target.path);
        match self.mount(path).map_err(|cause| Error::io("write", path, cause))? {
            Mount::Objects(bucket) => Ok(Box::new(multipart::Multipart { disk, bucket, target })),
            Mount::Files(_) if is_remote(path) => {
                Ok(Box::new(remote_rename::RemoteRename { disk, target }))
            }
            Mount::Files(_) => Ok(Box::new(rename::Rename { disk, target })),
            Mount::ReadOnly(_) => Err(Error::invalid(format!(
                "{} cannot be an output: that store can only be read",
                path.display()
            ))),
        }
    }
}

/// Publishes the files `names` of `gathered` as one file, by copying them.
fn join_files(
    disk: &Disk,
    gathered: &Path,
    names: &[PathBuf],
    target: &Target,
    cancel: &Cancel,
) -> Result<bool> {
    let mut joined = disk.replace(&target.path)?;
    for name in names {
        cancel.check()?;
        if receipt::stands_for(name).is_some() {
            let text = "an output that is one file was written in pieces that cannot be joined";
            return Err(Error::failed(text).permanent());
        }
        disk.append_to(&gathered.join(name), &mut joined, &target.path)?;
    }
    if target.must_sync {
        joined.sync()?;
    }
    cancel.check()?;
    if target.layout.may_replace() { joined.commit().map(|()| true) } else { joined.commit_new() }
}
