//! Finds what a job's result depends on that Hadoop, or overhand, does not promise.
//!
//! The job runs on a sample in the plainest way: a map for each file, no combiner, values in input
//! order and one reducer. Each other way changes one of those, and must give the same records.

mod compare;
mod sample;
mod trial;
mod verdict;

use std::sync::Arc;

use overhand_job::input::ReadContext;
use overhand_job::{Control, Job, Partitioning, Plan, Settings, Shares, keys};
use overhand_shuffle::{Error, Result};

use crate::build::{self, Built};
use crate::replay::without_invitation;
use sample::{Excerpt, Portion};
use trial::{Combining, Handling, Trial, Values};
use verdict::{Finding, Freedom};
pub use verdict::{Promises, Verdict};

type Record = (Vec<u8>, Vec<u8>);
/// A way of running the job, in words, and what runs it so.
type Way<'a> = (String, Box<dyn Fn() -> Result<Vec<Record>> + 'a>);

/// The most reducers in a trial. Each is a process, and more would show nothing new.
const MOST_REDUCERS: u32 = 16;

/// Tries the job that `settings` describe. It runs on this machine, and writes only to scratch.
pub fn check(settings: &Settings, promises: Promises, control: &Control) -> Result<Verdict> {
    let (settings, control) = (settings.clone(), &control.with_stores(settings));
    let mut warnings = Vec::new();
    let job = crate::job(&settings, &control.disk, &mut warnings);
    warnings.iter().for_each(|text| control.warn(text, text));
    // A trial chooses its own cuts for a total order.
    let job = Job { partitioning: Partitioning::Hash, ..job? };
    let plan = Plan::new(&job, control)?;

    let (warner, cancel) = (control.clone(), control.cancel.clone());
    let context = ReadContext {
        disk: control.disk.clone(),
        record_max: Shares::new(&job, &plan, true, control).record_max,
        warn: Arc::new(move |kind, text| warner.warn(kind, &text)),
        progress: Arc::new(move |_| cancel.check()),
        ..ReadContext::default()
    };
    let (sample, is_all_input) =
        sample::take(&plan.splits, &*job.inputs[0].format, &settings, &context)?;
    let checker = Checker { settings, plan, sample, control };
    let findings = checker.findings().map_err(|error| match control.cancel.check() {
        Ok(()) => Error::invalid(format!("cannot check the job: {}", without_invitation(&error))),
        Err(cancelled) => cancelled,
    })?;
    let records = checker.sample.iter().map(Excerpt::len).sum();
    let reducers = checker.settings.value(&keys::REDUCES);
    Ok(Verdict { promises, records, is_all_input, reducers, findings })
}

struct Checker<'a> {
    settings: Settings,
    plan: Plan,
    sample: Vec<Excerpt>,
    control: &'a Control,
}

impl Checker<'_> {
    fn findings(&self) -> Result<Vec<(Freedom, Finding)>> {
        let wholes: Vec<_> = self.sample.iter().map(Excerpt::whole).collect();
        let reducers = self.plan.reduces().min(1);
        let built = self.build(reducers)?;
        let trial = self.map(&built, &wholes)?;
        let (mapped, most_values) = trial.mapped();
        if mapped == 0 {
            self.control
                .warn("check", "the mapper gave nothing for the sample, so little is checked");
        }

        // A reducer that reads only what the combiner prints is at fault, but can still be tried.
        let has_combiner = built.job.combiner.is_some();
        let (mut plain, mut uncombined) = (Handling::default(), None);
        let expected = trial.finish(plain).or_else(|error| {
            plain.combining = Combining::Once(|all| all);
            uncombined = Some(without_invitation(&error));
            if has_combiner { trial.finish(plain) } else { Err(error) }
        })?;
        let compare = |name: &str, ways: Vec<Way>| self.compare((name, &expected), ways);
        let anew = |name: String, reducers, portions| -> Way {
            (name, Box::new(move || self.map(&self.build(reducers)?, portions)?.finish(plain)))
        };
        let trial = &trial;
        let handled = |name: &str, handling| -> Way {
            (name.into(), Box::new(move || trial.finish(handling)))
        };

        let again = anew("in a second run".into(), reducers, &wholes);
        let chance = compare("in one run", vec![again])?;
        if !matches!(chance, Finding::Independent) {
            // Every other way would differ too, and prove nothing.
            return Ok(vec![(Freedom::Chance, chance)]);
        }

        let cut: Vec<_> = self.sample.iter().flat_map(Excerpt::cut).collect();
        let splits = if self.sample.iter().any(Excerpt::can_be_cut) {
            compare("with one split a file", vec![anew("with several".into(), reducers, &cut)])?
        } else {
            Finding::NotTried("the job's splits are fixed")
        };
        let mut findings = vec![(Freedom::Chance, chance), (Freedom::Splits, splits)];
        if reducers == 0 {
            return Ok(findings);
        }

        // A few keys may all fall to one reducer of so many, but hardly for each count.
        let asked = self.settings.value(&keys::REDUCES);
        let first = asked.unwrap_or(2).clamp(2, MOST_REDUCERS);
        let counts = [first].into_iter().chain([3, 7].into_iter().filter(|&it| it != first));
        let ways = counts.map(|it| anew(format!("with {it} reducers"), it, &wholes));
        let partitions = compare("with 1 reducer", ways.collect())?;

        // Spills of unequal sizes, since an average of the averages of equal parts is right.
        let combined = |name, combining| handled(name, Handling { combining, ..plain });
        let combining = match uncombined {
            Some(message) => Finding::Fails("when it never runs".into(), message),
            None if !has_combiner => Finding::NotTried("the job has none"),
            None => compare(
                "when it never runs",
                vec![
                    combined("when it runs once", Combining::Once(|all| all.div_ceil(3))),
                    combined("when it runs once", Combining::Once(|all| all - 1)),
                    combined("when it runs once", Combining::Once(|all| all)),
                    combined("when it runs twice", Combining::Twice(|all| all.div_ceil(3))),
                ],
            )?,
        };

        let ordered = |name, values| handled(name, Handling { values, ..plain });
        let order = if most_values > 1 {
            let reversed = ordered("in reverse order", Values::Reversed);
            compare("in input order", vec![reversed, ordered("shuffled", Values::Shuffled)])?
        } else {
            Finding::NotTried("no key of the sample has several")
        };
        findings.extend([
            (Freedom::Reducers, partitions),
            (Freedom::Combining, combining),
            (Freedom::ValueOrder, order),
        ]);
        Ok(findings)
    }

    /// Runs the `ways` until one does not give the `expected` records.
    fn compare(&self, (plain, expected): (&str, &[Record]), ways: Vec<Way>) -> Result<Finding> {
        for (name, run) in ways {
            let output = run();
            self.control.cancel.check()?;
            match output.map(|output| compare::difference([expected, &output])) {
                Ok(None) => {}
                Ok(Some(found)) => return Ok(Finding::Differs([plain.into(), name], found)),
                Err(error) => return Ok(Finding::Fails(name, without_invitation(&error))),
            }
        }
        Ok(Finding::Independent)
    }

    /// Scripts can read the number of reducers, so each number makes another job.
    fn build(&self, reducers: u32) -> Result<Built> {
        let mut settings = self.settings.clone();
        settings.set(keys::REDUCES.name(), reducers).set(keys::TOTAL_ORDER_PATH.name(), "");
        build::all(&settings, &self.control.disk, &mut Vec::new())
    }

    fn map<'a>(&self, built: &'a Built, portions: &[Portion]) -> Result<Trial<'a>> {
        Trial::map(&built.job, built.output_types, &self.plan, portions, self.control)
    }
}
