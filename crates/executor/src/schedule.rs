//! A job's retries and accounting: tells the coordinator how each attempt ended, counts, and decides
//! when the job has failed. The caller decides where attempts run.

use std::time::Duration;

use overhand_job::{Attempt, Counter, Counters, Manifest, Plan, Side};
use overhand_shuffle::{Error, ErrorKind, Result};
use overhand_transport::{Action, Coordinator, Verdict};

use crate::finished::{Done, Finished};
use crate::rules::rules;
use crate::runner::TaskUpdate;

/// Whether another attempt would end the same way.
pub(crate) fn is_final(error: &Error) -> bool {
    !error.is_retryable()
}

pub(crate) fn unfetchable(map: Attempt, cause: &str) -> Error {
    Error::failed(format!("the output of map task {map} cannot be fetched: {cause}")).permanent()
}

pub(crate) fn count(counters: &mut Counters, attempt: Attempt, map: Counter, reduce: Counter) {
    counters.add(if attempt.side == Side::Map { map } else { reduce }, 1);
}

pub(crate) struct Schedule<'a> {
    pub coordinator: Coordinator,
    /// What is counted outside any attempt, such as how many were launched.
    pub counters: Counters,
    finished: Finished,
    /// By side and task: when its latest attempt started, counted in attempts. 0 if none has.
    start_order: [Vec<u32>; 2],
    started: u32,
    /// Frees a map's output that nobody will ask for again.
    discard: &'a (dyn Fn(Attempt) + Sync),
}

impl<'a> Schedule<'a> {
    pub fn new(plan: &Plan, is_in_place: bool, discard: &'a (dyn Fn(Attempt) + Sync)) -> Self {
        let mut rules = rules(&plan.settings);
        if is_in_place {
            rules.slots.slow_start = 1.0;
        }
        Self {
            coordinator: Coordinator::new(plan.maps(), plan.reduces(), rules),
            counters: Counters::new(&plan.settings),
            finished: Finished::new(plan),
            start_order: [plan.maps(), plan.reduces()].map(|tasks| vec![0; tasks as usize]),
            started: 0,
            discard,
        }
    }

    pub fn next(&mut self, slots: usize) -> Option<Action> {
        let action = self.coordinator.next(slots)?;
        if let Action::Start(attempt) = action {
            count(&mut self.counters, attempt, Counter::LaunchedMaps, Counter::LaunchedReduces);
            self.started += 1;
            self.start_order[attempt.side as usize][attempt.task as usize] = self.started;
        }
        Some(action)
    }

    /// Takes a task that an earlier run finished. A map's output is at `host`.
    pub fn reuse(&mut self, manifest: Manifest, host: String) -> Result<()> {
        let (attempt, run_time) = (manifest.attempt, Duration::ZERO);
        count(&mut self.counters, attempt, Counter::ReusedMaps, Counter::ReusedReduces);
        self.apply(TaskUpdate::Succeeded { attempt, manifest, host, run_time })
    }

    /// An error is the end of the job.
    pub fn apply(&mut self, update: TaskUpdate) -> Result<()> {
        match update {
            TaskUpdate::Copied(reducer) => self.coordinator.copy_finished(reducer),
            TaskUpdate::FetchFailed { map, is_lost, cause } => {
                let verdict = match is_lost {
                    true => self.coordinator.output_lost(map),
                    false => self.coordinator.fetch_failed(map),
                };
                self.after_loss(map, verdict, unfetchable(map, &cause))?;
            }
            TaskUpdate::Succeeded { attempt, manifest, host, run_time } => {
                match attempt.side {
                    Side::Map => self.coordinator.map_succeeded(attempt, &host, run_time),
                    Side::Reduce => self.coordinator.reduce_succeeded(attempt),
                }
                self.finished.insert(&manifest)?;
            }
            TaskUpdate::Failed { attempt, error } => self.failed(attempt, error)?,
        }
        Ok(())
    }

    fn failed(&mut self, attempt: Attempt, error: Error) -> Result<()> {
        if error.is_cancelled() {
            count(&mut self.counters, attempt, Counter::KilledMaps, Counter::KilledReduces);
            self.coordinator.killed(attempt);
            return Ok(());
        }
        count(&mut self.counters, attempt, Counter::FailedMaps, Counter::FailedReduces);
        let verdict = match error.cause() {
            _ if is_final(&error) => Verdict::Exhausted,
            // The map runs again even if the damage is in a fetched copy: a wrong length in the
            // map's index would spoil every copy.
            ErrorKind::Damaged { maps, .. } if attempt.side == Side::Reduce && maps.len() == 1 => {
                self.coordinator.killed(attempt);
                // The reducer may have been reading an output that has been replaced since.
                let started = |side: Side, task| self.start_order[side as usize].get(task as usize);
                let is_current =
                    started(Side::Map, maps.start) < started(Side::Reduce, attempt.task);
                let map = self.coordinator.output_of(maps.start).filter(|_| is_current);
                let Some(map) = map else { return Ok(()) };
                let verdict = self.coordinator.output_lost(map);
                return self.after_loss(map, verdict, error);
            }
            _ => self.coordinator.failed(attempt),
        };
        if verdict == Verdict::Exhausted { Err(error) } else { Ok(()) }
    }

    fn after_loss(&mut self, map: Attempt, verdict: Verdict, error: Error) -> Result<()> {
        if verdict != Verdict::Noted {
            self.counters.add(Counter::FailedMaps, 1);
            (self.discard)(map);
        }
        if verdict == Verdict::Exhausted { Err(error) } else { Ok(()) }
    }

    pub fn finish(self) -> Result<Done> {
        self.finished.into_done(&self.counters)
    }
}
