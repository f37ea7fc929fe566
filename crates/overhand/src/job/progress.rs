//! Telling the caller how far a job has come.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use overhand_job::{Event, Observer, Side};

/// How many of a [`Job`](super::Job)'s tasks are done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobProgress {
    /// The map tasks in all.
    pub maps: u32,
    /// The map tasks that are done.
    pub maps_done: u32,
    /// The reduce tasks in all.
    pub reducers: u32,
    /// The reduce tasks that are done.
    pub reducers_done: u32,
}

pub(super) struct Watcher<F>(Mutex<State<F>>);

struct State<F> {
    progress: JobProgress,
    /// A map whose output is lost runs again, and must not count twice.
    maps_done: BTreeSet<u32>,
    reducers_done: BTreeSet<u32>,
    callback: F,
}

impl<F> Watcher<F> {
    pub fn new(callback: F) -> Self {
        let (progress, maps_done, reducers_done) = Default::default();
        Self(Mutex::new(State { progress, maps_done, reducers_done, callback }))
    }
}

impl<F: FnMut(&JobProgress) + Send> Observer for Watcher<F> {
    fn observe(&self, event: Event) {
        let state = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let progress = &mut state.progress;
        match event {
            Event::JobStarted(plan) => {
                (progress.maps, progress.reducers) = (plan.maps(), plan.reduces());
            }
            Event::TaskEnded { attempt, outcome: Ok(_) } if attempt.side == Side::Map => {
                progress.maps_done += u32::from(state.maps_done.insert(attempt.task));
            }
            Event::TaskEnded { attempt, outcome: Ok(_) } => {
                progress.reducers_done += u32::from(state.reducers_done.insert(attempt.task));
            }
            _ => return,
        }
        (state.callback)(progress);
    }
}
