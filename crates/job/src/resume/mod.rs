//! Taking over the tasks that earlier runs finished.
//!
//! Their files are linked into this run's staging, as if the tasks had just run. Nothing is taken
//! away from a run that is still going, nor from one that has ended until all that can be used is
//! linked, so this one may be killed half-way.

mod facts;
mod fingerprint;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use facts::{Code, Facts, ThisProgram};
pub use fingerprint::Fingerprint;
use overhand_shuffle::{Error, Result};

use crate::{Attempt, Control, Event, Job, Manifest, Plan, Side, Staging, Stored, task_name, tree};

const FINGERPRINT_FILE: &str = "fingerprint";

/// Whether the run in this staging folder keeps its finished tasks.
pub(crate) fn was_resumable(folder: &Path) -> bool {
    folder.join(FINGERPRINT_FILE).exists()
}

impl Staging {
    /// Call it once the job has started, before any task does. Returns the tasks that need not,
    /// maps first: none unless the job is resumable. Their manifests and files are then in this
    /// staging.
    pub fn resume(&self, job: &Job, plan: &Plan, control: &Control) -> Result<Vec<Manifest>> {
        let earlier: Vec<_> = self.others().filter(|run| was_resumable(run.folder())).collect();
        if !self.is_resumable() {
            if !earlier.is_empty() {
                let text = "an earlier run's finished tasks are not reused without \
                            -D overhand.resume=true; they go when this run succeeds";
                control.warn("resume", text);
            }
            return Ok(Vec::new());
        }
        let fingerprint = Fingerprint::new(job, plan);
        fingerprint.publish(self.disk(), &self.folder().join(FINGERPRINT_FILE))?;
        let mut heir = Heir { staging: self, plan, control, tasks: BTreeMap::new() };
        for run in &earlier {
            // The change may be a mistake, which the next run takes back.
            if heir.inherit(run, &fingerprint)? == Leftover::Nothing {
                run.clear();
            }
        }
        let _ = self.fingerprint.set(fingerprint);

        let summary = heir.summary();
        let done: Vec<_> = heir.tasks.into_values().flatten().collect();
        control.report(Event::Notice(&summary));
        for Manifest { attempt, counters, .. } in &done {
            control.report(Event::TaskStarted { attempt: *attempt, progress: &Arc::default() });
            control.report(Event::TaskEnded { attempt: *attempt, outcome: Ok(counters) });
        }
        Ok(done)
    }

    /// Scripts run from where they lie. If one has been edited under this run, its tasks may not
    /// be what the fingerprint says, even once the edit is undone. Only the process that made the
    /// fingerprint can tell.
    pub(crate) fn note_edits(&self, side: Side) -> Result<()> {
        let touched = self.fingerprint.get().and_then(|it| it.touched_file(side));
        match touched.filter(|_| !self.edit_note(side).exists()) {
            Some(name) => self.disk().write(&self.edit_note(side), name.as_bytes()),
            None => Ok(()),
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
        note.exists().then(|| fs::read_to_string(note).unwrap_or_default())
    }
}

/// What an earlier run has that this one does not.
#[derive(PartialEq)]
enum Leftover {
    Nothing,
    WorkThatDiffers,
}

struct Heir<'a> {
    staging: &'a Staging,
    plan: &'a Plan,
    control: &'a Control,
    /// For each task that an earlier run finished: its manifest, or why it cannot be reused.
    tasks: BTreeMap<(Side, u32), Result<Manifest, String>>,
}

impl Heir<'_> {
    fn inherit(&mut self, run: &Staging, now: &Fingerprint) -> Result<Leftover> {
        let mut leftover = Leftover::Nothing;
        let then = Fingerprint::load(run.disk(), &run.folder().join(FINGERPRINT_FILE));
        let changes = then.as_ref().map(|then| then.as_ref().map(|it| now.changes(it, self.plan)));
        // Reducers come first: once they are all done, nobody needs the maps' files.
        let reducers = (0..self.plan.reduces()).map(|task| Attempt::reduce(task, 0));
        for task in reducers.chain((0..self.plan.maps()).map(|task| Attempt::map(task, 0))) {
            self.control.cancel.check()?;
            let key = (task.side, task.task);
            if matches!(self.tasks.get(&key), Some(Ok(_))) || !run.manifest_path(task).exists() {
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
            if outcome.is_ok() || !self.tasks.contains_key(&key) {
                self.tasks.insert(key, outcome);
            }
        }
        // A check that was cut short by a signal has found no damage.
        self.control.cancel.check().map(|()| leftover)
    }

    fn take(&self, run: &Staging, task: Attempt) -> Result<Manifest> {
        let (staging, cancel) = (self.staging, &self.control.cancel);
        let damaged = || Error::failed(format!("what {} left is damaged", task_name(task)));
        let manifest = Manifest::load(run.disk(), &run.manifest_path(task))?
            .filter(|it| (it.attempt.side, it.attempt.task) == (task.side, task.task))
            .ok_or_else(damaged)?;
        let (attempt, sums) = (manifest.attempt, manifest.checksums.ok_or_else(damaged)?);
        let reducers = self.plan.reduces();
        let is_fetched =
            !(0..reducers).all(|task| matches!(self.tasks.get(&(Side::Reduce, task)), Some(Ok(_))));
        let link = || {
            let (from, to) = (run.attempt_folder(attempt), staging.attempt_folder(attempt));
            tree::link(staging.disk(), &from, &to)?;
            let mut is_whole =
                Some(tree::checksum(staging.disk(), &to, true, cancel)?) == sums.output;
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
        Ok(manifest)
    }

    fn summary(&self) -> String {
        if self.tasks.is_empty() {
            return "nothing to reuse: no earlier run has left a finished task".to_owned();
        }
        let reused = |side| self.tasks.iter().filter(|it| it.0.0 == side && it.1.is_ok()).count();
        let mut summary = format!(
            "reused {} of {} maps and {} of {} reducers",
            reused(Side::Map),
            self.plan.maps(),
            reused(Side::Reduce),
            self.plan.reduces()
        );
        let mut refusals = self.tasks.values().filter_map(|outcome| outcome.as_ref().err());
        if let Some(first) = refusals.next() {
            summary += &match refusals.count() {
                0 => format!("; 1 finished task must run again, as {first}"),
                more => format!("; {} finished tasks must run again, as {first}", more + 1),
            };
        }
        summary
    }
}
