//! One element of a job array. It runs its share of the tasks, and retries them itself, since
//! Slurm does not requeue a job that has failed.

use std::io::{self, ErrorKind::AlreadyExists};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use overhand_job::{Attempt, Counters, Manifest, Side, Site, Staging, Stored, keys};
use overhand_shuffle::{Error, Result};
use overhand_transport::{Completion, CompletionLog};

use super::message::Message;
use super::orders::ArrayWork;
use super::relay::Courier;
use super::worker::{Post, not_visible};
use super::{VISIBLE_WITHIN, journal, visible, wait_for};
use crate::exchange::{Exchange, Route};
use crate::runner::{AttemptRunner, TaskUpdate};
use crate::schedule::is_final;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);

pub fn run(site: Site, post: &Post, courier: Courier, work: &ArrayWork) -> Result<()> {
    let number = env::var("SLURM_ARRAY_TASK_ID").ok().and_then(|number| number.parse().ok());
    let number: usize = number.ok_or_else(|| Error::invalid("SLURM_ARRAY_TASK_ID is not set"))?;
    let name = format!("{number}.{:08x}.{}", fastrand::u32(..), journal::EXTENSION);
    let journal = post.orders_path.with_extension(name);
    let write = |messages: &[Message], is_due| {
        // A node that Slurm has given up on gets no signal, so it must see for itself.
        if is_due && post.orders_path.try_exists().is_ok_and(|exists| !exists) {
            return Err(io::ErrorKind::NotFound.into());
        }
        if messages.is_empty() { Ok(()) } else { journal::append(&journal, messages) }
    };
    thread::scope(|scope| {
        let courier = scope.spawn(|| {
            courier
                .deliver(post.control, PROGRESS_EVERY, write)
                .inspect_err(|_| post.control.cancel.cancel())
        });
        let tasks = work.tasks.iter().copied().skip(number).step_by(work.elements);
        let mut counters = Counters::default();
        let outcome = Element::new(&site, post, work).and_then(|element| {
            let outcome = element.run_all(tasks);
            counters = element.exchange.counters();
            outcome
        });
        drop(site);
        post.outbox.send(Message::Finished(counters));
        let delivered = courier.join().expect("the courier does not panic");
        delivered.map_err(|cause| Error::io("write", &journal, cause)).and(outcome)
    })
}

struct Element<'a> {
    site: &'a Site<'a>,
    post: &'a Post<'a>,
    work: &'a ArrayWork,
    staging: Staging,
    exchange: Exchange<'a>,
    /// For reducers: every map, done.
    log: CompletionLog,
}

impl<'a> Element<'a> {
    fn new(site: &'a Site<'a>, post: &'a Post<'a>, work: &'a ArrayWork) -> Result<Self> {
        let exchange = Exchange::new(site, Route::Files, post.shared_outputs())?;
        let staging = Staging::of(site.plan(), &post.control.disk);
        Ok(Self { site, post, work, staging, exchange, log: CompletionLog::default() })
    }

    /// Succeeds only if every task is done, so that the arrays that depend on this one may start.
    fn run_all(&self, tasks: impl Iterator<Item = u32> + Send) -> Result<()> {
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
        let cancel = &self.post.control.cancel;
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
            let look = || Ok(visible::are_there(&files).then_some(()));
            if look()?.is_none() {
                let deadline = files_deadline.get_or_insert(Instant::now() + VISIBLE_WITHIN);
                if wait_for(*deadline, cancel, look)?.is_none() {
                    let cause = format!("{} or its index has vanished", files.data.display());
                    self.post.outbox.send(TaskUpdate::FetchFailed { map, is_lost: true, cause });
                    missing += 1;
                }
            }
            let (host, run_time) = (self.exchange.host(map), Duration::ZERO);
            self.log.push(Completion::Succeeded { attempt: map, rank: task, host, run_time });
        }
        if missing > 0 { Err(maps_must_run_again()) } else { Ok(()) }
    }

    fn manifest(&self, of: Attempt) -> Result<Option<Manifest>> {
        let manifest = Manifest::load(&self.post.control.disk, &self.staging.manifest_path(of))?;
        Ok(manifest.filter(|manifest| !self.work.lost.contains(&manifest.attempt)))
    }

    fn run_task(&self, task: u32) -> Result<()> {
        let key = match self.work.side {
            Side::Map => &keys::MAP_MAX_ATTEMPTS,
            Side::Reduce => &keys::REDUCE_MAX_ATTEMPTS,
        };
        let mut attempts_left = self.site.plan().settings.or_default(key);
        let lost =
            self.work.lost.iter().filter(|map| map.task == task && map.side == self.work.side);
        let number = lost.map(|map| map.number + 1).max().unwrap_or(0);
        let mut attempt = Attempt { side: self.work.side, task, number };
        // An element that was requeued finds some of its tasks done.
        while self.manifest(attempt)?.is_none() {
            self.post.control.cancel.check()?;
            attempt = self.claim(attempt)?;
            attempts_left -= 1;
            let error = match self.run_attempt(attempt) {
                TaskUpdate::Failed { error, .. } => error,
                success => {
                    self.post.outbox.send(success);
                    break;
                }
            };
            self.post
                .outbox
                .send(Message::News(TaskUpdate::Failed { attempt, error: (&error).into() }));
            if error.is_cancelled() {
                self.post.control.cancel.check()?;
                return Err(maps_must_run_again());
            }
            if attempts_left == 0 || is_final(&error) {
                self.post.outbox.send(Message::GaveUp((&error).into()));
                return Err(error);
            }
        }
        Ok(())
    }

    /// The first attempt, from this one on, that no other process has started.
    fn claim(&self, mut attempt: Attempt) -> Result<Attempt> {
        let disk = &self.post.control.disk;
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
        let tell = |news| {
            // Only the submitter can have a map run again, in its next round.
            if matches!(news, TaskUpdate::FetchFailed { .. }) {
                cancel.cancel();
            }
            self.post.outbox.send(news);
        };
        let news = AttemptRunner { task, log: &self.log, send: &tell }.run(&self.exchange);
        self.post.publish(&self.staging, news)
    }
}

fn maps_must_run_again() -> Error {
    Error::invalid("a map's output is lost, so the reducers must wait for it to be made again")
}
