//! What an array's element and an allocation's worker have in common.

use std::path::{Path, PathBuf};
use std::time::Instant;

use overhand_job::{Control, Manifest, Staging, Stored};
use overhand_shuffle::{Error, Result};

use super::outbox::Outbox;
use super::wait::{VISIBLE_WITHIN, wait_for};
use crate::runner::TaskUpdate;

pub struct WorkerContext<'a> {
    /// The file that holds this worker's work order.
    pub order_path: &'a Path,
    pub control: &'a Control,
    pub outbox: Outbox,
}

impl WorkerContext<'_> {
    /// Where maps leave their outputs on the shared file system.
    pub fn shared_outputs(&self) -> Option<PathBuf> {
        self.order_path.ancestors().nth(2).map(|job_folder| job_folder.join("maps"))
    }

    /// Publishes a successful attempt's manifest. If another attempt of the task was first, the
    /// update gets that one's manifest.
    pub fn publish(&self, staging: &Staging, update: TaskUpdate) -> TaskUpdate {
        let TaskUpdate::Succeeded { attempt, manifest, host, run_time } = update else {
            return update;
        };
        match self.first_manifest(staging, manifest) {
            Ok(manifest) => TaskUpdate::Succeeded { attempt, manifest, host, run_time },
            Err(error) => TaskUpdate::Failed { attempt, error },
        }
    }

    fn first_manifest(&self, staging: &Staging, ours: Manifest) -> Result<Manifest> {
        let Control { disk, cancel, .. } = self.control;
        // Slurm signals the scripts too, and one that ends quietly may have left half an output.
        cancel.check()?;
        let path = staging.manifest_path(ours.attempt);
        if let Some(published) = staging.publish(&ours, cancel)? {
            return Ok(published);
        }
        wait_for(Instant::now() + VISIBLE_WITHIN, cancel, || Manifest::load(disk, &path))?
            .ok_or_else(|| not_visible(&path))
    }
}

pub fn not_visible(path: &Path) -> Error {
    let text = format!(
        "cannot find {}: the job is over, or this folder is not on a shared file system",
        path.display()
    );
    Error::failed(text).permanent()
}
