//! Typed jobs. An [`Input`] is mapped to a [`Mapped`], which is reduced to a [`Job`].

mod counters;
mod emitter;
mod input;
mod map;
mod mapped;
mod numbers;
mod output;
mod program;
mod progress;
mod reduce;
mod results;

use std::marker::PhantomData;
use std::sync::Arc;

pub use counters::Counters;
pub use emitter::{Emitter, Task};
pub use input::Input;
pub use map::Records;
pub use mapped::Mapped;
use mapped::Stages;
pub use output::Output;
use overhand_formats::ifile::RecordTypes;
use overhand_job::keys;
use overhand_job::{Control, Event, Settings};
use overhand_shuffle as engine;
use program::Recipe;
pub use program::{Program, ProgramBuilder};
pub use progress::JobProgress;
pub use reduce::Groups;
pub use results::Results;

use crate::rules::catching_panics;
use crate::{Cancel, Error, Key, Value};

/// A job that gives records of keys `K` and values `V`, and is ready to run.
///
/// It prints nothing and handles no signals. A task that fails or panics is tried again, up to four
/// times in all, so closures should have no effects but through their [`Emitter`].
#[must_use = "a job does nothing until it is run"]
pub struct Job<K, V> {
    untyped: Untyped,
    types: PhantomData<fn() -> (K, V)>,
}

struct Untyped {
    stages: Stages,
    output_types: RecordTypes,
    settings: Settings,
    control: Control,
    /// How another process can build this job, if a [`Program`] made it.
    recipe: Option<Recipe>,
}

impl<K: Key, V: Value> Job<K, V> {
    fn new(stages: Stages) -> Self {
        let (settings, control) = (Settings::new(), Control::default());
        let untyped =
            Untyped { stages, output_types: types::<K, V>(), settings, control, recipe: None };
        Self { untyped, types: PhantomData }
    }

    /// Sets any of the settings that `overhand settings` lists, or one of your own for
    /// [`Task::setting`]. A bad value is refused when the job is run.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.untyped.settings.set(name, value);
        self
    }

    /// Sets the number of reducers, each of which writes one part of the output. The default is 1.
    pub fn reducers(self, count: u32) -> Self {
        self.set(keys::REDUCES.name(), count)
    }

    /// Sets the bytes that all the job's buffers may take together. The default follows the limit
    /// of the machine, the cgroup or Slurm.
    pub fn memory(self, bytes: usize) -> Self {
        self.set(keys::MEMORY.name(), bytes)
    }

    /// Stops the job when `cancel` is raised.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.untyped.control.cancel = cancel.0.clone();
        self
    }

    /// Calls `callback` when the job starts, and each time a task is done.
    pub fn on_progress(mut self, callback: impl FnMut(&JobProgress) + Send + 'static) -> Self {
        self.untyped.control.observers.push(Arc::new(progress::Watcher::new(callback)));
        self
    }

    /// Calls `callback` with each warning, such as that of a setting that has no effect.
    pub fn on_warning(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.untyped.control.observers.push(Arc::new(move |event: Event| {
            if let Event::Warning(text) = event {
                callback(text);
            }
        }));
        self
    }

    /// Runs the job. Its output appears whole, with a `_SUCCESS` file, or not at all.
    pub fn run(self, output: Output) -> Result<Counters, Error> {
        self.untyped.run(output).map_err(Error::new)
    }

    /// Runs the job, and gives its records, one part after another. They wait in scratch files.
    pub fn results(self) -> Result<Results<K, V>, Error> {
        Results::of(self.untyped).map_err(Error::new)
    }
}

impl Untyped {
    fn run(mut self, output: Output) -> engine::Result<Counters> {
        let control = overhand_report::recording(self.control.clone());
        // Planning calls the user's closures too, outside any task.
        let run = || overhand_executor::run(&self.prepare(output)?, &control);
        let outcome = catching_panics(run)?;
        Ok(Counters(outcome.counters))
    }

    /// Completes the settings.
    fn prepare(&mut self, mut output: Output) -> engine::Result<overhand_job::Job> {
        self.settings.expand()?;
        self.stages.check_classes(&self.settings)?;
        if !overhand_executor::placement(&self.settings).has_cluster_file_system {
            output.folder = overhand_job::input::locate(&output.folder, &self.control.disk)?;
        }
        self.settings.set(keys::TYPED_OUTPUT.name(), output.form.name());
        if self.stages.reducer.is_none() {
            self.settings.set(keys::REDUCES.name(), 0);
        }
        // A local job needs no recipe, but a resume should see it if there is one.
        Recipe::store(self.recipe.take(), &mut self.settings)
            .or_else(|error| if self.is_local() { Ok(()) } else { Err(error) })?;
        self.to_engine(output)
    }

    fn is_local(&self) -> bool {
        overhand_executor::placement(&self.settings).is_in_process
    }

    /// Whether what the mappers emit is the output. Settings can ask that of any job, as in Hadoop.
    fn is_map_only(&self) -> bool {
        self.settings.or_default(&keys::REDUCES) == 0
    }

    fn to_engine(&self, output: Output) -> engine::Result<overhand_job::Job> {
        let types = if self.is_map_only() { self.stages.types } else { self.output_types };
        self.stages.to_engine(self.settings.clone(), output.to_engine(types, &self.settings))
    }
}

/// The engine's form of `job`, so that the binary shows an example's progress as it does any job's.
pub fn engine_job<K, V>(mut job: Job<K, V>, output: Output) -> Result<overhand_job::Job, Error> {
    job.untyped.prepare(output).map_err(Error::new)
}

fn types<K: Key, V: Value>() -> RecordTypes {
    RecordTypes { key: K::WRITABLE, value: V::writable() }
}

opaque_debug!(Job<K, V>);
