//! The steps of a pipeline, each of which is a job, for the record of the last.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use overhand_job::Counter;

use crate::findings::findings;
use crate::record::{Record, StepSummary};

/// The steps that have finished. Clones share them.
#[derive(Clone, Default)]
pub struct StepLog(Arc<Mutex<Vec<StepSummary>>>);

impl StepLog {
    pub fn last(&self) -> Option<StepSummary> {
        self.steps().last().cloned()
    }

    /// Adds a step that an earlier run finished.
    pub fn add_reused(&self, step: Option<StepSummary>) {
        self.steps().push(StepSummary { reused: true, ..step.unwrap_or_default() });
    }

    /// Lists the earlier steps in `record`, whose own job then counts as finished.
    pub(crate) fn add(&self, record: &mut Record) {
        let mut steps = self.steps();
        record.earlier_steps = steps.clone();
        steps.push(StepSummary::of(record));
    }

    fn steps(&self) -> MutexGuard<'_, Vec<StepSummary>> {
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
            findings: findings(record).into_iter().map(|finding| finding.title).collect(),
            reused: false,
        }
    }
}
