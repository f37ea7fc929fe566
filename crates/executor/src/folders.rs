//! Refuses folders that would make a job fail after it has done its work.

use std::path::{PathBuf, absolute};

use overhand_job::input::local_path;
use overhand_job::keys;
use overhand_job::{Job, Staging};
use overhand_storage::{Disk, Error, Result};

/// The output must not exist, and no intermediate data may go inside it.
pub(crate) fn check(job: &Job, disk: &Disk) -> Result<()> {
    let find = |path: &PathBuf| absolute(path).map_err(|cause| Error::io("find", path, cause));
    let output = find(&job.output.folder)?;
    let check = |key: &str, folder: PathBuf| {
        let folder = find(&local_path(folder)?)?;
        if !folder.starts_with(&output) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{key} ({}) must lie outside the output folder, which appears only when the job is done",
            folder.display()
        )))
    };
    let mut scratch = job.settings.value(&keys::LOCAL_DIR).into_iter().flatten();
    scratch.try_for_each(|folder| check(keys::LOCAL_DIR.name(), folder.into()))?;
    let kept = job.settings.value(&keys::KEEP_INTERMEDIATE);
    kept.map_or(Ok(()), |folder| check(keys::KEEP_INTERMEDIATE.name(), folder))?;
    Staging::check_output(job, disk)
}
