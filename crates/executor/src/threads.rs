//! The threads of a local job.
//!
//! There is no coordinating thread. A thread whose task has an update applies it to the schedule
//! and starts what is then due. So it goes straight on to its next task, and short tasks cost no
//! wake-ups.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread::{self, Scope};

use overhand_job::{Side, Site, Staging, Task};
use overhand_shuffle::{Error, Result};
use overhand_storage::serial::Section;
use overhand_transport::{Action, CompletionLog};

use crate::exchange::Exchange;
use crate::runner::{AttemptRunner, TaskUpdate};
use crate::running::{Running, cannot_start};
use crate::schedule::Schedule;

/// Runs every attempt that `schedule` asks for, and gives it back done.
pub(crate) fn run<'a>(
    site: &'a Site,
    staging: &'a Staging,
    exchange: &'a Exchange,
    schedule: Schedule<'a>,
) -> Result<Schedule<'a>> {
    let log = schedule.coordinator.log().clone();
    let state = Mutex::new(State { schedule, running: Running::default(), end: None });
    let threads = Threads { site, staging, exchange, log, state };
    thread::scope(|scope| threads.spawn(scope, threads.due_after(None)));
    let State { schedule, end, .. } = threads.state.into_inner().expect(NO_PANIC);
    end.expect("a job that has not ended has a task running").map(|()| schedule)
}

const NO_PANIC: &str = "nothing panics under this lock";

struct Threads<'a> {
    site: &'a Site<'a>,
    staging: &'a Staging,
    exchange: &'a Exchange<'a>,
    log: CompletionLog,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    schedule: Schedule<'a>,
    running: Running,
    end: Option<Result<()>>,
}

impl State<'_> {
    /// Ends the job and stops every task. If the job has ended already, that result stands.
    fn close(&mut self, end: Result<()>) {
        self.end.get_or_insert(end);
        self.running = Running::default();
    }
}

impl Threads<'_> {
    fn spawn<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, tasks: Vec<Task>) {
        for task in tasks {
            let (attempt, thread) = (task.attempt(), thread::Builder::new().name("task".into()));
            if let Err(cause) = thread.spawn_scoped(scope, move || self.work(scope, task)) {
                let failure = TaskUpdate::Failed { attempt, error: cannot_start(cause) };
                self.spawn(scope, self.due_after(Some(failure)));
            }
        }
    }

    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, first: Task) {
        let send = &|update| self.spawn(scope, self.due_after(Some(update)));
        let mut next = Some(first);
        while let Some(task) = next {
            let attempt = task.attempt();
            let run = AssertUnwindSafe(|| {
                AttemptRunner { task, log: &self.log, send }.run(self.exchange)
            });
            // An attempt catches its own panics, but not those of an observer of its end.
            let update = catch_unwind(run).unwrap_or_else(|panic| TaskUpdate::Failed {
                attempt,
                error: Error::from_panic(panic),
            });
            // The task's scratch folder is gone by now, before another task gets its slot.
            let mut due = self.due_after(Some(self.settle(update)));
            next = due.pop();
            self.spawn(scope, due);
        }
    }

    /// Applies `update`, and returns the tasks that must start now.
    fn due_after(&self, update: Option<TaskUpdate>) -> Vec<Task> {
        let state = &mut *self.state.lock().expect(NO_PANIC);
        let _timer = Section::Scheduling.enter();
        if state.end.is_some() {
            return Vec::new();
        }
        self.advance(state, update).unwrap_or_else(|error| {
            state.close(Err(error));
            Vec::new()
        })
    }

    fn advance(&self, state: &mut State, update: Option<TaskUpdate>) -> Result<Vec<Task>> {
        if let Some(update) = update {
            update.ended().inspect(|&attempt| state.running.end(attempt));
            state.schedule.apply(update)?;
        }
        let mut due = Vec::new();
        if state.schedule.coordinator.is_done() {
            state.close(Ok(()));
            return Ok(due);
        }
        self.site.control().cancel.check()?;
        while let Some(action) = state.schedule.next(self.site.shares().slots) {
            match action {
                Action::Start(attempt) => {
                    let task = self.site.task(attempt, self.staging.attempt_folder(attempt));
                    state.running.add(&task);
                    due.push(task);
                }
                Action::Preempt(attempt) => state.running.end(attempt),
            }
        }
        Ok(due)
    }

    /// Keeps what an attempt has left for a resume, or frees it if the attempt has failed.
    fn settle(&self, mut update: TaskUpdate) -> TaskUpdate {
        let control = self.site.control();
        if let TaskUpdate::Succeeded { attempt, manifest, .. } = &update
            && self.staging.is_resumable()
            && let Err(error) = self.staging.publish(manifest, &control.cancel)
        {
            if attempt.side == Side::Map {
                self.exchange.discard(*attempt);
            }
            update = TaskUpdate::Failed { attempt: *attempt, error };
        }
        if let TaskUpdate::Failed { attempt, .. } = &update {
            // The folder may never have been made.
            let _ = control.disk.remove_dir_all(&self.staging.attempt_folder(*attempt));
        }
        update
    }
}
