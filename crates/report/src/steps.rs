//! The steps of a pipeline, each of which is a job, for the record of the last.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use overhand_job::{Counter, Staging};
use overhand_shuffle::Disk;

use crate::findings::examine;
use crate::record::{Record, StepSummary};
use crate::text::printable;

/// The steps that have ended. Clones share them.
#[derive(Clone, Default)]
pub struct StepLog(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    steps: Vec<StepSummary>,
    last_record: Option<Record>,
}

impl StepLog {
    pub fn last(&self) -> Option<StepSummary> {
        self.log().steps.last().cloned()
    }

    /// The record of the last step that ran, which lists the others.
    pub fn last_record(&self) -> Option<Record> {
        self.log().last_record.clone()
    }

    /// Adds a step that an earlier run finished.
    pub fn add_reused(&self, step: Option<StepSummary>) {
        self.log().steps.push(StepSummary { reused: true, ..step.unwrap_or_default() });
    }

    /// If the last step failed, puts its record where that of a job with this `output` is looked for.
    pub fn leave_failure_beside(&self, output: &Path) {
        let Some(failed) = self.last_record().filter(|record| record.failure.is_some()) else {
            return;
        };
        let record = Record { output: printable(output.as_os_str().as_encoded_bytes()), ..failed };
        let (disk, folder) = (Disk::default(), Staging::hidden_folder(output));
        // The step's own error matters more than a failure to record it.
        let _ = disk.create_dir_all(&folder).and_then(|()| record.write(&disk, &folder));
    }

    /// Lists the earlier steps in `record`, whose own job then counts as ended.
    pub(crate) fn add(&self, record: &mut Record) {
        let mut log = self.log();
        record.earlier_steps = log.steps.clone();
        log.steps.push(StepSummary::of(record));
        log.last_record = Some(record.clone());
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StepSummary {
    pub(crate) fn of(record: &Record) -> Self {
        let written = if record.reduces.tasks > 0 {
            Counter::ReduceOutputRecords
        } else {
            Counter::MapOutputRecords
        };
        Self {
            name: record.name.clone(),
            elapsed: record.elapsed,
            maps: record.maps.tasks,
            reducers: record.reduces.tasks,
            records_read: record.counter(Counter::MapInputRecords),
            records_written: record.counter(written),
            findings: examine(record).0.into_iter().map(|finding| finding.title).collect(),
            reused: false,
        }
    }
}
