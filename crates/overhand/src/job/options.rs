//! How a job or a pipeline is run.

use std::sync::Arc;

use overhand_job::{Control, Observer, Settings, keys};
use overhand_shuffle::{Error, Result};

use crate::Budget;

#[derive(Default)]
pub(crate) struct Options {
    pub settings: Settings,
    pub control: Control,
    pub budget: Option<Budget>,
    /// Hears each event after the recorder, so it finds the record of a step that is being published.
    pub after_recorder: Option<Arc<dyn Observer>>,
    /// How another process can build the job, if a `Program` made it.
    pub recipe: Option<Recipe>,
}

/// The name of a function that builds a job, and its arguments as JSON.
pub(crate) struct Recipe {
    pub name: String,
    pub arguments: serde_json::Result<String>,
}

impl Options {
    /// Puts the recipe in a step's settings, which travel to the workers. A local step needs no
    /// recipe, but a resume should see it if there is one.
    pub fn store_recipe(&self, settings: &mut Settings) -> Result<()> {
        let problem = match &self.recipe {
            Some(Recipe { name, arguments: Ok(arguments) }) => {
                settings
                    .set(keys::TYPED_JOB.name(), name)
                    .set(keys::TYPED_ARGUMENTS.name(), arguments);
                return Ok(());
            }
            _ if overhand_executor::placement(settings).is_in_process => return Ok(()),
            Some(Recipe { arguments: Err(cause), .. }) => {
                format!("cannot send the job's arguments: {cause}")
            }
            None => "to run on a cluster, a job must be made by `overhand::Program::job`, and a \
                     pipeline by `overhand::Program::pipeline`"
                .to_owned(),
        };
        Err(Error::invalid(problem))
    }
}

/// Where tasks run. A cluster needs the `cluster` feature, and a [`Program`](crate::Program).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Executor {
    /// On threads of this process.
    #[default]
    Local,
    /// In the Slurm allocation that this process is in, or else in job arrays.
    Slurm,
    /// In the containers of a Hadoop cluster.
    Yarn,
}

impl Executor {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Slurm => "slurm",
            Self::Yarn => "yarn",
        }
    }
}

/// Keeps overhand from changing the settings of glibc's allocator, for the rest of the process.
///
/// Otherwise the first job fixes the allocator's thresholds so that freed buffers go back to the
/// system, and limits its arenas under `ulimit -v`. Without that, memory that overhand has freed may
/// stay resident, so the process can pass a job's memory bound.
pub fn keep_allocator_settings() {
    overhand_job::allocator::keep_settings();
}

/// The methods that a job and a pipeline share, given the path to their [`Options`].
macro_rules! option_methods {
    ($($field:ident).+) => {
        /// Sets any of the settings that `overhand settings` lists, or one of your own for
        /// [`Task::setting`](crate::Task::setting). A bad value is refused at the start of the run.
        pub fn set(mut self, name: &str, value: impl ToString) -> Self {
            self.$($field).+.settings.set(name, value);
            self
        }

        /// Sets the number of reducers, each of which writes one part of the output. The default is 1.
        pub fn reducers(self, count: u32) -> Self {
            self.set(overhand_job::keys::REDUCES.name(), count)
        }

        /// Sets the bytes that all buffers may take together. The default follows the limit of the
        /// machine, the cgroup or Slurm.
        pub fn memory(self, bytes: usize) -> Self {
            self.set(overhand_job::keys::MEMORY.name(), bytes)
        }

        /// Draws memory from `budget`, which sorters and other jobs may share, in place of
        /// [`Self::memory`]. Each step takes half of what is free when it starts, but at least 16 MiB,
        /// and gives that back when it ends.
        pub fn budget(mut self, budget: &crate::Budget) -> Self {
            self.$($field).+.budget = Some(budget.clone());
            self
        }

        /// Chooses where tasks run.
        pub fn executor(self, executor: crate::Executor) -> Self {
            self.set(overhand_job::keys::EXECUTOR.name(), executor.name())
        }

        /// Whether finished steps and tasks are kept beside the output until the run succeeds, so that
        /// running the same program again after a failure does only the rest.
        pub fn resume(self, resume: bool) -> Self {
            self.set(overhand_job::keys::RESUME.name(), resume)
        }

        /// Stops the run when `cancel` is raised.
        pub fn cancel_on(mut self, cancel: &crate::Cancel) -> Self {
            self.$($field).+.control.cancel = cancel.0.clone();
            self
        }

        /// Calls `callback` when a step starts, and each time a task is done.
        pub fn on_progress(self, mut callback: impl FnMut(&crate::JobProgress) + Send + 'static) -> Self {
            self.watched(move |_, progress| callback(progress))
        }

        fn watched(mut self, callback: impl FnMut(u32, &crate::JobProgress) + Send + 'static) -> Self {
            let watcher = super::progress::Watcher::new(callback);
            self.$($field).+.control.observers.push(std::sync::Arc::new(watcher));
            self
        }

        /// Keeps one line of progress up to date on stderr, if that is a terminal.
        pub fn show_progress(self) -> Self {
            self.watched(super::progress::status_line())
        }

        /// Calls `callback` with each warning, such as that of a setting that has no effect.
        pub fn on_warning(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
            let observer = move |event: overhand_job::Event| {
                if let overhand_job::Event::Warning(text) = event {
                    callback(text);
                }
            };
            self.$($field).+.control.observers.push(std::sync::Arc::new(observer));
            self
        }
    };
}

pub(super) use option_methods;
