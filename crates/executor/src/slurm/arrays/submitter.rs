//! Submits rounds of job arrays until every task is done. A new round takes whatever a time limit,
//! a lost node or a damaged map output has left undone.
//!
//! Elements start attempts by themselves, but the job's [`Schedule`] counts each one, and decides
//! when the job has failed.

use std::collections::BTreeMap;
use std::mem;
use std::time::{Duration, Instant};

use overhand_job::{Attempt, Counter, Manifest, Reused, Side, Stored, keys};
use overhand_shuffle::{Cancel, Error, Result};

use super::round::{Round, RoundFailure, RoundStatus};
use super::squeue::{MAX_CONTROLLER_SILENCE, NEVER_SATISFIED};
use crate::finished::Done;
use crate::relay::RemoteEvent;
use crate::runner::TaskUpdate;
use crate::schedule::{Schedule, count};
use crate::slurm::message::Message;
use crate::slurm::remote_attempts::RemoteAttempts;
use crate::slurm::submission::Submission;
use crate::slurm::wait::{VISIBLE_WITHIN, pause, wait_for};
use crate::slurm::work_order::ArrayTask;

/// The time between two calls of `squeue` is a quarter of the round's age, within these bounds.
const POLL_INTERVALS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(30)];

/// How long elements get to clean up before their folder is removed.
const CLEAN_UP_WITHIN: Duration = Duration::from_secs(3);

pub fn run(job: Submission, reused: Reused) -> Result<Done> {
    let discard = |map| job.staging.withdraw(map);
    let mut submitter = Submitter {
        job,
        schedule: Schedule::new(job.plan, false, &discard),
        attempts: RemoteAttempts::new(job.control),
        lost: Vec::new(),
        newly_lost: BTreeMap::new(),
    };
    for manifest in reused {
        submitter.schedule.reuse(manifest?, String::new())?;
    }
    submitter.run_rounds()?;
    submitter.schedule.finish()
}

struct Submitter<'a> {
    job: Submission<'a>,
    schedule: Schedule<'a>,
    attempts: RemoteAttempts<'a>,
    /// The maps whose outputs were lost in earlier rounds.
    lost: Vec<Attempt>,
    /// The maps whose outputs were lost in this round, each with the cause. They keep their
    /// manifests until the round ends, because reducers that have yet to start would wait for them.
    newly_lost: BTreeMap<Attempt, String>,
}

impl Submitter<'_> {
    fn run_rounds(&mut self) -> Result<()> {
        let (mut has_submitted, mut last_round_was_idle) = (false, false);
        while !self.schedule.coordinator.is_done() {
            let (maps, reducers) = (self.undone(Side::Map), self.undone(Side::Reduce));
            let undone_before = maps.len() + reducers.len();
            let mut round = Round::submit(self.job, maps, reducers, &self.lost, has_submitted)?;
            has_submitted = true;
            let watched = self.watch(&mut round);
            self.close(round, matches!(watched, Ok(None)));
            let Some(failure) = watched? else { continue };

            let undone = self.undone(Side::Map).len() + self.undone(Side::Reduce).len();
            if self.withdraw_lost_maps()? {
                continue;
            }
            let is_idle = undone == undone_before;
            self.check_can_go_on(&failure, is_idle)?;
            // A round that finishes no task gets one more try.
            if is_idle && last_round_was_idle {
                return Err(Error::failed(failure.description));
            }
            last_round_was_idle = is_idle;
            let text = format!("submitting the unfinished tasks again: {}", failure.description);
            self.job.control.warn(&text, &text);
        }
        Ok(())
    }

    fn undone(&self, side: Side) -> Vec<ArrayTask> {
        let waiting = self.schedule.coordinator.waiting(side);
        waiting.map(|(task, attempts_left)| ArrayTask(task, attempts_left)).collect()
    }

    fn are_maps_done(&self) -> bool {
        self.schedule.coordinator.waiting(Side::Map).next().is_none()
    }

    /// Fails if a person has stopped the job, or if another round would end as this one did.
    fn check_can_go_on(&self, failure: &RoundFailure, is_idle: bool) -> Result<()> {
        let RoundFailure { side, states, description } = failure;
        // When maps have failed, it is Slurm that ends the reducers.
        let is_first_cause = *side == Side::Map || self.are_maps_done();
        if states.contains("CANCELLED") && is_first_cause {
            return Err(cancelled(description));
        }
        if states.contains(NEVER_SATISFIED) && *side == Side::Map {
            return Err(Error::failed(description));
        }
        let limits = [("TIMEOUT", "--time"), ("DEADLINE", "--time"), ("OUT_OF_MEMORY", "--mem")];
        match limits.iter().find(|(state, _)| is_idle && states.contains(*state)) {
            Some((_, option)) => Err(Error::invalid(format!(
                "{description}\nNo task finished: give it more {option}, in {}",
                keys::SLURM_OPTIONS
            ))),
            None => Ok(()),
        }
    }

    /// Follows a round to its end. Returns `None` if all of its tasks are done.
    fn watch(&mut self, round: &mut Round) -> Result<Option<RoundFailure>> {
        let (started, control) = (Instant::now(), self.job.control);
        let (mut asked, mut answered) = (started, started);
        loop {
            pause((started.elapsed() / 20).min(Duration::from_secs(5)), &control.cancel)?;
            self.read_journals(round)?;
            if self.schedule.coordinator.is_done() {
                return Ok(None);
            }
            let [least, most] = POLL_INTERVALS;
            if asked.elapsed() >= (started.elapsed() / 4).clamp(least, most) {
                match round.poll(control) {
                    Ok(RoundStatus::Active) => answered = Instant::now(),
                    Ok(RoundStatus::Ended) => break,
                    Ok(RoundStatus::ReducersCancelled(how)) => return Err(cancelled(&how)),
                    Err(error) if answered.elapsed() > MAX_CONTROLLER_SILENCE => return Err(error),
                    Err(error) => control.warn("squeue", &error.to_string()),
                }
                asked = Instant::now();
            }
        }

        // Elements that succeeded have left their manifests, however late those show.
        let patience = if round.has_failures() { Duration::ZERO } else { VISIBLE_WITHIN };
        let all_done = wait_for(Instant::now() + patience, &control.cancel, || {
            self.read_journals(round)?;
            self.find_manifests()?;
            let has_done_its_part = !round.has_reducers() && self.are_maps_done();
            Ok((has_done_its_part || self.schedule.coordinator.is_done()).then_some(()))
        })?;
        Ok(all_done.is_none().then(|| round.failure()))
    }

    fn close(&mut self, mut round: Round, has_succeeded: bool) {
        if !has_succeeded {
            round.cancel();
        }
        // An error that is read now is met again in the next round, if there is one.
        _ = wait_for(Instant::now() + CLEAN_UP_WITHIN, &Cancel::default(), || {
            _ = self.read_journals(&mut round);
            Ok(round.journals.are_finished().then_some(()))
        });
        for killed in self.attempts.kill_all() {
            _ = self.apply(killed);
        }
        // Elements that are about to exit should not go into Slurm's accounts as cancelled.
        _ = pause(Duration::from_millis(200), &self.job.control.cancel);
    }

    /// Reads every new message, and returns the first error that ends the job.
    fn read_journals(&mut self, round: &mut Round) -> Result<()> {
        let mut outcome = Ok(());
        for message in round.journals.read()? {
            outcome = outcome.and(self.receive(message));
        }
        outcome
    }

    fn receive(&mut self, message: Message) -> Result<()> {
        let counters = &mut self.schedule.counters;
        match message {
            Message::Event(event) => {
                if let RemoteEvent::Started(attempt) = event.0 {
                    count(counters, attempt, Counter::LaunchedMaps, Counter::LaunchedReduces);
                }
                self.attempts.report(event);
                Ok(())
            }
            Message::Update(update) => {
                let update = self.attempts.receive(update);
                self.apply(update)
            }
            Message::Finished(outside_attempts) => counters.merge(&outside_attempts),
            Message::Ready { .. } | Message::Heartbeat => Ok(()),
        }
    }

    fn apply(&mut self, update: TaskUpdate) -> Result<()> {
        match update {
            TaskUpdate::Succeeded { manifest, .. } => self.finish_task(manifest),
            TaskUpdate::Failed { attempt, .. } => {
                self.schedule.coordinator.adopt(attempt);
                self.schedule.apply(update)
            }
            TaskUpdate::FetchFailed { map, cause, .. } => {
                self.newly_lost.insert(map, cause);
                Ok(())
            }
            TaskUpdate::Copied(_) => Ok(()),
        }
    }

    /// Takes a task's manifest, which each of its duplicate attempts may bring again.
    fn finish_task(&mut self, manifest: Manifest) -> Result<()> {
        let (attempt, host, run_time) = (manifest.attempt, String::new(), Duration::ZERO);
        if self.lost.contains(&attempt) || !self.schedule.coordinator.adopt(attempt) {
            return Ok(());
        }
        self.schedule.apply(TaskUpdate::Succeeded { attempt, manifest, host, run_time })
    }

    /// Finds the tasks whose elements died between publishing a manifest and writing the journal.
    fn find_manifests(&mut self) -> Result<()> {
        for side in [Side::Map, Side::Reduce] {
            for ArrayTask(task, _) in self.undone(side) {
                let path = self.job.staging.manifest_path(Attempt { side, task, number: 0 });
                if let Some(manifest) = Manifest::load(&self.job.control.disk, &path)? {
                    self.finish_task(manifest)?;
                }
            }
        }
        Ok(())
    }

    /// Has the maps whose outputs were lost run again. Returns whether there were any.
    fn withdraw_lost_maps(&mut self) -> Result<bool> {
        let has_lost_any = !self.newly_lost.is_empty();
        for (map, cause) in mem::take(&mut self.newly_lost) {
            self.lost.push(map);
            self.schedule.apply(TaskUpdate::FetchFailed { map, is_lost: true, cause })?;
        }
        Ok(has_lost_any)
    }
}

fn cancelled(how: &str) -> Error {
    Error::failed(format!("the job was cancelled: {how}"))
}
