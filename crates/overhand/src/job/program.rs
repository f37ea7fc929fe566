//! Jobs that another process can build again.

use std::any::{TypeId, type_name};
use std::process;

use overhand_executor::Worker;
use overhand_job::{Plan, keys};
use overhand_shuffle::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::options::Recipe;
use super::output::{Form, Output};
use super::pipeline::Pipeline;
use super::run;
use super::step::PendingOutput;
use super::typed_job::Job;
use crate::{Key, Value};

/// The jobs of a program that can run on a cluster.
///
/// Closures cannot be sent to another machine. So a cluster's workers start the same executable,
/// and build the job again from a function and its arguments. Name those functions at the top of
/// `main`. A worker does its tasks inside [`start`](ProgramBuilder::start) and exits there, so it
/// reaches any job of a chain, and repeats nothing else that `main` does.
///
/// ```no_run
/// use overhand::{Input, Job, Output, Program};
///
/// fn long_lines((path, least): (String, usize)) -> Job<String, ()> {
///     Input::lines(path)
///         .map(move |line, out| if line.len() >= least { out.emit(line, ()) } else { Ok(()) })
///         .sorted()
/// }
///
/// fn main() -> Result<(), overhand::Error> {
///     let program = Program::builder().job(long_lines).start();
///     println!("Only the user's own process prints this.");
///     program
///         .job(long_lines, ("books".into(), 80))
///         .set("overhand.executor", "slurm")
///         .run(Output::text("long"))?;
///     Ok(())
/// }
/// ```
pub struct Program {
    functions: Vec<Function>,
}

/// The functions of a [`Program`], from [`Program::builder`].
#[must_use = "call `start`"]
pub struct ProgramBuilder(Program);

struct Function {
    id: TypeId,
    /// The same in every process of one executable, and unique in the program.
    name: String,
    build: Box<BuildFromJson>,
}

/// Builds the outputs of a job or a pipeline from its arguments, for the worker of this plan.
type BuildFromJson = dyn Fn(&str, &Plan) -> Result<Vec<PendingOutput>> + Send + Sync;

impl Program {
    /// A program with no jobs yet.
    pub fn builder() -> ProgramBuilder {
        ProgramBuilder(Self { functions: Vec::new() })
    }

    /// The job that `function` makes of `arguments`. Settings added to it reach the workers too.
    ///
    /// # Panics
    /// If `function` was not given to [`ProgramBuilder::job`].
    pub fn job<F, A, K, V>(&self, function: F, arguments: A) -> Job<K, V>
    where
        F: Fn(A) -> Job<K, V> + 'static,
        A: Serialize,
    {
        let recipe = self.recipe::<F>(&arguments);
        let mut job = function(arguments);
        job.untyped.options.recipe = Some(recipe);
        job
    }

    /// The pipeline that `function` makes of `arguments`. Settings added to it reach the workers too,
    /// but outputs do not: `function` must give them all.
    ///
    /// # Panics
    /// If `function` was not given to [`ProgramBuilder::pipeline`].
    pub fn pipeline<F, A>(&self, function: F, arguments: A) -> Pipeline
    where
        F: Fn(A) -> Pipeline + 'static,
        A: Serialize,
    {
        let recipe = self.recipe::<F>(&arguments);
        let mut pipeline = function(arguments);
        pipeline.options.recipe = Some(recipe);
        pipeline
    }

    fn recipe<F: 'static>(&self, arguments: &impl Serialize) -> Recipe {
        let Some(known) = self.functions.iter().find(|known| known.id == TypeId::of::<F>()) else {
            panic!("`{}` was not named before the program's `start`", type_name::<F>())
        };
        Recipe { name: known.name.clone(), arguments: serde_json::to_string(arguments) }
    }

    /// Builds the job of `plan` again, in a worker.
    fn rebuild(&self, plan: &Plan) -> Result<overhand_job::Job> {
        let stored = |key| plan.settings.value(key).unwrap_or_default();
        let (name, arguments): (String, _) =
            (stored(&keys::TYPED_JOB), stored(&keys::TYPED_ARGUMENTS));
        let function = self.functions.iter().find(|function| function.name == name);
        let function = function.ok_or_else(|| {
            Error::invalid(format!(
                "this program has no job {name:?}; was it built again meanwhile?"
            ))
        })?;
        run::rebuild((function.build)(&arguments, plan)?, plan)
    }
}

impl ProgramBuilder {
    /// Adds a function that builds a job. It must build the same job whenever it is given the same
    /// arguments, so it may capture nothing.
    pub fn job<F, A, K: Key, V: Value>(self, function: F) -> Self
    where
        F: Fn(A) -> Job<K, V> + Send + Sync + 'static,
        A: DeserializeOwned,
    {
        self.add::<F, A>(move |arguments, plan| {
            let output = Output { folder: plan.output.clone(), form: Form::of(&plan.settings) };
            let mut job = function(arguments).untyped;
            job.options.settings = plan.settings.clone();
            Ok(vec![job.writing(output)?.0])
        })
    }

    /// Adds a function that builds a pipeline, under the same rule as [`Self::job`]. A worker calls
    /// it, and the closures of its loops, again.
    pub fn pipeline<F, A>(self, function: F) -> Self
    where
        F: Fn(A) -> Pipeline + Send + Sync + 'static,
        A: DeserializeOwned,
    {
        self.add::<F, A>(move |arguments, _| Ok(function(arguments).outputs))
    }

    fn add<F: 'static, A: DeserializeOwned>(
        mut self,
        build: impl Fn(A, &Plan) -> Result<Vec<PendingOutput>> + Send + Sync + 'static,
    ) -> Self {
        const { assert!(size_of::<F>() == 0, "give the name of a function, which captures nothing") };
        let unreadable =
            |cause| Error::invalid(format!("cannot read the job's arguments: {cause}"));
        let functions = &mut self.0.functions;
        functions.push(Function {
            id: TypeId::of::<F>(),
            name: format!("{}#{}", type_name::<F>(), functions.len()),
            build: Box::new(move |json, plan| {
                build(serde_json::from_str(json).map_err(unreadable)?, plan)
            }),
        });
        self
    }

    /// In a worker, runs its tasks and exits the process. Anywhere else, returns at once.
    pub fn start(self) -> Program {
        let work = |worker: Worker| {
            let job = self.0.rebuild(worker.plan())?;
            worker.run(&job)
        };
        match Worker::from_env().and_then(|worker| worker.map(work).transpose()) {
            Ok(None) => self.0,
            Ok(Some(())) => process::exit(0),
            Err(error) => {
                eprintln!("error: {error}");
                process::exit(1)
            }
        }
    }
}

opaque_debug!(Program);
opaque_debug!(ProgramBuilder);
