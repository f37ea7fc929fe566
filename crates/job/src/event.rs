//! What a job tells whoever watches it, and how that watcher can steer it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use overhand_shuffle::{Cancel, Disk, Error};

use crate::{Attempt, Counters, Job, Plan, Progress};

/// Something that has just happened in a job. No event is sent for a single record.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// The first event of a job, before its input is listed. `disk` reaches the job's output.
    JobBuilt {
        job: &'a Job,
        disk: &'a Disk,
    },
    /// The plan's tasks are about to run, and each attempt will be reported.
    JobStarted(&'a Arc<Plan>),
    /// Sent in place of `JobStarted` when a cluster runs the plan, and shows its progress itself.
    /// An attempt is then reported only once it has ended.
    JobHandedOver(&'a Arc<Plan>),
    /// That cluster has taken the job under its own `id`. Each of its `maps` reads a range of splits.
    JobSubmitted {
        id: &'a str,
        maps: &'a [Range<u32>],
    },
    /// `progress` can be read from any thread for as long as the attempt runs.
    TaskStarted {
        attempt: Attempt,
        progress: &'a Arc<Progress>,
    },
    PhaseStarted {
        attempt: Attempt,
        phase: Phase,
    },
    /// A spill or a merge has ended. A merge of neighbouring maps follows the end of the last.
    Shuffle {
        attempt: Attempt,
        step: &'a overhand_shuffle::Event,
    },
    Status {
        attempt: Attempt,
        text: &'a str,
    },
    /// A child process of the attempt has ended, well or not.
    ScriptEnded {
        attempt: Attempt,
        run: &'a ScriptRun,
    },
    TaskEnded {
        attempt: Attempt,
        outcome: Result<&'a Counters, &'a Error>,
    },
    /// A warning for the user. Each kind of warning is sent once a job.
    Warning(&'a str),
    /// A line of news from the cluster that runs the job.
    Notice(&'a str),
    /// Every task has succeeded. What is put in `folder` now is published with the output.
    Publishing {
        folder: &'a Path,
        counters: &'a Counters,
    },
    /// What is put in `folder` now is kept for the user, in the hidden folder beside the output.
    Failing {
        folder: &'a Path,
        error: &'a Error,
    },
}

/// In the order that a task passes them. A task that starts over goes back to its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, serde::Serialize, serde::Deserialize)]
pub enum Phase {
    Map,
    /// A map's last spill, and the merge of its spills.
    Sort,
    Copy,
    /// The merges between a reducer's last fetch and its first key.
    Merge,
    Reduce,
}

/// How much one child process held up its task.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct ScriptRun {
    /// "mapper", "combiner" or "reducer".
    pub role: String,
    /// The program's name, without its arguments, which may be secret.
    pub program: String,
    /// How long the task had nothing to do but wait for it.
    pub waited: Duration,
    /// The time waited, less the time in which the script itself was waiting for a processor.
    pub needed: Duration,
    /// The bytes that the script read and printed.
    pub bytes: u64,
    /// The part of `waited` before the script first read. It is measured for a sample of runs.
    pub start_up: Option<Duration>,
    /// Whether the script may be Python, and ran with `PYTHONUNBUFFERED` set.
    pub is_unbuffered: bool,
}

/// Hears events on the threads where they happen, so it should be quick.
pub trait Observer: Send + Sync {
    fn observe(&self, event: Event);

    /// Hears late of an event on another machine.
    fn observe_at(&self, event: Event, _happened: Instant) {
        self.observe(event);
    }
}

impl<F: Fn(Event) + Send + Sync> Observer for F {
    fn observe(&self, event: Event) {
        self(event);
    }
}

/// The surroundings of one run of a job. By default it is silent, and uses the real file system.
#[derive(Clone, Default)]
pub struct Control {
    pub cancel: Cancel,
    pub disk: Disk,
    pub observers: Vec<Arc<dyn Observer>>,
    warned: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Control {
    pub fn observed_by(mut self, observer: impl Observer + 'static) -> Self {
        self.observers.push(Arc::new(observer));
        self
    }

    pub fn report(&self, event: Event) {
        self.observers.iter().for_each(|observer| observer.observe(event));
    }

    pub fn report_at(&self, event: Event, happened: Instant) {
        self.observers.iter().for_each(|observer| observer.observe_at(event, happened));
    }

    /// Reports a warning, unless there has been one of this kind.
    pub fn warn(&self, kind: &str, text: &str) {
        let mut warned = self.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if !warned.contains_key(kind) {
            warned.insert(kind.to_owned(), text.to_owned());
            self.report(Event::Warning(text));
        }
    }

    /// The kind and text of each warning so far, for a worker to send home.
    pub fn warnings(&self) -> BTreeMap<String, String> {
        self.warned.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
