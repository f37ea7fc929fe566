//! Finding one step of a pipeline again, in a cluster's worker.
//!
//! Planning takes the same course in every process, given the counters of the steps so far. Those
//! travel in the step's settings, so the worker plans as the driver did, and runs nothing.

use std::sync::Arc;

use overhand_formats::Writable;
use overhand_job::input::SequenceInput;
use overhand_job::output::OutputFormat;
use overhand_job::{Counters, Job, Output, Plan, Settings, keys};
use overhand_shuffle::{Error, ErrorKind, Result, Sink};

use crate::job::step::{InputFiles, PendingOutput, Runner, Step};

/// The engine's job for the step that `plan` describes.
pub(in crate::job) fn rebuild(outputs: Vec<PendingOutput>, plan: &Plan) -> Result<Job> {
    let history = plan.settings.get(keys::TYPED_HISTORY.name()).unwrap_or("[]");
    let history = serde_json::from_str(history).map_err(|cause| {
        Error::invalid(format!("cannot read the earlier steps' counters: {cause}"))
    })?;
    let mut replay = Replay { plan, history, passed: 0, found: None };
    let walked = outputs.into_iter().try_for_each(|PendingOutput { destination, plan: step }| {
        let step = step(&mut replay)?;
        replay.pass(step, (destination.format)(&plan.settings))
    });
    replay.found.ok_or_else(|| {
        let problem = "the pipeline has fewer steps in a worker: its function must depend on its arguments alone";
        walked.err().unwrap_or_else(|| Error::invalid(problem))
    })
}

/// Lets the worker of a step with these `settings` find that step.
pub(super) fn store_history(history: &[Counters], settings: &mut Settings) {
    if !history.is_empty() {
        let json = serde_json::to_string(history).expect("counters have string keys");
        settings.set(keys::TYPED_HISTORY.name(), json);
    }
}

/// The format of what passes between steps: the records' bytes, whatever their types.
pub(super) fn intermediate_format() -> OutputFormat {
    OutputFormat::sequence((Writable::Text, Writable::Text), &Settings::new())
}

struct Replay<'a> {
    plan: &'a Plan,
    history: Vec<Counters>,
    passed: usize,
    found: Option<Job>,
}

impl Replay<'_> {
    /// Passes over a step that has run. At the wanted one, an error ends the planning.
    fn pass(&mut self, mut step: Step, format: OutputFormat) -> Result<()> {
        let inputs = step.take_inputs(self)?;
        if self.passed < self.history.len() {
            self.passed += 1;
            return Ok(());
        }
        let output = Output { folder: self.plan.output.clone(), format, lazy: false };
        self.found = Some(step.to_engine(&inputs, self.plan.settings.clone(), output)?);
        Err(ErrorKind::Cancelled.into())
    }
}

/// A worker takes its paths from the plan's splits.
fn unnamed_files() -> InputFiles {
    InputFiles::new(Vec::new(), |_| Arc::new(SequenceInput::Typed))
}

impl Runner for Replay<'_> {
    fn store(&mut self, step: Step) -> Result<InputFiles> {
        self.pass(step, intermediate_format()).map(|()| unnamed_files())
    }

    fn store_records(
        &mut self,
        _: &mut dyn FnMut(&mut dyn Sink) -> Result<()>,
    ) -> Result<InputFiles> {
        Ok(unnamed_files())
    }

    fn history(&self) -> &[Counters] {
        &self.history[..self.passed]
    }
}
