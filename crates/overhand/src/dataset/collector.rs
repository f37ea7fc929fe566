//! What a dataset's closures emit to, and count with.

use std::cell::RefCell;

use overhand_job::Counters;
use overhand_shuffle::Result;

use crate::error::Latch;
use crate::{Task, TaskError, TaskResult};

/// Takes a record, and runs the rest of the task's fused closures on it.
pub(super) type Next<'a, T> = &'a mut dyn FnMut(T) -> TaskResult;

/// What the fused closures of one task, or of one range of a reducer's keys, share.
pub(super) struct TaskState<'a> {
    pub task: &'a overhand_job::Task,
    /// The user's counters, kept here until the end since the task's own are behind a lock.
    counters: RefCell<Counters>,
}

impl<'a> TaskState<'a> {
    pub fn new(task: &'a overhand_job::Task) -> Self {
        Self { task, counters: RefCell::new(Counters::new(task.settings())) }
    }

    /// Adds the user's counters to the task's.
    pub fn finish(self) -> Result<()> {
        let counters = self.counters.into_inner();
        let mut counts = counters.user();
        counts.try_for_each(|(group, name, amount)| self.task.count_user(group, name, amount))
    }
}

/// Takes the records that a closure of a [`Dataset`](crate::Dataset) makes.
pub struct Collector<'a, T> {
    next: Next<'a, T>,
    state: &'a TaskState<'a>,
    failure: Latch,
}

impl<'a, T> Collector<'a, T> {
    /// Lends a collector to `work`. A failure that `work` was told of and ignored still counts.
    pub(super) fn lend(
        state: &'a TaskState<'a>,
        next: Next<'a, T>,
        work: impl FnOnce(&mut Self) -> TaskResult,
    ) -> TaskResult {
        let mut collector = Self { next, state, failure: Latch::default() };
        let outcome = work(&mut collector);
        collector.failure.into_result().map_err(TaskError).and(outcome)
    }

    /// Emits a record. After an error the task fails, whatever the closure returns.
    #[inline]
    pub fn emit(&mut self, record: T) -> TaskResult {
        (self.next)(record).map_err(|error| TaskError(self.failure.keep(error.0)))
    }

    /// Adds to one of your own [`Counters`](crate::Counters). It takes no lock.
    pub fn count(&mut self, group: &str, name: &str, amount: i64) -> TaskResult {
        let counted = self.state.counters.borrow_mut().add_user(group, name, amount);
        counted.map_err(|error| TaskError(self.failure.keep(error)))
    }

    /// The task that is running.
    pub fn task(&self) -> Task<'a> {
        Task::new(self.state.task)
    }
}

opaque_debug!(Collector<'_, T>);
