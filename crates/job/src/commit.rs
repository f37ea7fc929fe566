//! Output appears whole or not at all.
//!
//! ```text
//! .NAME.overhand/JOB/m_000003_0/      what one attempt wrote for the output
//!                    maps/m_000003_0/ its `file.out` and index, if they must outlast its process
//!                    m_000003.done    the manifest that makes one attempt the task's
//!                    output/          the finished tasks' files, renamed to NAME at the end
//! ```

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use overhand_shuffle::{Cancel, Claim, Clearing, Disk, Error, Result};
use overhand_transport::OutputFiles;
use serde::{Deserialize, Serialize};

use crate::keys;
use crate::resume::{Fingerprint, was_resumable};
use crate::{Attempt, Control, Counters, Event, Plan, Side, Stored, task_name, tree};

/// What a successful attempt leaves. A task whose attempts cannot see each other is done when its
/// manifest exists, and never because of an exit code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub attempt: Attempt,
    pub counters: Counters,
    /// Whether it left anything for the job's output.
    pub has_output: bool,
    /// For a map: the most bytes in any one record that it emitted.
    pub longest_record: usize,
    /// [`Staging::publish`] adds them.
    pub checksums: Option<Checksums>,
}

/// Of the two folders that an attempt leaves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checksums {
    /// Of the names and sizes in the output's folder: what a commit must find there.
    pub(crate) output_listing: u32,
    /// Of its bytes too, in a resumable job.
    pub(crate) output: Option<u32>,
    pub(crate) map_files: u32,
    /// If not, `map_files` is of names and sizes only, which spares a cluster's login node from
    /// reading every map's output. Reducers check each segment anyway.
    pub(crate) covers_segments: bool,
}

/// All that a commit needs of a [`Manifest`]: small enough to keep for every task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TaskOutput {
    pub attempt: Attempt,
    /// [`Checksums::output_listing`], if the manifest was published.
    listing: Option<u32>,
}

impl Manifest {
    /// `None` if the attempt left nothing for the job's output.
    pub fn output(&self) -> Option<TaskOutput> {
        let listing = self.checksums.map(|sums| sums.output_listing);
        self.has_output.then_some(TaskOutput { attempt: self.attempt, listing })
    }
}

impl Stored for Manifest {
    const KIND: &'static str = "manifest";
    const VERSION: u32 = 1;
}

/// Where one run of a job builds its output.
#[derive(Clone)]
pub struct Staging {
    disk: Disk,
    output: PathBuf,
    folder: PathBuf,
    is_resumable: bool,
    is_local: bool,
    /// In the process that created it.
    claim: Option<Arc<Claim>>,
    /// In the process that resumed it.
    pub(crate) fingerprint: Arc<OnceLock<Fingerprint>>,
}

impl Staging {
    /// Refuses an output folder that exists, even an empty one.
    pub fn check_output(output: &Path) -> Result<()> {
        if output.symlink_metadata().is_err() {
            return Ok(());
        }
        Err(Self::output_exists(output))
    }

    pub fn output_exists(output: &Path) -> Error {
        Error::invalid(format!(
            "the output folder {} already exists; remove it, or name another",
            output.display()
        ))
    }

    /// `.NAME.overhand`, beside the output folder `NAME`.
    pub fn hidden_folder(output: &Path) -> PathBuf {
        let mut name = OsString::from(".");
        name.push(output.file_name().unwrap_or_default());
        name.push(".overhand");
        output.with_file_name(name)
    }

    /// The staging of `plan`, whether it has been created or not.
    pub fn of(plan: &Plan, disk: &Disk) -> Self {
        Self {
            disk: disk.clone(),
            output: plan.output.components().collect(),
            folder: Self::hidden_folder(&plan.output).join(plan.id.to_string()),
            is_resumable: plan.settings.or_default(&keys::RESUME),
            is_local: plan.settings.placement().is_in_process,
            claim: None,
            fingerprint: Arc::default(),
        }
    }

    /// Other runs leave the folder alone for as long as this value or a clone of it lasts. It
    /// clears those of dead runs, unless they hold tasks for [`Self::resume`].
    pub fn create(plan: &Plan, disk: &Disk) -> Result<Self> {
        let mut staging = Self::of(plan, disk);
        staging.others().filter(|run| !was_resumable(&run.folder)).for_each(|run| _ = run.clear());
        staging.claim = Some(Arc::new(Claim::create(disk, &staging.folder)?));
        Ok(staging)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// If so, each map must write to [`Self::map_files`], and each task be [published](Self::publish).
    pub fn is_resumable(&self) -> bool {
        self.is_resumable
    }

    /// The folder for what an attempt adds to the output.
    pub fn attempt_folder(&self, attempt: Attempt) -> PathBuf {
        self.folder.join(attempt.to_string())
    }

    /// Where a map leaves output that must outlast its process.
    pub fn map_files(&self, map: Attempt) -> OutputFiles {
        OutputFiles::in_folder(self.map_folder(map))
    }

    /// The path of the manifest of this attempt's task.
    pub fn manifest_path(&self, attempt: Attempt) -> PathBuf {
        self.folder.join(format!("{}.done", task_name(attempt)))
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

    /// Gathers the files of the attempts that count, and publishes them by one rename.
    pub fn commit(
        &self,
        plan: &Plan,
        outputs: &[TaskOutput],
        counters: &Counters,
        control: &Control,
    ) -> Result<()> {
        let gathered = self.folder.join("output");
        self.disk.create_dir_all(&gathered)?;
        // A resumable job may yet be killed, so its tasks keep their files.
        let gather = if self.is_resumable { tree::link } else { tree::move_into };
        for output in outputs {
            control.cancel.check()?;
            let folder = self.attempt_folder(output.attempt);
            self.disk.status(&folder).map_err(|cause| Error::io("find", &folder, cause))?;
            gather(&self.disk, &folder, &gathered)?;
        }
        if plan.settings.or_default(&keys::MARK_SUCCESS) {
            self.disk.write(&gathered.join("_SUCCESS"), &[])?;
        }
        control.report(Event::Publishing { folder: &gathered, counters });
        let must_sync = plan.settings.or_default(&keys::OUTPUT_SYNC);
        if must_sync {
            tree::sync(&self.disk, &gathered, &control.cancel)?;
        }
        control.cancel.check()?;
        if !self.disk.rename_new(&gathered, &self.output)? {
            return Err(Error::invalid(format!(
                "another job published {} while this one ran; as it already exists, this one's \
                 output was dropped",
                self.output.display()
            )));
        }
        if must_sync {
            // A job that fails leaves no output.
            self.sync_name().inspect_err(|_| _ = self.disk.rename(&self.output, &gathered))?;
        }
        self.clear_hidden_folder(control);
        Ok(())
    }

    /// Clears up after a failure, but for what a resume needs and what observers put in the hidden
    /// folder.
    pub fn abandon(&self, error: &Error, control: &Control) {
        let has_lost_race = self.output.symlink_metadata().is_ok();
        if !error.is_cancelled() && !has_lost_race {
            control.report(Event::Failing { folder: &Self::hidden_folder(&self.output), error });
        }
        match self.claim.as_ref().filter(|_| self.is_resumable && !has_lost_race) {
            Some(claim) => {
                // A cluster's workers have not looked. The user is about to hear of a worse error.
                let _ = [Side::Map, Side::Reduce].map(|side| self.note_edits(side));
                claim.disown(&self.disk);
            }
            None => self.remove(),
        }
    }

    pub(crate) fn disk(&self) -> &Disk {
        &self.disk
    }

    pub(crate) fn map_folder(&self, map: Attempt) -> PathBuf {
        self.folder.join("maps").join(map.to_string())
    }

    /// The stagings of other runs for the same output, the latest first.
    pub(crate) fn others(&self) -> impl Iterator<Item = Self> + use<> {
        let hidden = Self::hidden_folder(&self.output);
        let mut names = self.disk.list(&hidden).unwrap_or_default();
        names.retain(|name| name.as_encoded_bytes().starts_with(b"job_"));
        names.sort();
        let folders = names.into_iter().rev().map(|name| hidden.join(name));
        let folders = folders.filter(|folder| *folder != self.folder && folder.is_dir());
        let others: Vec<_> =
            folders.map(|folder| Self { folder, claim: None, ..self.clone() }).collect();
        others.into_iter()
    }

    /// Removes another run's staging, if that run has ended.
    pub(crate) fn clear(&self) -> Clearing {
        Claim::clear(&self.disk, &self.folder)
    }

    /// The output's parents may be new too. One that cannot be opened or synced is not ours.
    fn sync_name(&self) -> Result<()> {
        use io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
        self.output.ancestors().skip(1).try_for_each(|folder| match self.disk.sync(folder) {
            Err(error)
                if matches!(
                    error.io_kind(),
                    Some(PermissionDenied | InvalidInput | ReadOnlyFilesystem)
                ) =>
            {
                Ok(())
            }
            outcome => outcome,
        })
    }

    /// The job has its result by now, which no leftover changes.
    fn clear_hidden_folder(&self, control: &Control) {
        for run in self.others().filter(|run| run.clear() == Clearing::OwnedElsewhere) {
            let folder = run.folder.display();
            let text =
                format!("{folder} belongs to a run on another host; remove it once that has ended");
            control.warn("staging elsewhere", &text);
        }
        let hidden = Self::hidden_folder(&self.output);
        for name in self.disk.list(&hidden).unwrap_or_default() {
            let path = hidden.join(&name);
            if !path.is_dir() {
                let _ = self.disk.remove_file(&path);
            } else if !name.as_encoded_bytes().starts_with(b"job_") {
                let _ = self.disk.remove_dir_all(&path);
            }
        }
        self.remove();
    }

    fn remove(&self) {
        // If this fails, the next run clears it.
        let _ = self.disk.remove_dir_all(&self.folder);
        // This fails, as it should, while another job is using it.
        let _ = fs::remove_dir(Self::hidden_folder(&self.output));
    }
}
