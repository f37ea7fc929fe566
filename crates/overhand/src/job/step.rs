//! One step of a pipeline: a job's code with its types put away, and what can run it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use overhand_formats::ifile::RecordTypes;
use overhand_job::input::InputFormat;
use overhand_job::output::OutputFormat;
use overhand_job::{Counters, Identity, KeyText, Mapper, Partitioning, Reducer, Settings, keys};
use overhand_shuffle::{Error, Grouping, KeyOrder, Partitioner, Result, Sink, TotalOrder};

/// Runs steps for a plan that needs their output. In a cluster's worker it only counts them.
pub(crate) trait Runner {
    /// Runs `step`, and returns its records as SequenceFiles of raw keys and values.
    fn store(&mut self, step: Step) -> Result<InputFiles>;

    /// Stores what `fill` emits, in the same form.
    fn store_records(
        &mut self,
        fill: &mut dyn FnMut(&mut dyn Sink) -> Result<()>,
    ) -> Result<InputFiles>;

    /// The counters of each step so far.
    fn history(&self) -> &[Counters];
}

/// Something that is known only once earlier steps have run.
pub(crate) type Deferred<T> = Box<dyn FnOnce(&mut dyn Runner) -> Result<T> + Send>;

type BuildFormat = Arc<dyn Fn(&Settings) -> Arc<dyn InputFormat> + Send + Sync>;

/// Some paths, and how to read them.
#[derive(Clone)]
pub(crate) struct InputFiles {
    pub paths: Vec<OsString>,
    format: BuildFormat,
    /// Keeps an earlier step's output from being removed.
    pub hold: Option<Arc<dyn Send + Sync>>,
}

impl InputFiles {
    pub fn new(
        paths: Vec<OsString>,
        format: impl Fn(&Settings) -> Arc<dyn InputFormat> + Send + Sync + 'static,
    ) -> Self {
        Self { paths, format: Arc::new(format), hold: None }
    }
}

pub(crate) struct MapInput {
    pub files: InputFiles,
    pub mapper: Arc<dyn Mapper>,
}

/// The output of a pipeline, and the step that will write it.
pub(crate) struct PendingOutput {
    pub destination: Destination,
    pub plan: Deferred<Step>,
}

/// A folder, and the format of its part files.
pub(crate) struct Destination {
    pub folder: PathBuf,
    pub format: Box<dyn Fn(&Settings) -> OutputFormat + Send>,
    /// Whether the step's settings make the output one file, which replaces any that is there.
    pub replaces_file: bool,
}

impl Destination {
    pub fn new(
        folder: PathBuf,
        format: impl Fn(&Settings) -> OutputFormat + Send + 'static,
    ) -> Self {
        Self { folder, format: Box::new(format), replaces_file: false }
    }
}

pub(crate) enum Parts {
    Hashed,
    Sampled,
    Cut(Vec<Vec<u8>>),
    Custom(Arc<dyn Partitioner>),
}

pub(crate) struct Step {
    /// The lock only makes a job `Sync`. Running the step takes the inputs out.
    pub inputs: Mutex<Option<Deferred<Vec<MapInput>>>>,
    /// The types that the mappers emit.
    pub types: RecordTypes,
    pub combiner: Option<Arc<dyn Reducer>>,
    pub parts: Parts,
    pub order: KeyOrder,
    pub grouping: Option<Arc<dyn Grouping>>,
    /// `None` for a map-only step.
    pub reducer: Option<Arc<dyn Reducer>>,
    /// Whether later code reads the reducer's records, so that no setting may leave the reducer out.
    pub needs_reducer: bool,
    pub key_text: Option<KeyText>,
    /// The job's name, if no setting gives one.
    pub default_name: Option<String>,
    /// The step's own settings, which override the pipeline's.
    pub settings: Settings,
}

impl Step {
    pub fn map_only(inputs: Deferred<Vec<MapInput>>, types: RecordTypes) -> Self {
        Self {
            inputs: Mutex::new(Some(inputs)),
            types,
            combiner: None,
            parts: Parts::Hashed,
            order: KeyOrder::of(types.key),
            grouping: None,
            reducer: None,
            needs_reducer: false,
            key_text: None,
            default_name: None,
            settings: Settings::new(),
        }
    }

    pub fn reduced_by(self, reducer: impl Reducer + 'static) -> Self {
        Self { reducer: Some(Arc::new(reducer)), needs_reducer: true, ..self }
    }

    /// Runs the earlier steps that this one reads, and returns its inputs.
    pub fn take_inputs(&mut self, runner: &mut dyn Runner) -> Result<Vec<MapInput>> {
        let inputs = self.inputs.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        inputs.expect("a step runs once")(runner)
    }

    /// The settings that the step runs with, given the pipeline's.
    pub fn settings_over(&self, pipeline: &Settings) -> Result<Settings> {
        let mut settings = pipeline.clone();
        settings.extend(self.settings.iter());
        settings.expand()?;
        self.check_classes(&settings)?;
        if let Some(name) = self.default_name.as_ref().filter(|_| !settings.is_set(&keys::JOB_NAME))
        {
            settings.set(keys::JOB_NAME.name(), name);
        }
        if self.reducer.is_none() {
            settings.set(keys::REDUCES.name(), 0);
        } else if self.needs_reducer && settings.or_default(&keys::REDUCES) == 0 {
            return Err(Error::invalid("a job with no reducers cannot give reduced records"));
        }
        Ok(settings)
    }

    /// Refuses a class for a step that the job's code decides.
    fn check_classes(&self, settings: &Settings) -> Result<()> {
        let partitioners: &[&str] = match self.parts {
            Parts::Hashed => &["HashPartitioner", TOTAL_ORDER],
            Parts::Sampled | Parts::Cut(_) => &[TOTAL_ORDER],
            Parts::Custom(_) => &[],
        };
        let is_obeyed = partitioners.iter().any(|name| names_partitioner(settings, name));
        let others = [
            keys::MAPPER_CLASS,
            keys::COMBINER_CLASS,
            keys::REDUCER_CLASS,
            keys::KEY_COMPARATOR_CLASS,
            keys::GROUP_COMPARATOR_CLASS,
            keys::COMBINER_GROUP_COMPARATOR_CLASS,
        ];
        let mut refused = (!is_obeyed).then_some(keys::PARTITIONER_CLASS).into_iter().chain(others);
        refused.try_for_each(|key| match settings.value(&key) {
            None => Ok(()),
            Some(class) => Err(Error::invalid(format!(
                "{key} cannot be {class}: this job's code decides that; `overhand streaming` \
                 takes Hadoop's classes"
            ))),
        })
    }

    pub fn to_engine(
        &self,
        inputs: &[MapInput],
        settings: Settings,
        output: overhand_job::Output,
    ) -> Result<overhand_job::Job> {
        let partitioning = match &self.parts {
            Parts::Hashed if names_partitioner(&settings, TOTAL_ORDER) => Partitioning::TotalOrder,
            Parts::Hashed => Partitioning::Hash,
            Parts::Sampled => Partitioning::TotalOrder,
            Parts::Custom(partitioner) => Partitioning::Custom(partitioner.clone()),
            Parts::Cut(cuts) => {
                let (count, reducers) = (cuts.len(), settings.or_default(&keys::REDUCES) as usize);
                if (1..=count).contains(&reducers) {
                    let problem = format!("{count} cuts need more than {reducers} reducers");
                    return Err(Error::invalid(problem));
                }
                Partitioning::Custom(Arc::new(TotalOrder::new(self.order.clone(), cuts)?))
            }
        };
        let input = |MapInput { files, mapper }: &MapInput| overhand_job::Input {
            paths: files.paths.clone(),
            format: (files.format)(&settings),
            mapper: mapper.clone(),
        };
        let inputs = inputs.iter().map(input).collect();
        Ok(overhand_job::Job {
            partitioning,
            order: self.order.clone(),
            grouping: self.grouping.clone(),
            combiner: self.combiner.clone(),
            reducer: self.reducer.clone().unwrap_or(Arc::new(Identity)),
            key_text: self.key_text.clone(),
            ..overhand_job::Job::new(settings, inputs, self.types, output)
        })
    }
}

const TOTAL_ORDER: &str = "TotalOrderPartitioner";

/// Whether the settings name this partitioner, alone or in a package of Hadoop's.
fn names_partitioner(settings: &Settings, name: &str) -> bool {
    let class = settings.get(keys::PARTITIONER_CLASS.name()).unwrap_or_default();
    class.trim().strip_suffix(name).is_some_and(|package| {
        package.is_empty() || package.starts_with("org.apache.hadoop.") && package.ends_with('.')
    })
}
