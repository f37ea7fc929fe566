//! Where a job's work orders, its shipped files and its shared map outputs lie.

use std::path::{self, PathBuf};

use overhand_job::input::local_path;
use overhand_job::{Plan, Staging, keys};
use overhand_storage::{Disk, Error, OwnedFolder, Result};

const PREFIX: &str = "overhand-job_";

/// The job's staging folder or, with `overhand.job.dir`, a new folder that is removed on drop.
pub struct JobFolder {
    /// An absolute path.
    pub path: PathBuf,
    own: Option<(OwnedFolder, Disk)>,
}

impl JobFolder {
    pub fn create(plan: &Plan, disk: &Disk) -> Result<Self> {
        let Some(parent) = plan.settings.value(&keys::JOB_DIR) else {
            return Ok(Self { path: Staging::of(plan, disk).folder().to_owned(), own: None });
        };
        let parent = local_path(parent)?;
        let parent = path::absolute(&parent).map_err(|cause| Error::io("find", &parent, cause))?;
        // Clear the folders that killed runs have left. A live run's folder stays.
        for name in disk.list(&parent).unwrap_or_default() {
            if name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
                OwnedFolder::clear(disk, &parent.join(name));
            }
        }
        let path = parent.join(format!("overhand-{}", plan.id));
        Ok(Self { own: Some((OwnedFolder::create(disk, &path)?, disk.clone())), path })
    }
}

impl Drop for JobFolder {
    fn drop(&mut self) {
        if let Some((_, disk)) = &self.own {
            // If this fails, the next job there clears it.
            _ = disk.remove_dir_all(&self.path);
        }
    }
}
