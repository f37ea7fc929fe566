//! Turns a job's events into its record, in memory that does not grow with the number of maps.

mod attempt_notes;
mod hot_keys;
mod journal;
mod privacy;
mod selection;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use overhand_formats::{Writable, java};
use overhand_job::{Control, Counters, Event, Job, KeyText, Observer};
use overhand_shuffle::{Error, FrequentKey, Result};

use crate::record::Record;
use crate::steps::StepLog;
use crate::text::printable;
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
    private: Vec<String>,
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
            key_text: job.key_text,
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

    fn now(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }

    fn save(&self, folder: &Path, outcome: Result<&Counters, &Error>) -> Result<()> {
        let journal = self.journal().clone();
        let Some(plan) = journal.plan().cloned() else { return Ok(()) };
        let mut record = journal.finish(self.now(), outcome, |key| self.show(key));
        let warnings = self.control.warnings().into_iter().take(MOST_WARNINGS);
        record.warnings = warnings.map(|(_, text)| text).collect();
        Censor::new(&plan, &self.private).apply(&mut record);
        if let Some(steps) = &self.steps {
            steps.add(&mut record);
        }
        let mut json = serde_json::to_vec(&record).expect("its maps have string keys");
        json.push(b'\n');

        let (disk, path) = (&self.control.disk, folder.join(Record::FILE_NAME));
        // The record of an earlier failure is out of date, however this job ends.
        let earlier = Record::path_after_failure(&plan.output);
        for old in [&earlier, &path].into_iter().filter(|path| path.exists()) {
            disk.remove_file(old)?;
        }
        disk.write(&path, &json).inspect_err(|_| _ = disk.remove_file(&path))
    }

    fn show(&self, key: &FrequentKey) -> String {
        if key.digest.is_some() {
            return printable(&key.start) + "…";
        }
        let mut text = Vec::new();
        match self.key_text.and_then(|show| show(&key.start)) {
            Some(own) => text = own,
            // Java shows bytes in hexadecimal, which hides the text that these bytes often are.
            None if self.key_type == Writable::Bytes => text.clone_from(&key.start),
            None => java::append_text(self.key_type, &key.start, &mut text),
        }
        printable(text)
    }
}

impl Observer for Recorder {
    fn observe(&self, event: Event) {
        match event {
            // Failing to write the record must not fail the job.
            Event::Publishing { folder, counters } => {
                if let Err(error) = self.save(folder, Ok(counters)) {
                    self.control.warn("record", &format!("the job leaves no record: {error}"));
                }
            }
            // The job's own error matters more than a failure to record it.
            Event::Failing { folder, error } => _ = self.save(folder, Err(error)),
            _ => self.journal().observe(self.now(), event),
        }
    }
}
