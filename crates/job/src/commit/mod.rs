//! Staging a job's output, so that it appears whole or not at all. The storage layer's [`Committer`]
//! takes the last step, in the way that suits the output's store.
//!
//! ```text
//! .NAME.overhand/JOB/m_000003_0/      what one attempt wrote for the output
//!                    maps/m_000003_0/ its `file.out` and index, if they must outlast its process
//!                    m_000003.done    the manifest that makes one attempt the task's
//!                    output/          the finished tasks' files, which the committer publishes
//! ```

mod leftovers;
mod manifest;
mod target;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use manifest::{Checksums, Manifest, TaskOutput};
use overhand_storage::commit::{Committer, Layout, SUCCESS, Target};
use overhand_storage::uri::{self, is_remote};
use overhand_storage::{Cancel, Disk, Error, FileWriter, OwnedFolder, Result, tree};
use overhand_transport::OutputFiles;
pub(crate) use target::choose_staging_dir;

use crate::resume::Fingerprint;
use crate::{Attempt, Control, Counters, Event, Job, Plan, Side, Stored, keys, task_name};

/// Where one run of a job builds its output.
#[derive(Clone)]
pub struct Staging {
    disk: Disk,
    /// Its `staging` is this run's folder.
    target: Target,
    is_resumable: bool,
    is_local: bool,
    /// Whether the output is one file that several tasks write. A remote store cannot join their
    /// pieces, so they wait in the staging folder.
    must_join: bool,
    /// Only the process that created the staging has this.
    owner: Option<Arc<OwnedFolder>>,
    /// Only the process that called [`Self::resume`] has this.
    pub(crate) fingerprint: Arc<OnceLock<Fingerprint>>,
}

impl Staging {
    /// Refuses an output that exists, even an empty folder.
    pub fn check_output(job: &Job, disk: &Disk) -> Result<()> {
        let output = &job.output.folder;
        let target = target::target(&uri::absolute(output)?, &job.settings, PathBuf::new());
        match (target.layout, disk.committer(target.clone())?.is_taken()?) {
            (_, false) => Ok(()),
            (Layout::Folder, true) => Err(Self::output_exists(output)),
            (Layout::File { .. }, true) => Err(Error::invalid(format!(
                "the output {} already exists; remove it, or name another",
                output.display()
            ))),
        }
    }

    pub fn output_exists(output: &Path) -> Error {
        Error::invalid(format!(
            "the output folder {} already exists; remove it, or name another",
            output.display()
        ))
    }

    /// The folder that holds the runs for `output`, and the record of one that failed:
    /// `.NAME.overhand` beside a local output, and by default in the current folder for a remote one.
    pub fn hidden_folder(output: &Path) -> PathBuf {
        target::hidden_folder(output, None)
    }

    /// The staging of `plan`, whether it has been created or not.
    pub fn of(plan: &Plan, disk: &Disk) -> Self {
        let settings = &plan.settings;
        let hidden = target::hidden_folder(&plan.output, settings.value(&keys::STAGING_DIR));
        let target = target::target(&plan.output, settings, hidden.join(plan.id.to_string()));
        let writers = if plan.reduces() > 0 { plan.reduces() } else { plan.maps() };
        Self {
            disk: disk.clone(),
            is_resumable: settings.or_default(&keys::RESUME),
            is_local: settings.placement().is_in_process,
            must_join: target.layout != Layout::Folder && writers > 1,
            target,
            owner: None,
            fingerprint: Arc::default(),
        }
    }

    /// Makes the run's folder, which other runs leave alone for as long as this value or a clone of
    /// it lasts. Dead runs are cleared, unless they hold tasks for [`Self::resume`].
    pub fn create(plan: &Plan, disk: &Disk) -> Result<Self> {
        let mut staging = Self::of(plan, disk);
        staging.clear_dead_runs();
        staging.owner = Some(Arc::new(OwnedFolder::create(disk, staging.folder())?));
        Ok(staging)
    }

    pub fn folder(&self) -> &Path {
        &self.target.staging
    }

    /// In a resumable job each map must write to [`Self::map_files`], and each task must be
    /// [published](Self::publish).
    pub fn is_resumable(&self) -> bool {
        self.is_resumable
    }

    /// Makes the file `name` of the output, for the attempt that writes to `folder`. An attempt whose
    /// folder lies elsewhere, as in a trial or a replay, gets a plain file there.
    pub(crate) fn create_output(&self, folder: &Path, name: &Path) -> Result<FileWriter> {
        if is_remote(&self.target.path) && folder.starts_with(self.folder()) && !self.must_join {
            return self.committer()?.create(folder, name);
        }
        self.disk.create(&folder.join(name))
    }

    /// The folder for what an attempt adds to the output.
    pub fn attempt_folder(&self, attempt: Attempt) -> PathBuf {
        self.folder().join(attempt.to_string())
    }

    /// Where a map leaves output that must outlast its process.
    pub fn map_files(&self, map: Attempt) -> OutputFiles {
        OutputFiles::in_folder(self.map_folder(map))
    }

    /// The path of the manifest of this attempt's task.
    pub fn manifest_path(&self, attempt: Attempt) -> PathBuf {
        self.folder().join(format!("{}.done", task_name(attempt)))
    }

    /// Makes the attempt its task's, and returns its manifest as published: `None` if another
    /// attempt was first.
    pub fn publish(&self, manifest: &Manifest, cancel: &Cancel) -> Result<Option<Manifest>> {
        let (attempt, folder) = (manifest.attempt, self.attempt_folder(manifest.attempt));
        if manifest.has_output && !self.is_local {
            // Part files have no checksum of their own, and a node that dies takes its cache with it.
            tree::sync(&self.disk, &folder, cancel)?;
        }
        self.note_edits(attempt.side)?;
        let sum = |folder: &Path, all| tree::checksum(&self.disk, folder, all, cancel);
        let checksums = Some(Checksums {
            output_listing: sum(&folder, false)?,
            output: self.is_resumable.then(|| sum(&folder, true)).transpose()?,
            map_files: sum(&self.map_folder(attempt), self.is_local)?,
            covers_segments: self.is_local,
        });
        let manifest = Manifest { checksums, ..manifest.clone() };
        Ok(manifest.publish(&self.disk, &self.manifest_path(attempt))?.then_some(manifest))
    }

    /// Whether this machine sees all that a published attempt left for the output, at full length.
    pub fn shows_output(&self, output: TaskOutput, cancel: &Cancel) -> Result<bool> {
        let Some(expected) = output.listing else { return Ok(true) };
        let folder = self.attempt_folder(output.attempt);
        match tree::checksum(&self.disk, &folder, false, cancel) {
            // A name may show before its file does.
            Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) => Ok(false),
            listing => Ok(listing? == expected && self.disk.status(&folder).is_ok()),
        }
    }

    /// Removes an attempt's [`Self::map_files`], and its manifest if it has one.
    pub fn withdraw(&self, attempt: Attempt) {
        // Either may never have been made. What is stuck goes with the whole folder.
        let path = self.manifest_path(attempt);
        if Manifest::load(&self.disk, &path)
            .is_ok_and(|it| it.is_some_and(|it| it.attempt == attempt))
        {
            let _ = self.disk.remove_file(&path);
        }
        let _ = self.disk.remove_dir_all(&self.map_folder(attempt));
    }

    /// Gathers the files of the attempts that count, and has the committer publish them.
    pub fn commit(
        &self,
        plan: &Plan,
        outputs: &[TaskOutput],
        counters: &Counters,
        control: &Control,
    ) -> Result<()> {
        let gathered = self.folder().join("output");
        self.disk.create_dir_all(&gathered)?;
        // A resumable job may yet be killed, so its tasks keep their files.
        let gather = if self.is_resumable { tree::link } else { tree::move_into };
        for output in outputs {
            control.cancel.check()?;
            let folder = self.attempt_folder(output.attempt);
            self.disk.status(&folder).map_err(|cause| Error::io("find", &folder, cause))?;
            gather(&self.disk, &folder, &gathered)?;
        }
        // An output that is one file has no place for what observers add.
        let mut extras = self.folder().join("unpublished");
        if self.target.layout == Layout::Folder {
            extras.clone_from(&gathered);
        }
        self.disk.create_dir_all(&extras)?;
        if plan.settings.or_default(&keys::MARK_SUCCESS) {
            self.disk.write(&extras.join(SUCCESS), &[])?;
        }
        control.report(Event::Publishing { folder: &extras, counters });
        if !self.committer()?.publish(&gathered, &control.cancel)? {
            return Err(Error::invalid(format!(
                "another job published {} while this one ran; as it already exists, this one's \
                 output was dropped",
                self.target.path.display()
            )));
        }
        self.clear_hidden_folder(control);
        Ok(())
    }

    /// Clears up after a failure, but for what a resume needs and what observers put in the hidden
    /// folder.
    pub fn abandon(&self, error: &Error, control: &Control) {
        let has_lost_race = self.committer().and_then(|it| it.is_taken()).unwrap_or(false);
        if !error.is_cancelled() && !has_lost_race {
            control.report(Event::Failing { folder: self.parent(), error });
        }
        match self.owner.as_ref().filter(|_| self.is_resumable && !has_lost_race) {
            Some(owner) => {
                // A cluster's workers cannot notice edits. The user is about to hear of a worse error.
                let _ = [Side::Map, Side::Reduce].map(|side| self.note_edits(side));
                owner.disown(&self.disk);
            }
            None => match self.abort_uploads() {
                Ok(()) => self.remove(),
                // The folder says what was sent, so it stays for the next run to try again.
                Err(error) => control.warn("abort", &format!("{error}; the next run clears it")),
            },
        }
    }

    pub(crate) fn committer(&self) -> Result<Box<dyn Committer>> {
        self.disk.committer(self.target.clone())
    }

    pub(crate) fn disk(&self) -> &Disk {
        &self.disk
    }

    pub(crate) fn map_folder(&self, map: Attempt) -> PathBuf {
        self.folder().join("maps").join(map.to_string())
    }
}
