//! What held a job back, and what to try. A rule that finds nothing says what it saw, or why it could
//! not look, so that a report never claims more than was checked.
//!
//! The rules rest on counts, and on ratios of times, so that a busy machine sets off none of them.
//! `docs/report.md` states each threshold.

mod scripts;
mod shuffle;
mod skew;

use serde::Serialize;

use crate::Record;

/// A job with fewer records than this is too small to be judged by their counts.
const FEWEST_RECORDS: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub title: String,
    pub evidence: String,
    /// What stands between backticks is to be typed.
    pub advice: String,
    /// The partition that is overloaded, if the finding is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    HotKey,
    HotFields,
    UnevenPartitions,
    UselessCombiner,
    ExtraMergePasses,
    UnsplittableInput,
    SerialOutput,
    SlowScript,
    ScriptStarts,
}

/// A rule that found nothing to try.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub subject: &'static str,
    pub result: String,
}

enum Verdict {
    Found(Vec<Finding>),
    /// What the rule saw, or why it could not look.
    Noted(String),
    /// The job has nothing of the kind.
    Absent,
}

impl Finding {
    fn new(
        kind: FindingKind,
        title: impl Into<String>,
        evidence: String,
        advice: impl Into<String>,
    ) -> Self {
        Self { kind, title: title.into(), evidence, advice: advice.into(), partition: None }
    }
}

impl From<Finding> for Verdict {
    fn from(finding: Finding) -> Self {
        Self::Found(vec![finding])
    }
}

pub(crate) fn examine(job: &Record) -> (Vec<Finding>, Vec<Check>) {
    let verdicts = [
        ("Skew", skew::skew(job)),
        ("Combiner", shuffle::useless_combiner(job)),
        ("Merge passes", shuffle::extra_merge_passes(job)),
        ("Compressed input", shuffle::unsplittable_input(job)),
        ("Output", shuffle::serial_output(job)),
        ("Scripts", scripts::costly_scripts(job)),
    ];
    let (mut findings, mut checks) = (Vec::new(), Vec::new());
    for (subject, verdict) in verdicts {
        match verdict {
            Verdict::Found(found) => findings.extend(found),
            Verdict::Noted(result) => checks.push(Check { subject, result }),
            Verdict::Absent => {}
        }
    }
    (findings, checks)
}
