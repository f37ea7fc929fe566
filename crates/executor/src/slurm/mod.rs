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

use overhand_job::{Control, Event, Job, Plan, Staging};
use overhand_shuffle::{Cancel, Result};

use job_folder::JobFolder;
pub(crate) use worker::Worker;

use crate::Outcome;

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

pub(crate) fn run(job: &Job, control: &Control) -> Result<Outcome> {
    Staging::check_output(&job.output.folder)?;
    let plan = Arc::new(Plan::new(job, control)?);
    let staging = Staging::create(&plan, &control.disk)?;
    control.report(Event::JobStarted(&plan));

    let finished = staging.resume(job, &plan, control).and_then(|reused| {
        let folder = JobFolder::create(&plan, &control.disk)?;
        let for_workers = ship::plan_for_workers(&plan, &folder.path, &control.disk)?;
        let job =
            Submission { plan: &for_workers, folder: &folder.path, staging: &staging, control };
        let done = match env::var("SLURM_JOB_ID") {
            Ok(allocation) => allocation::run(job, reused, &allocation)?,
            Err(_) => arrays::run(job, reused)?,
        };
        visible::wait_for_output(&staging, &done.outputs, VISIBLE_WITHIN, &control.cancel)?;
        staging.commit(&plan, &done.outputs, &done.counters, control)?;
        Ok(done.counters)
    });
    let counters = finished.inspect_err(|error| staging.abandon(error, control))?;
    Ok(Outcome { plan, counters })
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
