//! What each executor tells a job about the place where its tasks run.

use overhand_job::keys::{self, ExecutorKind};
use overhand_job::{Placement, Settings};

/// Other machines, which mount the same file system as this one.
pub(crate) const SLURM: Placement = Placement { is_in_process: false, ..Placement::IN_PROCESS };

pub(crate) const YARN: Placement = Placement {
    is_in_process: false,
    has_cluster_file_system: true,
    localizes_shipped_files: true,
    keeps_failed_jobs: false,
};

/// The placement of the executor that `settings` name, for code that runs before or after a job.
/// Within a job, ask [`Settings::placement`].
pub fn placement(settings: &Settings) -> Placement {
    match settings.or_default(&keys::EXECUTOR) {
        ExecutorKind::Local => Placement::IN_PROCESS,
        ExecutorKind::Slurm => SLURM,
        ExecutorKind::Yarn => YARN,
    }
}
