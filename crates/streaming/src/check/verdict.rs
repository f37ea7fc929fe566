//! What a check found, and how that is told.

use std::fmt;

use super::compare::Difference;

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
    pub(super) records: usize,
    pub(super) is_all_input: bool,
    pub(super) asks_for_one_reducer: bool,
    pub(super) findings: Vec<(Freedom, Finding)>,
}

impl Verdict {
    /// What the result depends on, though Hadoop does not promise it.
    pub fn faults(&self) -> Vec<&'static str> {
        let is_fault =
            |finding: &Finding| matches!(finding, Finding::Differs(..) | Finding::Fails(..));
        let faults = self.findings.iter().filter(|it| is_fault(&it.1) && !self.is_promised(it.0));
        faults.map(|it| it.0.name()).collect()
    }

    /// Hadoop gives one reducer to a job that asks for one.
    fn is_promised(&self, freedom: Freedom) -> bool {
        matches!(freedom, Freedom::Reducers) && self.asks_for_one_reducer
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = if self.is_all_input { "all of the input" } else { "a sample of the input" };
        let plural = if self.records == 1 { "" } else { "s" };
        writeln!(f, "Ran the job on {what}: {} record{plural}.", self.records)?;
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
            let (label, advice) = match self.is_promised(*freedom) {
                true => ("note", "The job asks for exactly one, so it is right while it does."),
                false => ("FAILED", freedom.advice()),
            };
            writeln!(f, "{label:8} the result depends on {name}")?;
            for line in evidence.lines().chain(advice.lines()) {
                writeln!(f, "         {line}")?;
            }
        }
        Ok(())
    }
}
