//! The submitter in an allocation: it keeps the job's schedule, and sends each attempt to a worker.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::{Duration, Instant};

use overhand_job::{Attempt, Counter, Manifest, Reused, Side};
use overhand_shuffle::{Error, Result};
use overhand_transport::Action;

use super::connection;
use super::step::{Step, WorkerEvent, WorkerId};
use crate::exchange::file_host;
use crate::finished::Done;
use crate::runner::TaskUpdate;
use crate::schedule::Schedule;
use crate::slurm::message::{Command, Message};
use crate::slurm::remote_attempts::RemoteAttempts;
use crate::slurm::submission::Submission;

/// How long the first worker waits for the others, so that the work is spread over all.
const GATHER_WITHIN: Duration = Duration::from_secs(10);

/// How long workers get to stop their tasks and clean up.
const FINISH_WITHIN: Duration = Duration::from_secs(10);

pub fn run(job: Submission, reused: Reused, allocation: &str) -> Result<Done> {
    // A map output on a node's own disks is discarded by that node, when it reads the log.
    let discard = |map| job.staging.withdraw(map);
    let mut submitter = Submitter {
        job,
        schedule: Schedule::new(job.plan, false, &discard),
        attempts: RemoteAttempts::new(job.control),
        broadcasts: Vec::new(),
        log_cursor: 0,
        workers: BTreeMap::new(),
        first_ready: None,
        failed_on: BTreeSet::new(),
        last_loss: None,
    };
    for manifest in reused {
        let manifest = manifest?;
        submitter.broadcast_long_records(&manifest);
        let host = file_host(job.plan, manifest.attempt);
        submitter.schedule.reuse(manifest, host)?;
    }
    if !submitter.schedule.coordinator.is_done() {
        let mut step = Step::start(job, allocation)?;
        let outcome = submitter.run(&mut step);
        submitter.stop_workers(&mut step);
        outcome?;
    }
    submitter.schedule.finish()
}

struct Submitter<'a> {
    job: Submission<'a>,
    schedule: Schedule<'a>,
    attempts: RemoteAttempts<'a>,
    /// The commands that every worker is sent, in order, however late it connects.
    broadcasts: Vec<Command>,
    /// How many entries of the coordinator's log are among the broadcasts.
    log_cursor: usize,
    workers: BTreeMap<WorkerId, RemoteWorker>,
    first_ready: Option<Instant>,
    /// A task that has failed on a worker tries another, in case the node is at fault.
    failed_on: BTreeSet<(Side, u32, WorkerId)>,
    /// Why the last worker was lost.
    last_loss: Option<String>,
}

struct RemoteWorker {
    connection: connection::Sender,
    node: String,
    /// Its shuffle server, if it has one.
    host: Option<String>,
    /// 0 until the worker is ready.
    slots: usize,
    running: BTreeSet<Attempt>,
    broadcasts_sent: usize,
    /// Commands for this worker alone.
    unsent: Vec<Command>,
}

impl Submitter<'_> {
    fn run(&mut self, step: &mut Step) -> Result<()> {
        let mut has_begun = false;
        while !self.schedule.coordinator.is_done() {
            self.job.control.cancel.check()?;
            if self.workers.is_empty() && !step.expects_workers() {
                return Err(self.no_workers(step));
            }
            for (worker, event) in step.events() {
                self.handle(worker, event)?;
            }
            let ready = self.workers.values().filter(|worker| worker.slots > 0).count();
            has_begun |= ready >= step.nodes
                || self.first_ready.is_some_and(|since| since.elapsed() > GATHER_WITHIN);
            if has_begun {
                self.assign_attempts();
                self.send_commands();
            }
        }
        Ok(())
    }

    fn no_workers(&self, step: &mut Step) -> Error {
        let mut text = match &self.last_loss {
            Some(loss) => format!(
                "no worker is left: {loss}. The allocation may have reached its time limit, or \
                 lost a node without --no-kill"
            ),
            None => "srun ended before any worker had started".to_owned(),
        };
        let said = step.srun.last_lines();
        if !said.is_empty() {
            text += &format!("; it said:\n{said}");
        }
        Error::failed(text)
    }

    fn handle(&mut self, id: WorkerId, event: WorkerEvent) -> Result<()> {
        let message = match event {
            WorkerEvent::Connected(connection) => {
                self.workers.insert(id, RemoteWorker::new(connection));
                return Ok(());
            }
            WorkerEvent::Disconnected(cause) => return self.lose(id, &cause.to_string()),
            WorkerEvent::Sent(message) => message,
        };
        let Some(worker) = self.workers.get_mut(&id) else { return Ok(()) };
        match message {
            Message::Ready { node, host, slots } => {
                tracing::debug!(node, slots, "worker ready");
                (worker.node, worker.host, worker.slots) = (node, host, slots);
                self.first_ready.get_or_insert_with(Instant::now);
            }
            Message::Update(update) => {
                if let Some(attempt) = update.ended() {
                    worker.running.remove(&attempt);
                    // The worker keeps an attempt's cancel flag until it is told to stop it.
                    worker.unsent.push(Command::Stop(attempt));
                }
                let update = self.attempts.receive(update);
                match &update {
                    TaskUpdate::Failed { attempt, error } if !error.is_cancelled() => {
                        self.failed_on.insert((attempt.side, attempt.task, id));
                    }
                    TaskUpdate::Succeeded { manifest, .. } => self.broadcast_long_records(manifest),
                    _ => {}
                }
                self.schedule.apply(update)?;
            }
            Message::Event(event) => self.attempts.report(event),
            Message::Finished(_) => self.lose(id, "it stopped")?,
            Message::Heartbeat => {}
        }
        Ok(())
    }

    /// Has a lost worker's attempts, and the maps whose outputs it held, run again elsewhere.
    fn lose(&mut self, id: WorkerId, cause: &str) -> Result<()> {
        let Some(worker) = self.workers.remove(&id) else { return Ok(()) };
        let text = format!("the worker on {} was lost, as {cause}", worker.node);
        self.job.control.warn(&text, &text);
        self.last_loss = Some(text);
        for &attempt in &worker.running {
            self.schedule.apply(self.attempts.kill(attempt))?;
        }
        if let Some(host) = worker.host.as_ref().filter(|_| self.job.plan.reduces() > 0) {
            let maps = self.schedule.coordinator.host_lost(host).len();
            self.schedule.counters.add(Counter::KilledMaps, maps as u64);
        }
        Ok(())
    }

    fn assign_attempts(&mut self) {
        let slots = self.workers.values().map(|worker| worker.slots).sum();
        while let Some(action) = self.schedule.next(slots) {
            match action {
                Action::Start(attempt) => {
                    let is_untried =
                        |id| !self.failed_on.contains(&(attempt.side, attempt.task, id));
                    let free =
                        self.workers.iter_mut().filter(|(_, worker)| worker.free_slots() > 0);
                    let best =
                        free.max_by_key(|(id, worker)| (is_untried(**id), worker.free_slots()));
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

    fn broadcast_long_records(&mut self, manifest: &Manifest) {
        if manifest.has_long_records() {
            self.broadcasts.push(Command::Expect(Manifest {
                counters: Default::default(),
                ..manifest.clone()
            }));
        }
    }

    fn send_commands(&mut self) {
        let entries = self.schedule.coordinator.log().read(self.log_cursor, Duration::ZERO);
        self.log_cursor += entries.len();
        self.broadcasts.extend(entries.into_iter().map(Command::Log));
        for worker in self.workers.values_mut() {
            let sent = mem::replace(&mut worker.broadcasts_sent, self.broadcasts.len());
            let (connection, own) = (&worker.connection, mem::take(&mut worker.unsent));
            if connection
                .send(&self.broadcasts[sent..])
                .and_then(|()| connection.send(&own))
                .is_err()
            {
                // The thread that reads this connection then reports the worker as disconnected.
                connection.close();
            }
        }
    }

    /// Has every worker stop and clean up, and takes their counters.
    fn stop_workers(&mut self, step: &mut Step) {
        self.workers.retain(|_, worker| worker.connection.send(&[Command::Finish]).is_ok());
        let deadline = Instant::now() + FINISH_WITHIN;
        while !self.workers.is_empty() && Instant::now() < deadline {
            for (id, event) in step.events() {
                match event {
                    WorkerEvent::Sent(Message::Finished(counters)) => {
                        // These are the engine's own counters, which have no limit to pass.
                        _ = self.schedule.counters.merge(&counters);
                    }
                    WorkerEvent::Connected(latecomer) => latecomer.close(),
                    WorkerEvent::Sent(_) => continue,
                    WorkerEvent::Disconnected(_) => {}
                }
                self.workers.remove(&id);
            }
        }
        self.workers.clear();
        self.attempts.kill_all();
    }
}

impl RemoteWorker {
    fn new(connection: connection::Sender) -> Self {
        Self {
            connection,
            node: "a node".to_owned(),
            host: None,
            slots: 0,
            running: BTreeSet::new(),
            broadcasts_sent: 0,
            unsent: Vec::new(),
        }
    }

    fn free_slots(&self) -> usize {
        self.slots - self.running.len()
    }
}

impl Drop for RemoteWorker {
    fn drop(&mut self) {
        self.connection.close();
    }
}
