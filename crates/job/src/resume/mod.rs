//! Taking over the tasks that earlier runs finished.
//!
//! Trecovery files are linked into this run's staging, as if the tasks had just run. Nothing is taken
//! away from a run that is still going, nor from one that has ended until all that can be used is
//! linked, so this one may be killed half-way.

mod facts;
mod fingerprint;
mod split_digest;

use std::path::PathBuf;
use std::sync::Arc;

pub use facts::{Code, Facts, ThisProgram};
pub use fingerprint::{Fingerprint, fingerprint};
use overhand_storage::{Error, Result, tree};

use crate::{Attempt, Control, Event, Job, Manifest, Plan, Side, Staging, Stored, task_name};

const FINGERPRINT_FILE: &str = "fingerprint";

impl Staging {
    /// Whether the run in this staging keeps its finished tasks.
    pub(crate) fn was_resumable(&self) -> Result<bool> {
        self.disk().exists(&self.folder().join(FINGERPRINT_FILE))
    }

    /// Call it once the job has started, before any task does. Returns the tasks that need not,
    /// maps first: none unless the job is resumable. Trecovery manifests and files are then in this
    /// staging.
    pub fn resume(&self, job: &Job, plan: &Plan, control: &Control) -> Result<Reused> {
        let earlier: Vec<_> =
            self.others().filter(|run| run.was_resumable().unwrap_or(false)).collect();
        if !self.is_resumable() {
            if !earlier.is_empty() {
                let text = "an earlier run's finished tasks are not reused without \
                            -D overhand.resume=true; they go when this run succeeds";
                control.warn("resume", text);
            }
            return Ok(Reused::new(self, Vec::new()));
        }
        let fingerprint = Fingerprint::new(job, plan, self.disk());
        fingerprint.publish(self.disk(), &self.folder().join(FINGERPRINT_FILE))?;
        let states = [plan.maps(), plan.reduces()].map(|tasks| vec![State::Unseen; tasks as usize]);
        let mut recovery =
            Recovery { staging: self, plan, control, states, reused: [0; 2], first_refusal: None };
        for run in &earlier {
            // Work that differs is kept, since the user may undo the change and run again.
            if recovery.recover(run, &fingerprint)? == Leftover::Nothing {
                run.clear();
            }
        }
        let _ = self.fingerprint.set(fingerprint);

        let summary = recovery.summary();
        let reused = Reused::new(self, recovery.reused_tasks());
        control.report(Event::Notice(&summary));
        for manifest in reused.clone() {
            let Manifest { attempt, counters, .. } = &manifest?;
            control.report(Event::TaskStarted { attempt: *attempt, progress: &Arc::default() });
            control.report(Event::TaskEnded { attempt: *attempt, outcome: Ok(counters) });
        }
        Ok(reused)
    }

    /// Scripts run from where they lie. If one has been edited under this run, its tasks may not
    /// be what the fingerprint says, even once the edit is undone. Only the process that made the
    /// fingerprint can tell.
    pub(crate) fn note_edits(&self, side: Side) -> Result<()> {
        let touched = self.fingerprint.get().and_then(|it| it.touched_file(side));
        match touched {
            Some(name) if !self.disk().exists(&self.edit_note(side))? => {
                self.disk().write(&self.edit_note(side), name.as_bytes())
            }
            _ => Ok(()),
        }
    }

    fn edit_note(&self, side: Side) -> PathBuf {
        self.folder().join(if side == Side::Map {
            "edited-under-maps"
        } else {
            "edited-under-reducers"
        })
    }

    /// The name of the file that [`Self::note_edits`] found.
    fn edited_file(&self, side: Side) -> Option<String> {
        let note = self.edit_note(side);
        let name = || String::from_utf8_lossy(&self.disk().read(&note).unwrap_or_default()).into();
        self.disk().exists(&note).unwrap_or(true).then(name)
    }
}

/// What an earlier run has that this one does not.
#[derive(PartialEq)]
enum Leftover {
    Nothing,
    WorkThatDiffers,
}

/// Decides, task by task, what this run takes over.
struct Recovery<'a> {
    staging: &'a Staging,
    plan: &'a Plan,
    control: &'a Control,
    /// By side and task.
    states: [Vec<State>; 2],
    /// How many maps and how many reducers are reused.
    reused: [u32; 2],
    /// The lowest task that could not be reused, and why.
    first_refusal: Option<(Attempt, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    /// An earlier run finished the task, but its work cannot be used.
    Refused,
    Reused,
}

/// The manifests of the tasks that a run has taken over. Each is read from disk when its turn comes.
#[derive(Clone)]
pub struct Reused {
    staging: Staging,
    tasks: std::vec::IntoIter<Attempt>,
}

impl Reused {
    fn new(staging: &Staging, tasks: Vec<Attempt>) -> Self {
        Self { staging: staging.clone(), tasks: tasks.into_iter() }
    }
}

impl Iterator for Reused {
    type Item = Result<Manifest>;

    fn next(&mut self) -> Option<Self::Item> {
        let path = self.staging.manifest_path(self.tasks.next()?);
        let gone = || Error::io("read", &path, std::io::ErrorKind::NotFound.into());
        Some(Manifest::load(self.staging.disk(), &path).and_then(|found| found.ok_or_else(gone)))
    }
}

impl Recovery<'_> {
    fn recover(&mut self, run: &Staging, now: &Fingerprint) -> Result<Leftover> {
        let mut leftover = Leftover::Nothing;
        let then = Fingerprint::load(run.disk(), &run.folder().join(FINGERPRINT_FILE));
        let changes = then.as_ref().map(|then| then.as_ref().map(|it| now.changes(it, self.plan)));
        // Reducers come first: once they are all done, nobody needs the maps' files.
        let reducers = (0..self.plan.reduces()).map(|task| Attempt::reduce(task, 0));
        for task in reducers.chain((0..self.plan.maps()).map(|task| Attempt::map(task, 0))) {
            self.control.cancel.check()?;
            let (side, number) = (task.side as usize, task.task as usize);
            if self.states[side][number] == State::Reused
                || !run.disk().exists(&run.manifest_path(task))?
            {
                continue;
            }
            let outcome = match &changes {
                Err(error) => Err(error.to_string()),
                Ok(None) => continue,
                Ok(Some(changes)) => {
                    match (changes(task.side, task.task), run.edited_file(task.side)) {
                        (Some(change), _) => {
                            leftover = Leftover::WorkThatDiffers;
                            Err(format!("{change} has changed"))
                        }
                        (None, Some(file)) => Err(format!("{file} was edited while the job ran")),
                        (None, None) => self.take(run, task).map_err(|error| error.to_string()),
                    }
                }
            };
            self.reused[side] += u32::from(outcome.is_ok());
            self.states[side][number] =
                if outcome.is_ok() { State::Reused } else { State::Refused };
            if let Err(cause) = outcome
                && self
                    .first_refusal
                    .as_ref()
                    .is_none_or(|(first, _)| task < *first || self.state(*first) == State::Reused)
            {
                self.first_refusal = Some((task, cause));
            }
        }
        // A check that was cut short by a signal has found no damage.
        self.control.cancel.check().map(|()| leftover)
    }

    fn take(&self, run: &Staging, task: Attempt) -> Result<()> {
        let (staging, cancel) = (self.staging, &self.control.cancel);
        let damaged = || Error::failed(format!("what {} left is damaged", task_name(task)));
        let manifest = Manifest::load(run.disk(), &run.manifest_path(task))?
            .filter(|it| (it.attempt.side, it.attempt.task) == (task.side, task.task))
            .ok_or_else(damaged)?;
        let (attempt, sums) = (manifest.attempt, manifest.checksums.ok_or_else(damaged)?);
        let is_fetched = self.reused[Side::Reduce as usize] < self.plan.reduces();
        let link = || {
            let (from, to) = (run.attempt_folder(attempt), staging.attempt_folder(attempt));
            tree::link(staging.disk(), &from, &to)?;
            let mut is_whole = Some(tree::checksum(staging.disk(), &to, true, cancel)?)
                == sums.output
                && staging.committer()?.is_intact(&to)?;
            if attempt.side == Side::Map {
                let (from, to) = (run.map_folder(attempt), staging.map_folder(attempt));
                tree::link(staging.disk(), &from, &to)?;
                let sum = tree::checksum(staging.disk(), &to, sums.covers_segments, cancel)?;
                is_whole &= sum == sums.map_files || !is_fetched;
            }
            if !is_whole {
                return Err(damaged());
            }
            manifest.publish(staging.disk(), &staging.manifest_path(attempt))
        };
        link().inspect_err(|_| {
            staging.withdraw(attempt);
            let _ = staging.disk().remove_dir_all(&staging.attempt_folder(attempt));
        })?;
        Ok(())
    }

    fn state(&self, task: Attempt) -> State {
        self.states[task.side as usize][task.task as usize]
    }

    fn reused_tasks(&self) -> Vec<Attempt> {
        let maps = (0..self.plan.maps()).map(|task| Attempt::map(task, 0));
        let reducers = (0..self.plan.reduces()).map(|task| Attempt::reduce(task, 0));
        maps.chain(reducers).filter(|&task| self.state(task) == State::Reused).collect()
    }

    fn summary(&self) -> String {
        let refused = self.states.iter().flatten().filter(|&&it| it == State::Refused).count();
        let [maps, reducers] = self.reused;
        if refused == 0 && maps + reducers == 0 {
            return "nothing to reuse: no earlier run has left a finished task".to_owned();
        }
        let (all_maps, all_reducers) = (self.plan.maps(), self.plan.reduces());
        let reused =
            format!("reused {maps} of {all_maps} maps and {reducers} of {all_reducers} reducers");
        match (refused, &self.first_refusal) {
            (0, _) | (_, None) => reused,
            (1, Some((_, cause))) => {
                format!("{reused}; 1 finished task must run again, as {cause}")
            }
            (_, Some((_, cause))) => {
                format!("{reused}; {refused} finished tasks must run again, as {cause}")
            }
        }
    }
}
