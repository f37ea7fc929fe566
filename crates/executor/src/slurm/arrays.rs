//! From a login node: submits the maps and the reducers as job arrays, watches them, and submits
//! again whatever a time limit, a lost node or a damaged output has left undone.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use overhand_job::{Attempt, Counter, Counters, Manifest, Reused, Side, Stored, keys};
use overhand_shuffle::{Cancel, Error, Result};

use super::message::{Message, RemoteError, Seen};
use super::relay::Mirror;
use super::round::{Ending, Round};
use super::{Submission, VISIBLE_WITHIN, pause, wait_for};
use crate::finished::Finished;
use crate::runner::TaskUpdate;
use crate::schedule::{Done, count};

/// Slurm is asked after a quarter of the time so far, within these bounds.
const ASK_SLURM_EVERY: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(30)];

/// A controller that is restarting may be silent for a while, and the elements run on.
const MAX_SLURM_SILENCE: Duration = Duration::from_secs(1800);

/// How long elements get to clean up before their folder is removed.
const LAST_WORDS_WITHIN: Duration = Duration::from_secs(3);

pub fn run(job: Submission, reused: Reused) -> Result<Done> {
    let mut books = Books {
        job,
        mirror: Mirror::new(job.control),
        done: BTreeMap::new(),
        counters: Counters::new(&job.plan.settings),
        lost: Vec::new(),
        newly_lost: BTreeMap::new(),
    };
    for manifest in reused {
        let manifest = manifest?;
        let attempt = manifest.attempt;
        count(&mut books.counters, attempt, Counter::ReusedMaps, Counter::ReusedReduces);
        books.done.insert((attempt.side, attempt.task), manifest);
    }
    let mut has_been_idle = false;
    while !books.is_done() {
        let missing = books.missing();
        let mut round = Round::submit(job, &missing, &books.lost)?;
        let watched = books.watch(&mut round);
        books.close(round, matches!(watched, Ok(None)));
        let Some(ending) = watched? else { break };

        let has_moved = books.missing().len() < missing.len();
        if books.forget_lost_maps()? {
            continue;
        }
        let was = |state: &str| ending.states.contains(state);
        // Slurm itself cancels reducers whose maps have failed.
        let maps_are_done = books.missing().iter().all(|task| task.0 == Side::Reduce);
        if was("CANCELLED") && (ending.side == Side::Map || maps_are_done) {
            return Err(Error::invalid(format!("the job was cancelled: {}", ending.account)));
        }
        // A round that finished nothing gets one more try, unless it met a limit.
        let advice = match () {
            _ if has_moved => None,
            _ if was("TIMEOUT") || was("DEADLINE") => Some("give it more --time, in"),
            _ if was("OUT_OF_MEMORY") => Some("give it more --mem, in"),
            _ if has_been_idle => return Err(Error::invalid(ending.account)),
            _ => None,
        };
        if let Some(advice) = advice {
            let (account, key) = (ending.account, keys::SLURM_OPTIONS);
            return Err(Error::invalid(format!("{account}\nNo task finished: {advice} {key}")));
        }
        has_been_idle = !has_moved;
        let text = format!("submitting the unfinished tasks again: {}", ending.account);
        job.control.warn(&text, &text);
    }
    let mut finished = Finished::new(job.plan);
    books.done.values().try_for_each(|manifest| finished.insert(manifest))?;
    finished.into_done(&books.counters)
}

struct Books<'a> {
    job: Submission<'a>,
    mirror: Mirror<'a>,
    done: BTreeMap<(Side, u32), Manifest>,
    counters: Counters,
    /// The maps whose outputs were lost in earlier rounds...
    lost: Vec<Attempt>,
    /// ...and in this one, with the cause.
    newly_lost: BTreeMap<Attempt, String>,
}

impl Books<'_> {
    /// The tasks that have no manifest.
    fn missing(&self) -> Vec<(Side, u32)> {
        let undone = |side, count| {
            (0..count).map(move |task| (side, task)).filter(|task| !self.done.contains_key(task))
        };
        undone(Side::Map, self.job.plan.maps())
            .chain(undone(Side::Reduce, self.job.plan.reduces()))
            .collect()
    }

    /// Once the reducers are done, nobody needs the maps.
    fn is_done(&self) -> bool {
        let (side, tasks) = match self.job.plan.reduces() {
            0 => (Side::Map, self.job.plan.maps()),
            reduces => (Side::Reduce, reduces),
        };
        (0..tasks).all(|task| self.done.contains_key(&(side, task)))
    }

    /// Returns `None` once every task is done.
    fn watch(&mut self, round: &mut Round) -> Result<Option<Ending>> {
        let (started, cancel) = (Instant::now(), &self.job.control.cancel);
        let (mut asked, mut answered) = (started, started);
        let ending = loop {
            pause((started.elapsed() / 20).min(Duration::from_secs(5)), cancel)?;
            self.read_journals(round)?;
            if self.is_done() {
                return Ok(None);
            }
            let [least, most] = ASK_SLURM_EVERY;
            if asked.elapsed() >= (started.elapsed() / 4).clamp(least, most) {
                match round.ending(self.job.control) {
                    Ok(Some(ending)) => break ending,
                    Ok(None) => answered = Instant::now(),
                    Err(error) if answered.elapsed() > MAX_SLURM_SILENCE => return Err(error),
                    Err(error) => self.job.control.warn("squeue", &error.to_string()),
                }
                asked = Instant::now();
            }
        };

        // Elements that succeeded have left their manifests, however late those show.
        let patience = if ending.states.is_empty() { VISIBLE_WITHIN } else { Duration::ZERO };
        let all_done = wait_for(Instant::now() + patience, cancel, || {
            self.read_journals(round)?;
            self.find_manifests()?;
            Ok(self.is_done().then_some(()))
        })?;
        Ok(all_done.is_none().then_some(ending))
    }

    fn close(&mut self, mut round: Round, has_succeeded: bool) {
        if !has_succeeded {
            round.cancel();
        }
        // The job's result is settled, so nothing that is read now can change it.
        _ = wait_for(Instant::now() + LAST_WORDS_WITHIN, &Cancel::default(), || {
            _ = self.read_journals(&mut round);
            Ok(round.journals.are_finished().then_some(()))
        });
        for attempt in self.mirror.running() {
            self.hear(TaskUpdate::Failed { attempt, error: RemoteError::Cancelled });
        }
        // Elements that are about to exit should not go into Slurm's accounts as cancelled.
        _ = pause(Duration::from_millis(200), &self.job.control.cancel);
    }

    fn read_journals(&mut self, round: &mut Round) -> Result<()> {
        let mut outcome = Ok(());
        for message in round.journals.read()? {
            match message {
                Message::Seen(seen) => {
                    if let Seen::Started(attempt) = seen {
                        count(
                            &mut self.counters,
                            attempt,
                            Counter::LaunchedMaps,
                            Counter::LaunchedReduces,
                        );
                    }
                    self.mirror.show(seen);
                }
                Message::News(news) => self.hear(news),
                Message::GaveUp(error) => outcome = outcome.and(Err(error.into())),
                Message::Finished(counters) => self.counters.merge(&counters)?,
                Message::Ready { .. } | Message::Heartbeat => {}
            }
        }
        outcome
    }

    fn hear(&mut self, news: TaskUpdate<RemoteError>) {
        let counters = &mut self.counters;
        match self.mirror.pass_on(news) {
            TaskUpdate::Succeeded { attempt, manifest, .. } => {
                self.done.insert((attempt.side, attempt.task), manifest);
            }
            TaskUpdate::Failed { attempt, error } if error.is_cancelled() => {
                count(counters, attempt, Counter::KilledMaps, Counter::KilledReduces);
            }
            TaskUpdate::Failed { attempt, .. } => {
                count(counters, attempt, Counter::FailedMaps, Counter::FailedReduces);
            }
            TaskUpdate::FetchFailed { map, cause, .. } => _ = self.newly_lost.insert(map, cause),
            TaskUpdate::Copied(_) => {}
        }
    }

    /// A journal only spares us from looking: an element may die before it has written there.
    fn find_manifests(&mut self) -> Result<()> {
        for (side, task) in self.missing() {
            let path = self.job.staging.manifest_path(Attempt { side, task, number: 0 });
            let manifest = Manifest::load(&self.job.control.disk, &path)?;
            self.done.extend(manifest.map(|manifest| ((side, task), manifest)));
        }
        Ok(())
    }

    /// Makes the maps whose outputs were lost undone again. Returns whether there were any.
    fn forget_lost_maps(&mut self) -> Result<bool> {
        let before = self.lost.len();
        let max_attempts = self.job.plan.settings.or_default(&keys::MAP_MAX_ATTEMPTS);
        for (map, cause) in std::mem::take(&mut self.newly_lost) {
            self.job.staging.withdraw(map);
            self.done.remove(&(Side::Map, map.task));
            self.counters.add(Counter::FailedMaps, 1);
            self.lost.push(map);
            if self.lost.iter().filter(|lost| lost.task == map.task).count()
                >= max_attempts as usize
            {
                return Err(crate::schedule::unfetchable(map, &cause));
            }
        }
        Ok(self.lost.len() > before)
    }
}
