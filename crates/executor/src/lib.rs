//! Runs the tasks of overhand's jobs on threads, Slurm or YARN. An executor decides which task
//! runs where, and never sees a record. `lifecycle` has the steps that all of them share.

mod cluster_worker;
mod diagnostics;
mod exchange;
mod finished;
mod folders;
#[cfg(feature = "cluster")]
mod http;
mod lifecycle;
mod local;
mod map_files;
mod map_runs;
mod placement;
#[cfg(feature = "cluster")]
mod relay;
mod rules;
mod runner;
mod running;
mod schedule;
#[cfg(feature = "cluster")]
mod shipped;
#[cfg(feature = "cluster")]
mod slurm;
mod threads;
mod worker;
#[cfg(feature = "cluster")]
mod yarn;

use overhand_job::keys::{self, ExecutorKind};
use overhand_job::{Control, Job, Settings};
use overhand_shuffle::{Disk, Result};

pub use lifecycle::{Build, Outcome};
pub use placement::placement;
pub use worker::Worker;
#[cfg(feature = "cluster")]
pub use yarn::{JavaFiles, serve_java_task};

/// Runs `job` to its end, with the executor that its settings name.
pub fn run(job: &Job, control: &Control) -> Result<Outcome> {
    let build =
        |settings: &Settings, _: &Disk| Ok(Job { settings: settings.clone(), ..job.clone() });
    build_and_run(&job.settings, &build, control)
}

/// Like [`run`], for a job that must look at its input to be built, which only the executor may be
/// able to reach.
pub fn build_and_run(settings: &Settings, build: Build, control: &Control) -> Result<Outcome> {
    let control = &diagnostics::traced(control);
    match settings.or_default(&keys::EXECUTOR) {
        ExecutorKind::Local => lifecycle::run(&local::Local, settings, build, control),
        #[cfg(feature = "cluster")]
        ExecutorKind::Slurm => lifecycle::run(&slurm::Slurm, settings, build, control),
        #[cfg(feature = "cluster")]
        ExecutorKind::Yarn => yarn::Yarn::connect(settings, control, |yarn, settings, control| {
            lifecycle::run(yarn, settings, build, control)
        }),
        #[cfg(not(feature = "cluster"))]
        _ => Err(local::needs_cluster("running on Slurm or YARN")),
    }
}

/// Calls `work` with a disk that reaches whatever a job with these `settings` would.
pub fn with_disk<T>(
    settings: &Settings,
    control: &Control,
    work: impl FnOnce(&Settings, &Disk) -> Result<T>,
) -> Result<T> {
    match settings.or_default(&keys::EXECUTOR) {
        #[cfg(feature = "cluster")]
        ExecutorKind::Yarn => yarn::Yarn::connect(settings, control, |_, settings, control| {
            work(settings, &control.disk)
        }),
        _ => work(settings, &control.disk.with_settings(settings.iter(), &control.cancel)),
    }
}
