//! Inside an allocation: the submitter coordinates, and sends each attempt to a worker.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::{Duration, Instant};

use overhand_job::{Attempt, Counter, Manifest, Reused, Side};
use overhand_shuffle::{Error, Result};
use overhand_transport::Action;

use super::crew::{Crew, Heard};
use super::message::{Command, Message, RemoteError};
use super::relay::Mirror;
use super::{Submission, link};
use crate::exchange::file_host;
use crate::runner::TaskUpdate;
use crate::schedule::{Done, Schedule};

/// How long the first worker waits for the others, so that the work is spread over all.
const GATHER_WITHIN: Duration = Duration::from_secs(10);

/// How long workers get to stop their tasks and clean up.
const FINISH_WITHIN: Duration = Duration::from_secs(10);

pub fn run(job: Submission, reused: Reused, allocation: &str) -> Result<Done> {
    // What lies on a node's own disks, its worker discards when the log says so.
    let discard = |map| job.staging.withdraw(map);
    let mut foreman = Foreman {
        job,
        schedule: Schedule::new(job.plan, false, &discard),
        bulletins: Vec::new(),
        log_cursor: 0,
        mirror: Mirror::new(job.control),
        workers: BTreeMap::new(),
        first_ready: None,
        failed_on: BTreeSet::new(),
        last_loss: "none has started".to_owned(),
    };
    for manifest in reused {
        let manifest = manifest?;
        foreman.announce(&manifest);
        let host = file_host(job.plan, manifest.attempt);
        foreman.schedule.reuse(manifest, host)?;
    }
    if foreman.schedule.coordinator.is_done() {
        return foreman.schedule.finish();
    }
    let mut crew = Crew::start(job, allocation)?;
    let outcome = foreman.run(&mut crew);
    foreman.dismiss(&mut crew);
    outcome.and_then(|()| foreman.schedule.finish())
}

struct Foreman<'a> {
    job: Submission<'a>,
    schedule: Schedule<'a>,
    mirror: Mirror<'a>,
    /// What every worker is sent, in order.
    bulletins: Vec<Command>,
    /// How much of the coordinator's log is among them.
    log_cursor: usize,
    /// By the number of their lines.
    workers: BTreeMap<usize, Remote>,
    first_ready: Option<Instant>,
    /// A task that has failed on a worker tries another, in case the node is at fault.
    failed_on: BTreeSet<(Side, u32, usize)>,
    last_loss: String,
}

struct Remote {
    line: link::Sender,
    node: String,
    host: Option<String>,
    /// 0 until it is ready.
    slots: usize,
    running: BTreeSet<Attempt>,
    /// How many bulletins it has been sent.
    cursor: usize,
    unsent: Vec<Command>,
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.line.close();
    }
}

impl Foreman<'_> {
    fn run(&mut self, crew: &mut Crew) -> Result<()> {
        let mut has_begun = false;
        while !self.schedule.coordinator.is_done() {
            self.job.control.cancel.check()?;
            for (line, heard) in crew.listen() {
                self.hear(line, heard)?;
            }
            let is_over = crew.is_complete() || crew.exit_status().is_some();
            if self.workers.is_empty() && is_over && !self.schedule.coordinator.is_done() {
                self.job.control.cancel.check()?;
                return Err(Error::invalid(format!(
                    "no worker is left: {}. The allocation may have reached its time limit, or \
                     lost a node without --no-kill",
                    self.last_loss
                )));
            }
            has_begun |= self.workers.values().filter(|worker| worker.slots > 0).count()
                >= crew.nodes
                || self.first_ready.is_some_and(|since| since.elapsed() > GATHER_WITHIN);
            if has_begun {
                self.assign();
                self.send();
            }
        }
        Ok(())
    }

    fn hear(&mut self, line: usize, heard: Heard) -> Result<()> {
        let message = match heard {
            Heard::Joined(sender) => {
                self.workers.insert(line, Remote::new(sender));
                return Ok(());
            }
            Heard::Gone(cause) => return self.lose(line, &cause.to_string()),
            Heard::Said(message) => message,
        };
        let Some(worker) = self.workers.get_mut(&line) else { return Ok(()) };
        match message {
            Message::Ready { node, host, slots } => {
                (worker.node, worker.host, worker.slots) = (node, host, slots);
                self.first_ready.get_or_insert_with(Instant::now);
            }
            Message::News(news) => {
                if let Some(attempt) = news.ended() {
                    worker.running.remove(&attempt);
                    // So that the worker forgets it too.
                    worker.unsent.push(Command::Stop(attempt));
                }
                if let TaskUpdate::Failed { attempt, error: RemoteError::WorthRetrying(_) } = news {
                    self.failed_on.insert((attempt.side, attempt.task, line));
                }
                if let TaskUpdate::Succeeded { manifest, .. } = &news {
                    self.announce(manifest);
                }
                self.schedule.apply(self.mirror.pass_on(news))?;
            }
            Message::Seen(seen) => self.mirror.show(seen),
            Message::Finished(_) => self.lose(line, "it stopped")?,
            Message::GaveUp(_) | Message::Heartbeat => {}
        }
        Ok(())
    }

    /// Its attempts, and the maps whose outputs it held, run again elsewhere.
    fn lose(&mut self, line: usize, cause: &str) -> Result<()> {
        let Some(worker) = self.workers.remove(&line) else { return Ok(()) };
        self.last_loss = format!("the worker on {} was lost, as {cause}", worker.node);
        self.job.control.warn(&self.last_loss, &self.last_loss);
        for &attempt in &worker.running {
            let news =
                self.mirror.pass_on(TaskUpdate::Failed { attempt, error: RemoteError::Cancelled });
            self.schedule.apply(news)?;
        }
        if let Some(host) = worker.host.as_ref().filter(|_| self.job.plan.reduces() > 0) {
            let maps = self.schedule.coordinator.host_lost(host).len();
            self.schedule.counters.add(Counter::KilledMaps, maps as u64);
        }
        Ok(())
    }

    fn assign(&mut self) {
        let slots = self.workers.values().map(|worker| worker.slots).sum();
        while let Some(action) = self.schedule.next(slots) {
            match action {
                Action::Start(attempt) => {
                    let is_untried =
                        |line| !self.failed_on.contains(&(attempt.side, attempt.task, line));
                    let free =
                        self.workers.iter_mut().filter(|(_, worker)| worker.free_slots() > 0);
                    let best =
                        free.max_by_key(|(line, worker)| (is_untried(**line), worker.free_slots()));
                    let (_, worker) =
                        best.expect("the coordinator starts no more than there are slots");
                    worker.running.insert(attempt);
                    worker.unsent.push(Command::Start(attempt));
                }
                Action::Preempt(attempt) => {
                    let holder =
                        self.workers.values_mut().find(|worker| worker.running.contains(&attempt));
                    holder.expect("it is running").unsent.push(Command::Stop(attempt));
                }
            }
        }
    }

    fn announce(&mut self, manifest: &Manifest) {
        if manifest.has_long_records() {
            self.bulletins.push(Command::Expect(manifest.clone()));
        }
    }

    fn send(&mut self) {
        let entries = self.schedule.coordinator.log().read(self.log_cursor, Duration::ZERO);
        self.log_cursor += entries.len();
        self.bulletins.extend(entries.into_iter().map(Command::Log));
        for worker in self.workers.values_mut() {
            let new = &self.bulletins[mem::replace(&mut worker.cursor, self.bulletins.len())..];
            let own = mem::take(&mut worker.unsent);
            if worker.line.send(new).and_then(|()| worker.line.send(&own)).is_err() {
                // Its end is then heard like any other.
                worker.line.close();
            }
        }
    }

    /// Has every worker stop and clean up, and takes their counters.
    fn dismiss(&mut self, crew: &mut Crew) {
        self.workers.retain(|_, worker| worker.line.send(&[Command::Finish]).is_ok());
        let deadline = Instant::now() + FINISH_WITHIN;
        while !self.workers.is_empty() && Instant::now() < deadline {
            for (line, heard) in crew.listen() {
                match heard {
                    Heard::Said(Message::Finished(counters)) => {
                        // Only a user's counters can pass the limit.
                        _ = self.schedule.counters.merge(&counters);
                    }
                    Heard::Joined(latecomer) => latecomer.close(),
                    Heard::Said(_) => continue,
                    Heard::Gone(_) => {}
                }
                self.workers.remove(&line);
            }
        }
        self.workers.clear();
        for attempt in self.mirror.running() {
            self.mirror.pass_on(TaskUpdate::Failed { attempt, error: RemoteError::Cancelled });
        }
    }
}

impl Remote {
    fn new(line: link::Sender) -> Self {
        let (node, host) = ("a node".to_owned(), None);
        Self { line, node, host, slots: 0, running: BTreeSet::new(), cursor: 0, unsent: Vec::new() }
    }

    fn free_slots(&self) -> usize {
        self.slots - self.running.len()
    }
}
