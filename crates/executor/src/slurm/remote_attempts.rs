//! Reports the attempts that run on workers to the submitter's observers, as if they ran here.

use overhand_job::{Attempt, Control};
use overhand_shuffle::Error;

use super::message::RemoteError;
use crate::relay::{Relay, TimedEvent};
use crate::runner::TaskUpdate;

pub struct RemoteAttempts<'a>(Relay<'a>);

impl<'a> RemoteAttempts<'a> {
    pub fn new(control: &'a Control) -> Self {
        Self(Relay::new(control))
    }

    pub fn report(&mut self, event: TimedEvent) {
        self.0.report(event);
    }

    /// Turns a worker's update into the schedule's, and reports the attempt's end if it has one.
    pub fn receive(&mut self, update: TaskUpdate<RemoteError>) -> TaskUpdate {
        let update = update.map_error(Error::from);
        let (attempt, outcome) = match &update {
            TaskUpdate::Succeeded { attempt, manifest, .. } => (*attempt, Ok(&manifest.counters)),
            TaskUpdate::Failed { attempt, error } => (*attempt, Err(error)),
            TaskUpdate::Copied(_) | TaskUpdate::FetchFailed { .. } => return update,
        };
        self.0.end(attempt, outcome);
        update
    }

    /// Ends an attempt whose worker will say no more about it.
    pub fn kill(&mut self, attempt: Attempt) -> TaskUpdate {
        self.receive(TaskUpdate::Failed { attempt, error: RemoteError::CANCELLED })
    }

    /// [Kills](Self::kill) every attempt that has started and has not ended.
    pub fn kill_all(&mut self) -> Vec<TaskUpdate> {
        self.0.running().into_iter().map(|attempt| self.kill(attempt)).collect()
    }
}
