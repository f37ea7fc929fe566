//! Runs a job on Slurm: as job arrays from a login node, or as one step of workers inside an
//! allocation. Slurm decides what runs where.
//!
//! | | Submitter | Worker | They talk through |
//! |---|---|---|---|
//! | Login node | `arrays` | `element` | `journal` |
//! | Allocation | `allocation` | `node` | `link` |

mod allocation;
mod arrays;
mod commands;
mod crew;
mod element;
mod grant;
mod job_folder;
mod journal;
mod link;
mod message;
mod node;
mod orders;
mod relay;
mod round;
mod ship;
mod visible;
mod worker;

use std::env;
use std::path::Path;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use overhand_job::{Control, Job, Placement, Plan, Reused, Staging};
use overhand_shuffle::{Cancel, Result};

use job_folder::JobFolder;
pub(crate) use worker::Worker;

use crate::lifecycle::Executor;
use crate::schedule::Done;
use crate::{folders, placement};

/// NFS may hide a new file from other machines for a minute.
const VISIBLE_WITHIN: Duration = Duration::from_secs(90);

/// How often a thread that waits looks whether the job was cancelled.
const TICK: Duration = Duration::from_millis(50);

/// A job, as the process that was asked to run it sees it.
#[derive(Clone, Copy)]
struct Submission<'a> {
    plan: &'a Plan,
    /// The [`JobFolder`].
    folder: &'a Path,
    staging: &'a Staging,
    control: &'a Control,
}

pub(crate) struct Slurm;

impl Executor for Slurm {
    const PLACEMENT: Placement = placement::SLURM;

    type Committer = Staging;
    /// The job's shared folder, and the plan as workers get it.
    type Staged<'a> = (JobFolder, Plan);

    fn plan(&self, job: &Job, control: &Control) -> Result<Plan> {
        folders::check(job)?;
        Plan::new(job, control)
    }

    fn committer(&self, plan: &Plan, control: &Control) -> Result<Staging> {
        Staging::create(plan, &control.disk)
    }

    fn stage(&self, _: &Job, plan: &Arc<Plan>, control: &Control) -> Result<(JobFolder, Plan)> {
        let folder = JobFolder::create(plan, &control.disk)?;
        let for_workers = ship::plan_for_workers(plan, &folder.path, &control.disk)?;
        Ok((folder, for_workers))
    }

    fn run(
        &self,
        (folder, plan): (JobFolder, Plan),
        staging: &Staging,
        reused: Reused,
        control: &Control,
    ) -> Result<Done> {
        let job = Submission { plan: &plan, folder: &folder.path, staging, control };
        let done = match env::var("SLURM_JOB_ID") {
            Ok(allocation) => allocation::run(job, reused, &allocation)?,
            Err(_) => arrays::run(job, reused)?,
        };
        visible::wait_for_output(staging, &done.outputs, VISIBLE_WITHIN, &control.cancel)?;
        Ok(done)
    }
}

/// Asks `look` until it finds something, less and less often, or until `deadline`.
fn wait_for<T>(
    deadline: Instant,
    cancel: &Cancel,
    mut look: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let started = Instant::now();
    loop {
        let found = look()?;
        if found.is_some() || Instant::now() >= deadline {
            return Ok(found);
        }
        pause((started.elapsed() / 10).min(Duration::from_secs(5)), cancel)?;
    }
}

/// Sleeps for at least one tick.
fn pause(time: Duration, cancel: &Cancel) -> Result<()> {
    for _ in 0..=time.div_duration_f64(TICK) as u64 {
        cancel.check()?;
        sleep(TICK);
    }
    cancel.check()
}
