//! A record, with what follows from it.

use overhand_job::Counter;
use serde::Serialize;

use crate::findings::examine;
use crate::record::HIDDEN;
use crate::text::{counted, percent};
use crate::{Check, Finding, Record, StepSummary, TimePart, time_split};

/// A job's record with its findings. `Display` gives the summary for a terminal.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub record: Record,
    pub findings: Vec<Finding>,
    /// What the rules that found nothing saw.
    pub checks: Vec<Check>,
    /// The job's time, in parts that add up to it.
    pub time: Vec<TimePart>,
}

/// One line of "where the bytes went".
#[derive(Serialize)]
pub(crate) struct FlowLine {
    pub name: &'static str,
    pub bytes: u64,
    pub on_disk: bool,
    pub note: String,
}

impl Report {
    pub fn new(record: Record) -> Self {
        let (findings, checks) = examine(&record);
        Self { findings, checks, time: time_split::split(&record), record }
    }

    /// The record's fields, with `findings`, `checks` and `time`.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its maps have string keys")
    }

    /// What the mark for a secret means, if the record has one.
    pub(crate) fn note_on_hidden(&self) -> Option<String> {
        serde_json::to_string(&self.record).is_ok_and(|json| json.contains(HIDDEN)).then(|| {
            format!(
                "{HIDDEN} stands for a value from a script's arguments, the settings or the environment \
                 that may be a password or a token. The record goes with the output, so it leaves such \
                 values out."
            )
        })
    }

    /// The jobs of a pipeline, of which this is the last. Empty for a job alone.
    pub(crate) fn pipeline(&self) -> Vec<StepSummary> {
        let mut steps = self.record.earlier_steps.clone();
        steps.extend((!steps.is_empty()).then(|| StepSummary::of(&self.record)));
        steps
    }

    pub(crate) fn flow(&self) -> Vec<FlowLine> {
        let (job, bytes) = (&self.record, &self.record.bytes);
        let records = |counter| counted(job.counter(counter), "record");
        let step = |name, bytes, note| FlowLine { name, bytes, on_disk: false, note };
        let read = step("read", bytes.read, records(Counter::MapInputRecords));
        if job.reduces.tasks == 0 {
            return vec![read, step("written", bytes.written, records(Counter::MapOutputRecords))];
        }
        // A combiner may run many times, so its counters tell only how many records it removed.
        let folded = |taken: u64| taken.saturating_sub(job.counter(Counter::CombineOutputRecords));
        let combined = match job.counter(Counter::CombineInputRecords) {
            0 => "no combiner ran; as stored for the reducers".to_owned(),
            taken => format!("{} folded away", counted(folded(taken), "record")),
        };
        let spilled = match job.counter(Counter::Spills) {
            0 => "no map spilled".to_owned(),
            spills if bytes.spilled == 0 => {
                format!("{}, of unrecorded size", counted(spills, "spill"))
            }
            spills => counted(spills, "spill"),
        };
        let merged = match bytes.extra_passes as f64 / bytes.merged_again as f64 {
            _ if job.maps.attempts + job.reduces.attempts == 0 => "not recorded".to_owned(),
            _ if bytes.merged_again == 0 => "no merge wrote to disk".to_owned(),
            0.0 => "no extra passes".to_owned(),
            share => format!("{} of it in extra passes", percent(share)),
        };
        vec![
            read,
            step("emitted", bytes.emitted, records(Counter::MapOutputRecords)),
            step("combined", bytes.combined, combined),
            FlowLine { on_disk: true, ..step("spilled", bytes.spilled, spilled) },
            FlowLine { on_disk: true, ..step("merged again", bytes.merged_again, merged) },
            step("fetched", bytes.fetched, records(Counter::ReduceInputRecords)),
            step("written", bytes.written, records(Counter::ReduceOutputRecords)),
        ]
    }
}
