//! The committer for a remote file system, such as HDFS. Tasks write into a hidden folder beside
//! the output, and one rename publishes it.
//!
//! ```text
//! .NAME.overhand/JOB/RANDOM     one file of one attempt, which a receipt names
//!                    output/    the finished tasks' files, renamed to NAME at the end
//! ```

use std::io;
use std::path::{Path, PathBuf};

use super::{Committer, Layout, Target, join_files, receipt};
use crate::uri::hidden_sibling;
use crate::{Cancel, Disk, FileWriter, Result, parallel, tree};

pub struct RemoteRename {
    pub disk: Disk,
    pub target: Target,
}

impl Committer for RemoteRename {
    fn is_taken(&self) -> Result<bool> {
        let Self { disk, target } = self;
        match target.layout.may_replace() {
            true => Ok(disk.status(&target.path).is_ok_and(|status| status.is_folder)),
            false => disk.exists(&target.path),
        }
    }

    fn create(&self, folder: &Path, name: &Path) -> Result<FileWriter> {
        let waiting = self.run_folder().join(format!("{:016x}", fastrand::u64(..)));
        self.disk.create_dir_all(&self.run_folder())?;
        receipt::write(&self.disk, &folder.join(name), &waiting)?;
        self.disk.create(&waiting)
    }

    fn is_intact(&self, folder: &Path) -> Result<bool> {
        for receipt in receipt::all_in(&self.disk, folder)? {
            if !self.disk.exists(&receipt::read::<PathBuf>(&self.disk, &receipt)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn publish(&self, gathered: &Path, cancel: &Cancel) -> Result<bool> {
        let Self { disk, target } = self;
        let is_first = match self.rename_into_place(gathered, cancel) {
            // A job that was first has removed this run's files.
            Err(error)
                if error.io_kind() == Some(io::ErrorKind::NotFound) && self.is_taken()? =>
            {
                false
            }
            outcome => outcome?,
        };
        if is_first {
            // Every other run has lost or died. No leftover changes the job's result.
            let _ = disk.remove_dir_all(&hidden_sibling(&target.path));
        }
        Ok(is_first)
    }

    fn abort(&self) -> Result<()> {
        let removed = self.disk.remove_dir_all(&self.run_folder());
        // This fails, as it should, while another job is using the folder.
        let _ = self.disk.remove_dir(&hidden_sibling(&self.target.path));
        match removed {
            Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) => Ok(()),
            outcome => outcome,
        }
    }
}

impl RemoteRename {
    fn run_folder(&self) -> PathBuf {
        hidden_sibling(&self.target.path).join(self.target.staging.file_name().unwrap_or_default())
    }

    /// Returns false if the output exists.
    fn rename_into_place(&self, gathered: &Path, cancel: &Cancel) -> Result<bool> {
        let Self { disk, target } = self;
        let names = tree::files(disk, gathered)?;
        Ok(match (target.layout, &names[..]) {
            (Layout::Folder, _) => {
                let output = self.collect(gathered, &names, cancel)?;
                cancel.check()?;
                disk.rename_new(&output, &target.path)?
            }
            (Layout::File { may_replace }, [only]) if receipt::stands_for(only).is_some() => {
                let waiting: PathBuf = receipt::read(disk, &gathered.join(only))?;
                match may_replace {
                    true => disk.rename(&waiting, &target.path).map(|()| true)?,
                    false => disk.rename_new(&waiting, &target.path)?,
                }
            }
            (Layout::File { .. }, _) => {
                disk.create_dir_all(&self.run_folder())?;
                join_files(disk, gathered, &names, target, cancel)?
            }
        })
    }

    /// Builds the whole output in a hidden folder on the store, and returns that folder.
    fn collect(&self, gathered: &Path, names: &[PathBuf], cancel: &Cancel) -> Result<PathBuf> {
        let (disk, output) = (&self.disk, self.run_folder().join("output"));
        disk.create_dir_all(&output)?;
        let (receipts, files): (Vec<_>, Vec<_>) =
            names.iter().partition(|name| receipt::stands_for(name).is_some());
        parallel::map(&receipts, parallel::REQUESTS, |name| {
            cancel.check()?;
            let waiting: PathBuf = receipt::read(disk, &gathered.join(name))?;
            disk.rename(&waiting, &output.join(name.with_extension("")))
        })?;
        for name in files {
            cancel.check()?;
            let copy = output.join(name);
            copy.parent().map_or(Ok(()), |folder| disk.create_dir_all(folder))?;
            disk.copy(&gathered.join(name), &copy)?;
        }
        Ok(output)
    }
}
