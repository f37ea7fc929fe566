//! Reports the attempts that run on workers to the submitter's observers, as if they ran here.

use std::collections::BTreeMap;
use std::sync::Arc;

use overhand_job::{Attempt, Control, Event, Progress};
use overhand_shuffle::Error;

use super::message::{RemoteError, RemoteEvent};
use crate::runner::TaskUpdate;

pub struct RemoteAttempts<'a> {
    control: &'a Control,
    running: BTreeMap<Attempt, Arc<Progress>>,
}

impl<'a> RemoteAttempts<'a> {
    pub fn new(control: &'a Control) -> Self {
        Self { control, running: BTreeMap::new() }
    }

    pub fn report(&mut self, event: RemoteEvent) {
        let report = |event: Event| self.control.report(event);
        match event {
            RemoteEvent::Started(attempt) => {
                let progress = self.running.entry(attempt).or_default();
                report(Event::TaskStarted { attempt, progress });
            }
            RemoteEvent::Phase(attempt, phase) => report(Event::PhaseStarted { attempt, phase }),
            RemoteEvent::Progress(attempt, (done, total)) => {
                self.running.get(&attempt).inspect(|progress| progress.set(done, total));
            }
            RemoteEvent::Status(attempt, text) => report(Event::Status { attempt, text: &text }),
            RemoteEvent::Shuffle(attempt, step) => report(Event::Shuffle { attempt, step: &step }),
            RemoteEvent::Script(attempt, run) => report(Event::ScriptEnded { attempt, run: &run }),
            RemoteEvent::Warning { kind, text } => self.control.warn(&kind, &text),
        }
    }

    /// Turns a worker's update into the schedule's, and reports the attempt's end if it has one.
    pub fn receive(&mut self, update: TaskUpdate<RemoteError>) -> TaskUpdate {
        let update = update.map_error(Error::from);
        let (attempt, outcome) = match &update {
            TaskUpdate::Succeeded { attempt, manifest, .. } => (*attempt, Ok(&manifest.counters)),
            TaskUpdate::Failed { attempt, error } => (*attempt, Err(error)),
            TaskUpdate::Copied(_) | TaskUpdate::FetchFailed { .. } => return update,
        };
        if self.running.remove(&attempt).is_some() {
            self.control.report(Event::TaskEnded { attempt, outcome });
        }
        update
    }

    /// Ends an attempt whose worker will say no more about it.
    pub fn kill(&mut self, attempt: Attempt) -> TaskUpdate {
        self.receive(TaskUpdate::Failed { attempt, error: RemoteError::CANCELLED })
    }

    /// [Kills](Self::kill) every attempt that has started and has not ended.
    pub fn kill_all(&mut self) -> Vec<TaskUpdate> {
        let running: Vec<_> = self.running.keys().copied().collect();
        running.into_iter().map(|attempt| self.kill(attempt)).collect()
    }
}
