//! The committer for this machine's file systems. The staging folder lies beside the output, so
//! one rename publishes it.

use std::io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
use std::path::Path;

use super::{Committer, Layout, Target, join_files};
use crate::{Cancel, Disk, FileWriter, Result, tree};

pub struct Rename {
    pub disk: Disk,
    pub target: Target,
}

impl Committer for Rename {
    fn is_taken(&self) -> Result<bool> {
        let Self { disk, target } = self;
        match target.layout.may_replace() {
            true => Ok(disk.status(&target.path).is_ok_and(|status| status.is_folder)),
            false => disk.exists(&target.path),
        }
    }

    fn create(&self, folder: &Path, name: &Path) -> Result<FileWriter> {
        self.disk.create(&folder.join(name))
    }

    fn publish(&self, gathered: &Path, cancel: &Cancel) -> Result<bool> {
        let Self { disk, target } = self;
        if target.layout == Layout::Folder {
            return self.rename_new(gathered, cancel);
        }
        let is_published = match &tree::files(disk, gathered)?[..] {
            [only] => {
                let only = gathered.join(only);
                if self.rename_new(&only, cancel)? {
                    return Ok(true);
                } else if !target.layout.may_replace() {
                    return Ok(false);
                }
                disk.replace_by(&target.path, &only).map(|()| true)?
            }
            names => join_files(disk, gathered, names, target, cancel)?,
        };
        if is_published && target.must_sync {
            self.sync_name()?;
        }
        Ok(is_published)
    }
}

impl Rename {
    fn rename_new(&self, staged: &Path, cancel: &Cancel) -> Result<bool> {
        let Self { disk, target } = self;
        match target.layout {
            _ if !target.must_sync => {}
            Layout::Folder => tree::sync(disk, staged, cancel)?,
            Layout::File { .. } => disk.sync(staged)?,
        }
        cancel.check()?;
        let is_first = disk.rename_new(staged, &target.path)?;
        if is_first && target.must_sync {
            // A job that fails leaves no output.
            self.sync_name().inspect_err(|_| _ = disk.rename(&target.path, staged))?;
        }
        Ok(is_first)
    }

    /// Syncs every folder above the output, since they may be new too. A folder that cannot be
    /// opened or synced was not made by this job.
    fn sync_name(&self) -> Result<()> {
        let is_foreign =
            |kind| matches!(kind, PermissionDenied | InvalidInput | ReadOnlyFilesystem);
        self.target.path.ancestors().skip(1).try_for_each(|folder| match self.disk.sync(folder) {
            Err(error) if error.io_kind().is_some_and(is_foreign) => Ok(()),
            outcome => outcome,
        })
    }
}
