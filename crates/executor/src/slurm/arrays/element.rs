//! One element of a job array. It runs its share of the tasks, and retries each as often as its
//! work order allows, since Slurm does not requeue a job that has failed.

use std::io::{self, ErrorKind::AlreadyExists};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use overhand_job::{Attempt, Counters, Manifest, Side, Site, Staging, Stored};
use overhand_shuffle::{Error, Result};
use overhand_transport::{Completion, CompletionLog};

use super::journal;
use crate::exchange::{Exchange, Route};
use crate::runner::{AttemptRunner, TaskUpdate};
use crate::slurm::message::Message;
use crate::slurm::outbox::Forwarder;
use crate::slurm::visibility;
use crate::slurm::wait::{VISIBLE_WITHIN, wait_for};
use crate::slurm::work_order::{ArrayTask, ArrayWork};
use crate::slurm::worker_context::{WorkerContext, not_visible};

const PROGRESS_EVERY: Duration = Duration::from_secs(2);

pub fn run(
    site: Site,
    context: &WorkerContext,
    forwarder: Forwarder,
    work: &ArrayWork,
) -> Result<()> {
    let number = env::var("SLURM_ARRAY_TASK_ID").ok().and_then(|number| number.parse().ok());
    let number: usize = number.ok_or_else(|| Error::failed("SLURM_ARRAY_TASK_ID is not set"))?;
    let name = format!("{number}.{:08x}.{}", fastrand::u32(..), journal::EXTENSION);
    let journal = context.order_path.with_extension(name);
    let write = |messages: &[Message], is_due| {
        // A node that Slurm has given up on gets no signal, so its element checks that the
        // work order is still there.
        if is_due && context.order_path.try_exists().is_ok_and(|exists| !exists) {
            return Err(io::ErrorKind::NotFound.into());
        }
        if messages.is_empty() { Ok(()) } else { journal::append(&journal, messages) }
    };
    thread::scope(|scope| {
        let forwarder = scope.spawn(|| {
            forwarder
                .forward(context.control, PROGRESS_EVERY, write)
                .inspect_err(|_| context.control.cancel.cancel())
        });
        let tasks = work.tasks.iter().copied().skip(number).step_by(work.elements);
        let mut counters = Counters::default();
        let outcome = Element::new(&site, context, work).and_then(|element| {
            let outcome = element.run_all(tasks);
            counters = element.exchange.counters();
            outcome
        });
        drop(site);
        context.outbox.send(Message::Finished(counters));
        let forwarded = forwarder.join().expect("the forwarder does not panic");
        forwarded.map_err(|cause| Error::io("write", &journal, cause)).and(outcome)
    })
}

struct Element<'a> {
    site: &'a Site<'a>,
    context: &'a WorkerContext<'a>,
    work: &'a ArrayWork,
    staging: Staging,
    exchange: Exchange<'a>,
    /// For reducers: an entry for each map's success.
    log: CompletionLog,
}

impl<'a> Element<'a> {
    fn new(
        site: &'a Site<'a>,
        context: &'a WorkerContext<'a>,
        work: &'a ArrayWork,
    ) -> Result<Self> {
        let exchange = Exchange::new(site, Route::Files, context.shared_outputs())?;
        let staging = Staging::of(site.plan(), &context.control.disk);
        Ok(Self { site, context, work, staging, exchange, log: CompletionLog::default() })
    }

    /// Succeeds only if every task is done, so that the arrays that depend on this one may start.
    fn run_all(&self, tasks: impl Iterator<Item = ArrayTask> + Send) -> Result<()> {
        if self.work.side == Side::Reduce {
            self.find_maps()?;
        }
        let (tasks, failure) = (Mutex::new(tasks), OnceLock::new());
        let next = || tasks.lock().unwrap().next().filter(|_| failure.get().is_none());
        thread::scope(|scope| {
            for _ in 0..self.site.shares().slots {
                scope.spawn(|| {
                    while let Some(task) = next() {
                        _ = self.run_task(task).map_err(|error| failure.set(error));
                    }
                });
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn find_maps(&self) -> Result<()> {
        let cancel = &self.context.control.cancel;
        let mut files_deadline = None;
        let mut missing = 0;
        for task in 0..self.site.plan().maps() {
            let map = Attempt::map(task, 0);
            let manifest =
                wait_for(Instant::now() + VISIBLE_WITHIN, cancel, || self.manifest(map))?;
            let manifest = manifest.ok_or_else(|| not_visible(&self.staging.manifest_path(map)))?;
            self.site.expect_output(&manifest);
            let map = manifest.attempt;

            let files = self.exchange.files(map).expect("a job with reducers has map outputs");
            let look = || Ok(visibility::are_visible(&files).then_some(()));
            if look()?.is_none() {
                let deadline = files_deadline.get_or_insert(Instant::now() + VISIBLE_WITHIN);
                if wait_for(*deadline, cancel, look)?.is_none() {
                    let cause = format!("{} or its index has vanished", files.data.display());
                    self.context.outbox.send(TaskUpdate::FetchFailed { map, is_lost: true, cause });
                    missing += 1;
                }
            }
            let (host, run_time) = (self.exchange.host(map), Duration::ZERO);
            self.log.push(Completion::Succeeded { attempt: map, rank: task, host, run_time });
        }
        if missing > 0 { Err(maps_must_run_again()) } else { Ok(()) }
    }

    fn manifest(&self, of: Attempt) -> Result<Option<Manifest>> {
        let manifest = Manifest::load(&self.context.control.disk, &self.staging.manifest_path(of))?;
        Ok(manifest.filter(|manifest| !self.work.lost.contains(&manifest.attempt)))
    }

    fn run_task(&self, ArrayTask(task, mut attempts_left): ArrayTask) -> Result<()> {
        let lost =
            self.work.lost.iter().filter(|map| map.task == task && map.side == self.work.side);
        let number = lost.map(|map| map.number + 1).max().unwrap_or(0);
        let mut attempt = Attempt { side: self.work.side, task, number };
        // An element that was requeued finds some of its tasks done.
        while self.manifest(attempt)?.is_none() {
            self.context.control.cancel.check()?;
            attempt = self.reserve_attempt(attempt)?;
            attempts_left = attempts_left.saturating_sub(1);
            let error = match self.run_attempt(attempt) {
                TaskUpdate::Failed { error, .. } => error,
                success => {
                    self.context.outbox.send(success);
                    break;
                }
            };
            self.context
                .outbox
                .send(Message::Update(TaskUpdate::Failed { attempt, error: (&error).into() }));
            if error.is_cancelled() {
                self.context.control.cancel.check()?;
                return Err(maps_must_run_again());
            }
            if attempts_left == 0 || !error.is_retryable() {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Takes the first attempt number, from this one on, whose folder no other process has made.
    fn reserve_attempt(&self, mut attempt: Attempt) -> Result<Attempt> {
        let disk = &self.context.control.disk;
        loop {
            match disk.create_private_dir(&self.staging.attempt_folder(attempt)) {
                Err(error) if error.io_kind() == Some(AlreadyExists) => attempt.number += 1,
                made => return made.map(|()| attempt),
            }
        }
    }

    fn run_attempt(&self, attempt: Attempt) -> TaskUpdate {
        let task = self.site.task(attempt, self.staging.attempt_folder(attempt));
        let cancel = task.cancel().clone();
        let send = |update| {
            // Only the submitter can have a map run again, in its next round.
            if matches!(update, TaskUpdate::FetchFailed { .. }) {
                cancel.cancel();
            }
            self.context.outbox.send(update);
        };
        let update = AttemptRunner { task, log: &self.log, send: &send }.run(&self.exchange);
        self.context.publish(&self.staging, update)
    }
}

fn maps_must_run_again() -> Error {
    Error::failed("a map's output is lost, so the reducers must wait for it to be made again")
}
