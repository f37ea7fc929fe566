//! Clearing what this run and earlier ones leave in the hidden folder.

use std::ffi::OsStr;
use std::path::Path;

use overhand_storage::commit::Target;
use overhand_storage::{Clearing, EntryKind, OwnedFolder, Result};

use super::Staging;
use crate::Control;

fn is_run(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"job_")
}

impl Staging {
    /// The hidden folder, which holds the staging of each run.
    pub(super) fn parent(&self) -> &Path {
        self.folder().parent().expect("a staging lies in the hidden folder")
    }

    /// The stagings of other runs for the same output, the latest first.
    pub(crate) fn others(&self) -> impl Iterator<Item = Self> + use<> {
        let mut runs = self.disk.entries(self.parent()).unwrap_or_default();
        runs.retain(|entry| entry.kind == EntryKind::Folder && is_run(&entry.name));
        runs.sort_by(|a, b| b.name.cmp(&a.name));
        let folders = runs.iter().map(|entry| self.parent().join(&entry.name));
        let of_run = |staging| Self {
            target: Target { staging, ..self.target.clone() },
            owner: None,
            ..self.clone()
        };
        Vec::from_iter(folders.filter(|folder| folder != self.folder()).map(of_run)).into_iter()
    }

    /// Removes another run's staging, if that run has ended. What it sent to a remote store stays,
    /// since this run may have taken it over.
    pub(crate) fn clear(&self) -> Clearing {
        OwnedFolder::clear(&self.disk, self.folder())
    }

    /// Removes the runs that have ended and left nothing to resume, and what they sent to a store.
    pub(super) fn clear_dead_runs(&self) {
        for run in self.others().filter(|run| !run.was_resumable().unwrap_or(true)) {
            // If aborting fails, this job's commit tries again.
            OwnedFolder::clear_after(&self.disk, run.folder(), || _ = run.abort_uploads());
        }
    }

    pub(super) fn abort_uploads(&self) -> Result<()> {
        self.committer()?.abort()
    }

    /// Errors are ignored: the output is published by now, and no leftover changes that.
    pub(super) fn clear_hidden_folder(&self, control: &Control) {
        for run in self.others().filter(|run| run.clear() == Clearing::OwnedElsewhere) {
            let folder = run.folder().display();
            let text =
                format!("{folder} belongs to a run on another host; remove it once that has ended");
            control.warn("staging elsewhere", &text);
        }
        for entry in self.disk.entries(self.parent()).unwrap_or_default() {
            let path = self.parent().join(&entry.name);
            if entry.kind != EntryKind::Folder {
                let _ = self.disk.remove_file(&path);
            } else if !is_run(&entry.name) {
                let _ = self.disk.remove_dir_all(&path);
            }
        }
        self.remove();
    }

    pub(super) fn remove(&self) {
        // If this fails, the next run clears the folder.
        let _ = self.disk.remove_dir_all(self.folder());
        // This fails, as it should, while another job is using the hidden folder.
        let _ = self.disk.remove_dir(self.parent());
    }
}
