//! What a check found, and how that is told.

use std::fmt;

use super::compare::Difference;

const OURS_ALONE: &str = "If the job is only for overhand, check it with --check=overhand.";

/// Whose promises a job may rely on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promises {
    Hadoop,
    /// Hadoop's, and also values in input order and one reducer by default.
    Overhand,
}

/// Something that may differ between two runs of a job on Hadoop.
#[derive(Clone, Copy)]
pub enum Freedom {
    Chance,
    Splits,
    Reducers,
    Combining,
    ValueOrder,
}

impl Freedom {
    fn name(self) -> &'static str {
        match self {
            Self::Chance => "chance or the time",
            Self::Splits => "how the input is split",
            Self::Reducers => "the number of reducers",
            Self::Combining => "how often the combiner runs",
            Self::ValueOrder => "the order of a key's values",
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Chance => {
                "Any task may be run again, or twice at once. Seed random numbers, and sort sets."
            }
            Self::Splits => {
                "A map may get any part of a file. Treat each line alone, or keep files whole with\n\
                 -D mapreduce.input.fileinputformat.split.minsize=9223372036854775807."
            }
            Self::Reducers => {
                "A reducer sees only its own partition. Give records that must meet the same key, or\n\
                 partition by the fields that they share; if one must see all, say -numReduceTasks 1."
            }
            Self::Combining => {
                "A combiner may run any number of times, on any part of a key's values, and must\n\
                 print what it reads. For an average, pass on a sum and a count."
            }
            Self::ValueOrder => {
                "Hadoop gives them in any order. Sort them in the reducer, or move what orders them\n\
                 into the key (a secondary sort)."
            }
        }
    }
}

pub enum Finding {
    Independent,
    /// A freedom that could not be tried, with the reason.
    NotTried(&'static str),
    /// The outputs of the two named ways differ.
    Differs([String; 2], Difference),
    /// The job failed in the named way, with this message.
    Fails(String, String),
}

/// The outcome of [`super::check`]. It prints as a report.
pub struct Verdict {
    pub(super) promises: Promises,
    pub(super) records: usize,
    pub(super) is_all_input: bool,
    /// The number of reducers, if the job sets it.
    pub(super) reducers: Option<u32>,
    pub(super) findings: Vec<(Freedom, Finding)>,
}

impl Verdict {
    /// What the result depends on without a promise, as a sentence. `None` if the job passes.
    pub fn failure(&self) -> Option<String> {
        let is_fault =
            |finding: &Finding| matches!(finding, Finding::Differs(..) | Finding::Fails(..));
        let faults = self.findings.iter().filter(|it| is_fault(&it.1)).map(|it| it.0);
        let faults: Vec<_> =
            faults.filter(|&it| self.promise(self.promises, it).is_none()).collect();
        let is_kept_by_us = |&fault: &Freedom| self.promise(Promises::Overhand, fault).is_some();
        let place = match faults.iter().all(is_kept_by_us) {
            true => "on Hadoop, though not on overhand,",
            false if faults.iter().any(is_kept_by_us) => "on Hadoop, and in part on overhand,",
            false if self.promises == Promises::Hadoop => "on Hadoop and on overhand,",
            false => "even on overhand,",
        };
        let names: Vec<_> = faults.iter().map(|fault| fault.name()).collect();
        (!names.is_empty())
            .then(|| format!("{place} the job's result depends on {}", names.join(", and on ")))
    }

    /// The promise, if there is one, that lets the job depend on `freedom`.
    fn promise(&self, promises: Promises, freedom: Freedom) -> Option<&'static str> {
        match (freedom, promises, self.reducers) {
            (Freedom::Reducers, _, Some(1)) => {
                Some("The job asks for exactly one, so it is right while it does.")
            }
            (Freedom::Reducers, Promises::Overhand, None) => {
                Some("overhand runs one unless the job asks for more. A Hadoop site may not.")
            }
            (Freedom::ValueOrder, Promises::Overhand, _) => {
                Some("overhand promises input order, on every executor. Hadoop does not.")
            }
            _ => None,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = if self.is_all_input { "all of the input" } else { "a sample of the input" };
        let plural = if self.records == 1 { "" } else { "s" };
        let whose = if self.promises == Promises::Hadoop { "Hadoop" } else { "overhand" };
        writeln!(f, "Ran the job on {what}: {} record{plural}.", self.records)?;
        writeln!(f, "Checked against what {whose} promises.")?;
        for (freedom, finding) in &self.findings {
            let name = freedom.name();
            let evidence = match finding {
                Finding::Independent => {
                    writeln!(f, "ok       {name}")?;
                    continue;
                }
                Finding::NotTried(why) => {
                    writeln!(f, "skipped  {name}: {why}")?;
                    continue;
                }
                Finding::Differs(ways, Difference { key, sides }) => format!(
                    "For the key {key}:\n  {}: {}\n  {}: {}",
                    ways[0], sides[0], ways[1], sides[1]
                ),
                Finding::Fails(way, message) => format!("The job fails {way}: {message}"),
            };
            let (label, advice) = match self.promise(self.promises, *freedom) {
                Some(promise) => ("note", promise.to_owned()),
                None => match self.promise(Promises::Overhand, *freedom) {
                    Some(ours) => ("FAILED", format!("{}\n{ours}\n{OURS_ALONE}", freedom.advice())),
                    None => ("FAILED", freedom.advice().to_owned()),
                },
            };
            writeln!(f, "{label:8} the result depends on {name}")?;
            for line in evidence.lines().chain(advice.lines()) {
                writeln!(f, "         {line}")?;
            }
        }
        Ok(())
    }
}
