//! One typed job, ready to run.

use std::marker::PhantomData;

use overhand_job::keys;

use super::counters::Counters;
use super::options::{Options, option_methods};
use super::output::Output;
use super::results::Results;
use super::run;
use super::schema::RecordSchema;
use super::step::{PendingOutput, Step};
use crate::{Error, Key, Value};

/// A job that gives records of keys `K` and values `V`, and is ready to run.
///
/// It prints nothing and handles no signals. A task that fails or panics is tried again, up to four
/// times in all, so closures should have no effects but through their
/// [`Emitter`](crate::Emitter).
#[must_use = "a job does nothing until it is run"]
pub struct Job<K, V> {
    pub(super) untyped: Untyped,
    types: PhantomData<fn() -> (K, V)>,
}

pub(super) struct Untyped {
    pub step: Step,
    /// What the mappers emit, and what the reducers emit.
    schemas: [RecordSchema; 2],
    pub options: Options,
}

impl<K: Key, V: Value> Job<K, V> {
    pub(super) fn new(step: Step, mapped: RecordSchema) -> Self {
        let schemas = [mapped, RecordSchema::of::<K, V>()];
        Self { untyped: Untyped { step, schemas, options: Options::default() }, types: PhantomData }
    }

    option_methods!(untyped.options);

    /// Runs the job. Its output appears whole, with a `_SUCCESS` file, or not at all.
    pub fn run(self, output: Output) -> Result<Counters, Error> {
        let (output, options) = self.untyped.writing(output).map_err(Error::new)?;
        run::run(vec![output], options).map_err(Error::new)
    }

    /// Runs the job, and gives its records, one part after another. They wait in scratch files.
    pub fn results(self) -> Result<Results<K, V>, Error> {
        let Untyped { step, options, .. } = self.untyped;
        let step = Step { needs_reducer: true, ..step };
        Results::of(Vec::new(), Box::new(|_| Ok(step)), options).map_err(Error::new)
    }

    /// The job as one step of a pipeline.
    pub(crate) fn into_step(self) -> Step {
        Step { settings: self.untyped.options.settings, ..self.untyped.step }
    }
}

impl Untyped {
    pub fn writing(self, output: Output) -> overhand_shuffle::Result<(PendingOutput, Options)> {
        let Self { mut step, schemas: [mapped, reduced], options } = self;
        step.settings.set(keys::TYPED_OUTPUT.name(), output.form.name());
        // Settings can make any job map-only, as in Hadoop.
        let is_map_only = step.settings_over(&options.settings)?.or_default(&keys::REDUCES) == 0;
        let destination = output.into_destination(if is_map_only { mapped } else { reduced });
        Ok((PendingOutput { destination, plan: Box::new(|_| Ok(step)) }, options))
    }
}

/// The engine's form of a job of one step, so that the binary shows an example's progress as it does
/// any job's.
pub fn engine_job<K, V>(job: Job<K, V>, output: Output) -> Result<overhand_job::Job, Error> {
    let (output, options) = job.untyped.writing(output).map_err(Error::new)?;
    run::only_step(output, options).map_err(Error::new)
}

opaque_debug!(Job<K, V>);
