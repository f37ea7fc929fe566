//! Turns a job's events into its record, in memory that hardly grows with the job.

mod attempt_notes;
mod coverage;
mod hot_keys;
mod journal;
mod key_text;
mod map_passes;
mod partitions;
mod privacy;
mod scripts;
mod secrets;
mod selection;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use overhand_formats::Writable;
use overhand_job::input::SplitRule;
use overhand_job::{Control, Counters, Event, Job, KeyText, Observer, keys};
use overhand_shuffle::{Error, KeptKey, Result};

use crate::record::{Face, Record};
use crate::steps::StepLog;
use journal::Journal;
use privacy::Censor;

const MOST_WARNINGS: usize = 20;

/// An [`Observer`] that leaves the record with the job's output, or beside it after a failure.
pub struct Recorder {
    began: Instant,
    journal: Mutex<Journal>,
    control: Control,
    key_type: Writable,
    key_text: Option<KeyText>,
    face: Face,
    private: Vec<(String, String)>,
    steps: Option<StepLog>,
}

impl Recorder {
    /// The job's time counts from now.
    pub fn new(job: &Job, control: &Control) -> Self {
        Self {
            began: Instant::now(),
            journal: Mutex::default(),
            control: control.clone(),
            key_type: job.types.key,
            key_text: job.key_text.clone(),
            face: match job.api {
                SplitRule::OldApi => Face::Streaming,
                SplitRule::NewApi if job.settings.is_set(&keys::TABLE_JOB) => Face::Table,
                SplitRule::NewApi => Face::Program,
            },
            private: job.private.clone(),
            steps: None,
        }
    }

    /// Records the job as the next step of a pipeline, if there are `steps`.
    pub(crate) fn after(self, steps: Option<StepLog>) -> Self {
        Self { steps, ..self }
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn since_start(&self, moment: Instant) -> u64 {
        moment.saturating_duration_since(self.began).as_micros() as u64
    }

    fn save(&self, folder: &Path, outcome: Result<&Counters, &Error>) -> Result<()> {
        let (journal, disk) = (self.journal().clone(), &self.control.disk);
        let Some(plan) = journal.plan().cloned() else { return Ok(()) };
        let show = |key: &KeptKey| key_text::typed(key, self.key_type, self.key_text.as_ref());
        let mut record = journal.finish(self.since_start(Instant::now()), outcome, show);
        let warnings = self.control.warnings().into_iter().take(MOST_WARNINGS);
        (record.face, record.warnings) = (self.face, warnings.map(|(_, text)| text).collect());
        // The fields that choose a reducer may be the whole key.
        if record.hot_groups == record.hot_keys {
            record.hot_groups.clear();
        }
        record.drop_idle_invitations();
        Censor::new(&plan, &self.private, disk).apply(&mut record);
        if let Some(steps) = &self.steps {
            steps.add(&mut record);
        }
        // The record of an earlier failure is out of date, however this job ends.
        let earlier = Record::path_after_failure(&plan.output);
        if earlier.exists() {
            disk.remove_file(&earlier)?;
        }
        record.write(disk, folder)
    }
}

impl Observer for Recorder {
    fn observe(&self, event: Event) {
        self.observe_at(event, Instant::now());
    }

    fn observe_at(&self, event: Event, happened: Instant) {
        match event {
            // Failing to write the record must not fail the job.
            Event::Publishing { folder, counters } => {
                if let Err(error) = self.save(folder, Ok(counters)) {
                    self.control.warn("record", &format!("the job leaves no record: {error}"));
                }
            }
            // The job's own error matters more than a failure to record it.
            Event::Failing { folder, error } => _ = self.save(folder, Err(error)),
            _ => self.journal().observe(self.since_start(happened), event),
        }
    }
}
