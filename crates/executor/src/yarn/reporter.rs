//! Tells the shim how an attempt is going, and how it ended.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use overhand_job::{Control, Counters, Event, Manifest, Observer, Phase, Progress};
use overhand_shuffle::{Cancel, Error, Result};

use super::counters;
use super::wire::{self, Request, Wire};

const INTERVAL: Duration = Duration::from_millis(250);

pub struct Reporter {
    wire: Arc<Wire>,
    /// For a map: the bytes of all its splits.
    input_bytes: u64,
    /// For a reducer: how many maps the job has, and how many of their outputs it has copied.
    maps: u32,
    copied: AtomicU32,
    state: Mutex<State>,
}

struct State {
    phase: Phase,
    tasks: Vec<Arc<Progress>>,
    /// A script's status, until it has been sent.
    status: String,
}

impl Reporter {
    pub fn new(wire: Arc<Wire>, input_bytes: u64, maps: u32) -> Self {
        let state = State { phase: Phase::Map, tasks: Vec::new(), status: String::new() };
        Self { wire, input_bytes, maps, copied: AtomicU32::new(0), state: Mutex::new(state) }
    }

    pub fn copied(&self) -> &AtomicU32 {
        &self.copied
    }

    /// Reports progress while `work` runs. If the shim has gone, so has the container's JVM, and
    /// the work is cancelled. A silent script is timed by the engine, as in a local run.
    pub fn report_during<T>(&self, cancel: &Cancel, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if self.report(&Counters::default()).is_err() {
                        return cancel.cancel();
                    }
                }
            });
            work()
        })
    }

    /// Sends the attempt's warnings, and then its counters or its error.
    pub fn end(&self, outcome: Result<Vec<Manifest>>, control: &Control) -> Result<()> {
        let counters = outcome.and_then(|manifests| {
            let mut counters = manifests[0].counters.clone();
            manifests[1..].iter().try_for_each(|other| counters.merge(&other.counters))?;
            Ok(counters)
        });
        let send = || {
            for warning in control.warnings() {
                self.wire.notify(Request::Warn, warning)?;
            }
            match &counters {
                Ok(counters) => {
                    self.report(counters).and_then(|()| self.wire.notify(Request::Done, ()))
                }
                Err(error) => self.wire.notify(Request::Failed, error.to_string()),
            }
        };
        let sent = send().map_err(|cause| Error::io("talk to", Path::new("the shim"), cause));
        counters.and(sent)
    }

    /// Sends the share of the current phase that is done, the status, and `counters`.
    fn report(&self, counters: &Counters) -> io::Result<()> {
        let mut state = self.state.lock().unwrap();
        let sums =
            |(done, total), task: &Arc<Progress>| (done + task.bytes().0, total + task.bytes().1);
        let (done, total) = state.tasks.iter().fold((0, 0), sums);
        let (done, total) = match state.phase {
            Phase::Map | Phase::Sort => (done, self.input_bytes),
            Phase::Copy | Phase::Merge => (self.copied.load(Relaxed).into(), self.maps.into()),
            Phase::Reduce => (done, total),
        };
        let share = wire::Progress(done as f32 / total.max(1) as f32);
        let status = std::mem::take(&mut state.status);
        drop(state);
        self.wire.notify(Request::Progress, (share, status, counters::for_hadoop(counters)))
    }
}

impl Observer for Reporter {
    fn observe(&self, event: Event) {
        let state = || self.state.lock().unwrap();
        match event {
            Event::TaskStarted { progress, .. } => state().tasks.push(progress.clone()),
            Event::Status { text, .. } => text.clone_into(&mut state().status),
            Event::PhaseStarted { phase, .. } => {
                state().phase = phase;
                if phase == Phase::Reduce {
                    // If the shim has gone, the next report of progress finds out.
                    let _ = self.wire.notify(Request::Merged, ());
                }
            }
            _ => {}
        }
    }
}
