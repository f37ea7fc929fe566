//! Runs a job on Slurm: as job arrays from a login node, or as one step of workers inside an
//! allocation. Slurm decides what runs where.
//!
//! The folders `arrays` and `allocation` hold the two ways. The files beside them serve both.

mod allocation;
mod arrays;
mod commands;
mod grant;
mod job_folder;
mod message;
mod outbox;
mod remote_attempts;
mod ship;
mod submission;
mod visibility;
mod wait;
mod work_order;
mod worker;
mod worker_context;

use std::env;
use std::sync::Arc;

use overhand_job::{Control, Job, Placement, Plan, Reused, Staging};
use overhand_shuffle::Result;

use job_folder::JobFolder;
use submission::Submission;
use wait::VISIBLE_WITHIN;
pub(crate) use worker::SlurmWorker;

use crate::finished::Done;
use crate::lifecycle::Executor;
use crate::{folders, placement};

pub(crate) struct Slurm;

impl Executor for Slurm {
    const PLACEMENT: Placement = placement::SLURM;

    type Committer = Staging;
    /// The job's shared folder, and the plan as workers get it.
    type Staged<'a> = (JobFolder, Plan);

    fn plan(&self, job: &Job, control: &Control) -> Result<Plan> {
        folders::check(job, &control.disk)?;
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
            Ok(allocation) => allocation::submitter::run(job, reused, &allocation)?,
            Err(_) => arrays::submitter::run(job, reused)?,
        };
        visibility::wait_for_output(staging, &done.outputs, VISIBLE_WITHIN, &control.cancel)?;
        Ok(done)
    }
}
