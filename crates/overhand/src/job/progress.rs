//! Telling the caller how far a job has come.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use overhand_job::{Event, Observer, Side};

/// How many tasks of the running step are done. It displays as one line.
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

impl fmt::Display for JobProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} maps", self.maps_done, self.maps)?;
        if self.reducers > 0 {
            write!(f, ", {} of {} reducers", self.reducers_done, self.reducers)?;
        }
        Ok(())
    }
}

/// A callback that shows progress on one line of a terminal, and clears the line when dropped.
pub(super) fn status_line() -> impl FnMut(u32, &JobProgress) + Send {
    struct Line;

    impl Line {
        fn replace(&self, text: impl fmt::Display) {
            if io::stderr().is_terminal() {
                let _ = io::stderr().write_all(format!("\r\x1b[K{text}").as_bytes());
            }
        }
    }

    impl Drop for Line {
        fn drop(&mut self) {
            self.replace("");
        }
    }

    let line = Line;
    move |step, progress| line.replace(format_args!("step {step}: {progress}"))
}

/// Its callback also gets the number of the running step, from 1.
pub(super) struct Watcher<F>(Mutex<State<F>>);

struct State<F> {
    step: u32,
    progress: JobProgress,
    /// A map whose output is lost runs again, and must not count twice.
    maps_done: BTreeSet<u32>,
    reducers_done: BTreeSet<u32>,
    callback: F,
}

impl<F> Watcher<F> {
    pub fn new(callback: F) -> Self {
        let (progress, maps_done, reducers_done) = Default::default();
        Self(Mutex::new(State { step: 0, progress, maps_done, reducers_done, callback }))
    }
}

impl<F: FnMut(u32, &JobProgress) + Send> Observer for Watcher<F> {
    fn observe(&self, event: Event) {
        let state = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let progress = &mut state.progress;
        match event {
            Event::JobStarted(plan) | Event::JobHandedOver(plan) => {
                let (maps, reducers) = (plan.maps(), plan.reduces());
                *progress = JobProgress { maps, reducers, ..JobProgress::default() };
                state.step += 1;
                (state.maps_done, state.reducers_done) = Default::default();
            }
            Event::JobSubmitted { maps, .. } => progress.maps = maps.len() as u32,
            Event::TaskEnded { attempt, outcome: Ok(_) } if attempt.side == Side::Map => {
                progress.maps_done += u32::from(state.maps_done.insert(attempt.task));
            }
            Event::TaskEnded { attempt, outcome: Ok(_) } => {
                progress.reducers_done += u32::from(state.reducers_done.insert(attempt.task));
            }
            _ => return,
        }
        (state.callback)(state.step, progress);
    }
}
