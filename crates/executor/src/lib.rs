//! Runs the tasks of overhand's jobs on threads, Slurm or YARN. An executor decides which task
//! runs where, and never sees a record.

mod exchange;
mod finished;
mod folders;
#[cfg(feature = "cluster")]
mod http;
mod local;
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

use std::sync::Arc;

use overhand_job::keys::{self, ExecutorKind};
use overhand_job::{Control, Counters, Job, Plan, Settings};
use overhand_report::Recorder;
use overhand_shuffle::{Disk, Result};

pub use worker::Worker;

/// A job whose output has been published.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub plan: Arc<Plan>,
    pub counters: Counters,
}

/// Runs `job` to its end, with the executor that its settings name.
pub fn run(job: &Job, control: &Control) -> Result<Outcome> {
    folders::check(job)?;
    let recorded = || control.clone().observed_by(Recorder::new(job, control));
    match job.settings.or_default(&keys::EXECUTOR) {
        ExecutorKind::Local => local::run(job, &recorded()),
        #[cfg(feature = "cluster")]
        ExecutorKind::Slurm => slurm::run(job, &recorded()),
        #[cfg(feature = "cluster")]
        ExecutorKind::Yarn => {
            let with = |settings: &Settings, _: &Disk| {
                Ok(Job { settings: settings.clone(), ..job.clone() })
            };
            yarn::run(&job.settings, &with, control)
        }
        #[cfg(not(feature = "cluster"))]
        _ => Err(needs_cluster("running on Slurm or YARN")),
    }
}

/// Makes a job from its settings, with a way to the files that they name.
pub type Build<'a> = &'a dyn Fn(&Settings, &Disk) -> Result<Job>;

/// Like [`run`], for a job that must look at its input to be built. Only the executor may be able to
/// reach that.
pub fn build_and_run(settings: &Settings, build: Build, control: &Control) -> Result<Outcome> {
    match settings.or_default(&keys::EXECUTOR) {
        #[cfg(feature = "cluster")]
        ExecutorKind::Yarn => yarn::run(settings, build, control),
        _ => run(&build(settings, &control.disk)?, control),
    }
}

#[cfg(not(feature = "cluster"))]
fn needs_cluster(what: &str) -> overhand_shuffle::Error {
    let text = format!("{what} needs the `cluster` feature of the overhand crate");
    overhand_shuffle::Error::invalid(text)
}
