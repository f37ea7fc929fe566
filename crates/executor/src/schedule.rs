//! A job's books: tells the coordinator how each attempt ended, counts, and decides when the job
//! has failed. Where attempts run is its caller's business.

use std::collections::BTreeMap;
use std::time::Duration;

use overhand_job::{Attempt, Counter, Counters, Manifest, Plan, Side};
use overhand_shuffle::{Error, ErrorKind, Result};
use overhand_transport::{Action, Coordinator, Verdict};

use crate::line::News;
use crate::rules::rules;

/// Every task, done.
pub(crate) struct Done {
    pub manifests: Vec<Manifest>,
    pub counters: Counters,
}

impl Done {
    /// `counters` are those from outside any attempt.
    pub fn new(manifests: Vec<Manifest>, mut counters: Counters) -> Result<Self> {
        manifests.iter().try_for_each(|manifest| counters.merge(&manifest.counters))?;
        Ok(Self { manifests, counters })
    }
}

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
    /// The counts of attempts. Those within attempts are in their manifests.
    pub counters: Counters,
    done: BTreeMap<(Side, u32), Manifest>,
    /// For each task: how many attempts had started before its latest one did.
    turns: BTreeMap<(Side, u32), u64>,
    started: u64,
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
            done: BTreeMap::new(),
            turns: BTreeMap::new(),
            started: 0,
            discard,
        }
    }

    pub fn next(&mut self, slots: usize) -> Option<Action> {
        let action = self.coordinator.next(slots)?;
        if let Action::Start(attempt) = action {
            count(&mut self.counters, attempt, Counter::LaunchedMaps, Counter::LaunchedReduces);
            self.turns.insert((attempt.side, attempt.task), self.started);
            self.started += 1;
        }
        Some(action)
    }

    /// Takes a task that an earlier run finished. A map's output is at `host`.
    pub fn reuse(&mut self, manifest: Manifest, host: String) -> Result<()> {
        let (attempt, run_time) = (manifest.attempt, Duration::ZERO);
        count(&mut self.counters, attempt, Counter::ReusedMaps, Counter::ReusedReduces);
        self.hear(News::Succeeded { attempt, manifest, host, run_time })
    }

    /// An error is the end of the job.
    pub fn hear(&mut self, news: News) -> Result<()> {
        match news {
            News::Copied(reducer) => self.coordinator.copy_finished(reducer),
            News::FetchFailed { map, is_lost, cause } => {
                let verdict = match is_lost {
                    true => self.coordinator.output_lost(map),
                    false => self.coordinator.fetch_failed(map),
                };
                self.after_loss(map, verdict, unfetchable(map, &cause))?;
            }
            News::Succeeded { attempt, manifest, host, run_time } => {
                match attempt.side {
                    Side::Map => self.coordinator.map_succeeded(attempt, &host, run_time),
                    Side::Reduce => self.coordinator.reduce_succeeded(attempt),
                }
                self.done.insert((attempt.side, attempt.task), manifest);
            }
            News::Failed { attempt, error } => self.failed(attempt, error)?,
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
            // Also for a fetched copy, which a wrong length in the map's index spoils every time.
            ErrorKind::Damaged { maps, .. } if attempt.side == Side::Reduce && maps.len() == 1 => {
                self.coordinator.killed(attempt);
                // The reducer may have been reading an output that has been replaced since.
                let turn = |side, task| self.turns.get(&(side, task));
                let is_news = turn(Side::Map, maps.start) < turn(Side::Reduce, attempt.task);
                let map = self.coordinator.output_of(maps.start).filter(|_| is_news);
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
        Done::new(self.done.into_values().collect(), self.counters)
    }
}
