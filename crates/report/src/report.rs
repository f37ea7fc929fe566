//! A record, with what follows from it.

use overhand_job::Counter;
use serde::Serialize;

use crate::findings::findings;
use crate::text::{counted, percent};
use crate::{Finding, Record};

/// A job's record with its findings. `Display` gives the summary for a terminal.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub record: Record,
    pub findings: Vec<Finding>,
}

/// One line of "where the bytes went".
#[derive(Serialize)]
pub(crate) struct Step {
    pub name: &'static str,
    pub bytes: u64,
    pub on_disk: bool,
    pub note: String,
}

impl Report {
    pub fn new(record: Record) -> Self {
        Self { findings: findings(&record), record }
    }

    /// The record's fields, and `findings`.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its maps have string keys")
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        let (job, bytes) = (&self.record, &self.record.bytes);
        let records = |counter| counted(job.counter(counter), "record");
        let step = |name, bytes, note| Step { name, bytes, on_disk: false, note };
        let read = step("read", bytes.read, records(Counter::MapInputRecords));
        if job.reduces.tasks == 0 {
            return vec![read, step("written", bytes.written, records(Counter::MapOutputRecords))];
        }
        // A combiner may run many times, so its counters tell only how many records it removed.
        let folded = |taken: u64| taken.saturating_sub(job.counter(Counter::CombineOutputRecords));
        let combined = match job.counter(Counter::CombineInputRecords) {
            0 => "no combiner; as stored for the reducers".to_owned(),
            taken => format!("{} folded away", counted(folded(taken), "record")),
        };
        let spilled = match job.counter(Counter::Spills) {
            0 => "nothing went to disk".to_owned(),
            spills => counted(spills, "spill"),
        };
        let merged = match bytes.extra_passes as f64 / bytes.merged_again as f64 {
            _ if bytes.merged_again == 0 => "no merge wrote to disk".to_owned(),
            0.0 => "no extra passes".to_owned(),
            share => format!("{} of it in extra passes", percent(share)),
        };
        vec![
            read,
            step("emitted", bytes.emitted, records(Counter::MapOutputRecords)),
            step("combined", bytes.combined, combined),
            Step { on_disk: true, ..step("spilled", bytes.spilled, spilled) },
            Step { on_disk: true, ..step("merged again", bytes.merged_again, merged) },
            step("fetched", bytes.fetched, records(Counter::ReduceInputRecords)),
            step("written", bytes.written, records(Counter::ReduceOutputRecords)),
        ]
    }
}
