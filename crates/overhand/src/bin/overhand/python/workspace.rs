//! A folder for what lies between a run's jobs: a table command's output, and spooled records.

use std::path::{Path, PathBuf};

use overhand_job::input::local_path;
use overhand_job::{Control, Settings, Staging, keys};
use overhand_storage::{Disk, Result, Scratch, uri};
use overhand_tables::command::{for_job, locate};

use super::jobs::Jobs;

pub struct Workspace {
    path: PathBuf,
    place: Place,
    names: u32,
    /// Whether a later run may resume from the folder.
    is_kept: bool,
}

enum Place {
    /// It goes with this process, however that ends.
    Scratch(#[expect(dead_code, reason = "dropping it removes the folder")] Scratch),
    /// Where a cluster's workers see it, and a later run finds it.
    Shared(Settings),
}

impl Workspace {
    pub fn create(output: Option<&Path>, jobs: &Jobs) -> anyhow::Result<Self> {
        let (settings, disk) = (&jobs.settings, jobs.disk());
        let placement = settings.placement();
        let is_kept = settings.or_default(&keys::RESUME) && placement.keeps_failed_jobs;
        if placement.is_in_process && !is_kept {
            let parents = settings.value(&keys::LOCAL_DIR).unwrap_or_default();
            let parents = parents.iter().map(|folder| uri::absolute(&local_path(folder)?));
            let scratch = Scratch::new(disk.clone(), parents.collect::<Result<_>>()?);
            let path = scratch.create_dir("python")?;
            return Ok(Self { path, place: Place::Scratch(scratch), names: 0, is_kept });
        }
        let beside = output.unwrap_or("results".as_ref());
        let beside = jobs.with_disk(|settings, disk| Ok(locate(beside, settings, disk)?))?;
        let mut path = match placement.has_cluster_file_system {
            true => uri::hidden_sibling(&beside),
            false => Staging::hidden_folder(&beside),
        };
        let run = if is_kept { String::new() } else { format!("-{:08x}", fastrand::u32(..)) };
        path.as_mut_os_string().push(format!("-python{run}"));
        if !uri::is_remote(&path) && !disk.exists(&path)? {
            path.parent().map_or(Ok(()), |parent| disk.create_dir_all(parent))?;
            disk.create_private_dir(&path)?;
        }
        Ok(Self { path, place: Place::Shared(settings.clone()), names: 0, is_kept })
    }

    /// A path for a job's output. Each run of one program gets the same names.
    pub fn next_path(&mut self, jobs: &Jobs) -> Result<PathBuf> {
        self.names += 1;
        let path = self.path.join(format!("job-{}", self.names));
        if self.is_kept && jobs.disk().exists(&path)? {
            jobs.disk().remove_dir_all(&path)?;
        }
        Ok(for_job(&path, &jobs.settings).into())
    }

    /// Removes the folder, now that nothing is left to resume.
    pub fn finish(mut self) {
        self.is_kept = false;
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if let (Place::Shared(settings), false) = (&self.place, self.is_kept) {
            // A new `Control`, since the run's own may have been cancelled.
            let remove = |_: &Settings, disk: &Disk| disk.remove_dir_all(&self.path);
            let _ = overhand_executor::with_disk(settings, &Control::default(), remove);
        }
    }
}
