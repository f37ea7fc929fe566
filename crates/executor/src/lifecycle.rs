//! The steps that every job takes, wherever its tasks run: build, plan, stage, run and commit.
//! Observers hear of each step, and one of them writes the job's record.

use std::sync::Arc;

use overhand_job::{Control, Counters, Event, Job, Placement, Plan, Reused, Settings, Staging};
use overhand_shuffle::{Disk, Error, ErrorKind, Result};
use overhand_storage::serial::{Section, thread_time};
use tracing::{debug, info};

use crate::finished::Done;

/// A job whose output has been published.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub plan: Arc<Plan>,
    pub counters: Counters,
}

/// Makes a job from its settings, with a way to the files that they name.
pub type Build<'a> = &'a dyn Fn(&Settings, &Disk) -> Result<Job>;

/// Decides which task runs where. The methods are called once each, in the order given.
pub(crate) trait Executor {
    const PLACEMENT: Placement;
    /// Whether observers hear of each attempt while it runs. If not, the cluster shows progress.
    const REPORTS_TASKS: bool = true;

    type Committer: JobCommitter;
    /// What [`Self::stage`] prepares for [`Self::run`].
    type Staged<'a>;

    /// Refuses an output that exists, and splits the input.
    fn plan(&self, job: &Job, control: &Control) -> Result<Plan>;

    fn committer(&self, plan: &Plan, control: &Control) -> Result<Self::Committer>;

    /// Puts in place what tasks need before the first of them starts.
    fn stage<'a>(
        &self,
        job: &'a Job,
        plan: &Arc<Plan>,
        control: &Control,
    ) -> Result<Self::Staged<'a>>;

    /// Runs every task but those that are `reused` from an earlier run, and retries failures.
    fn run(
        &self,
        staged: Self::Staged<'_>,
        committer: &Self::Committer,
        reused: <Self::Committer as JobCommitter>::Reused,
        control: &Control,
    ) -> Result<Done>;
}

/// Publishes a job's output whole, or not at all.
pub(crate) trait JobCommitter {
    /// The tasks that an earlier run finished, and that need not run again.
    type Reused;

    fn recover(&self, job: &Job, plan: &Plan, control: &Control) -> Result<Self::Reused>;

    /// Publishes the output, and reports [`Event::Publishing`].
    fn commit_job(&self, plan: &Plan, done: &Done, control: &Control) -> Result<()>;

    fn abort_job(&self, error: &Error, control: &Control);
}

impl JobCommitter for Staging {
    type Reused = Reused;

    fn recover(&self, job: &Job, plan: &Plan, control: &Control) -> Result<Reused> {
        self.resume(job, plan, control)
    }

    fn commit_job(&self, plan: &Plan, done: &Done, control: &Control) -> Result<()> {
        self.commit(plan, &done.outputs, &done.counters, control)
    }

    fn abort_job(&self, error: &Error, control: &Control) {
        self.abandon(error, control);
    }
}

/// Builds a job, and runs it to its end.
pub(crate) fn run<E: Executor>(
    executor: &E,
    settings: &Settings,
    build: Build,
    control: &Control,
) -> Result<Outcome> {
    let control = &control.with_stores(settings);
    let mut job = build(&settings.clone().placed(E::PLACEMENT), &control.disk)?;
    job.settings = job.settings.placed(E::PLACEMENT);
    control.report(Event::JobBuilt { job: &job, disk: &control.disk });

    let plan = plan(executor, &job, control)?;
    let _span = tracing::info_span!("job", id = %plan.id).entered();
    info!(maps = plan.maps(), reduces = plan.reduces(), bytes = plan.input_bytes(), "planned");

    let committer = executor.committer(&plan, control)?;
    let run_and_commit = || {
        let staged = executor.stage(&job, &plan, control)?;
        debug!("staged");
        report_start::<E>(&plan, control);
        let reused = committer.recover(&job, &plan, control)?;
        let mut done = executor.run(staged, &committer, reused, control)?;
        done.counters.add_traffic(&control.disk);
        committer.commit_job(&plan, &done, control)?;
        info!(output = %plan.output.display(), "committed");
        done.counters.add_traffic(&control.disk);
        Ok(done.counters)
    };
    let counters = run_and_commit().inspect_err(|error| {
        info!(%error, "aborting");
        committer.abort_job(error, control);
    })?;
    log_serial_time();
    Ok(Outcome { plan, counters })
}

/// For `bench/serial-share`. Tasks have threads of their own, so all that this thread has done, from
/// planning to the commit, it did alone.
fn log_serial_time() {
    let seconds = |section: Section| section.total().as_secs_f64();
    debug!(
        target: "overhand_serial",
        job = thread_time().as_secs_f64(),
        scheduling = seconds(Section::Scheduling),
        cutting = seconds(Section::Cutting),
        ordering = seconds(Section::Ordering),
        lone_reducer = seconds(Section::LoneReducer),
        file_lock = seconds(Section::FileLock),
        "processor seconds in serial sections"
    );
}

/// Completes the executor's plan with the cuts of a total order, which may need a sample.
fn plan<E: Executor>(executor: &E, job: &Job, control: &Control) -> Result<Arc<Plan>> {
    let mut plan = executor.plan(job, control)?;
    let Err(error) = plan.find_cuts(job, control) else { return Ok(Arc::new(plan)) };
    // A mapper that fails on the sample leaves what a failed task would: a record, and a plan to
    // replay.
    if matches!(error.kind(), ErrorKind::Task { .. })
        && let Ok(committer) = executor.committer(&plan, control)
    {
        report_start::<E>(&Arc::new(plan), control);
        committer.abort_job(&error, control);
    }
    Err(error)
}

fn report_start<E: Executor>(plan: &Arc<Plan>, control: &Control) {
    control.report(match E::REPORTS_TASKS {
        true => Event::JobStarted(plan),
        false => Event::JobHandedOver(plan),
    });
}
