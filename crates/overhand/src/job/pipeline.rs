//! Datasets with their outputs, ready to run.

use super::counters::Counters;
use super::options::{Options, option_methods};
use super::run;
use super::step::PendingOutput;
use crate::Error;

/// The outputs of some [`Dataset`](crate::Dataset)s, and the settings of all the steps that lead to
/// them. The default has no output yet.
///
/// Steps run one after another, so they share one budget. Each output appears whole or not at all,
/// with a record that `overhand report` shows, which lists the steps before it.
#[derive(Default)]
#[must_use = "a pipeline does nothing until it is run"]
pub struct Pipeline {
    pub(super) outputs: Vec<PendingOutput>,
    pub(crate) options: Options,
}

impl Pipeline {
    pub(crate) fn new(output: PendingOutput) -> Self {
        Self { outputs: vec![output], options: Options::default() }
    }

    pub(crate) fn into_parts(self) -> (Vec<PendingOutput>, Options) {
        (self.outputs, self.options)
    }

    /// Writes the outputs of `other` too, after these. What was set on either applies to both, and
    /// `other`'s settings win.
    pub fn and(mut self, other: Self) -> Self {
        let Options { settings, control, budget, recipe: _, after_recorder: _ } = other.options;
        self.outputs.extend(other.outputs);
        self.options.settings.extend(settings.iter());
        self.options.control.observers.extend(control.observers);
        self.options.control.cancel = self.options.control.cancel.or(&control.cancel);
        self.options.budget = budget.or(self.options.budget);
        // No one function builds the two together.
        self.options.recipe = None;
        self
    }

    option_methods!(options);

    /// Runs every step, and returns the counters of all of them together.
    pub fn run(self) -> Result<Counters, Error> {
        run::run(self.outputs, self.options).map_err(Error::new)
    }
}

opaque_debug!(Pipeline);
