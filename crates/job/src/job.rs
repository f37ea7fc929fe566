//! What a face hands to an executor.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use overhand_formats::ifile::RecordTypes;
use overhand_shuffle::{Grouping, Groups, KeyOrder, Partitioner, Result, Sink};

use crate::input::{InputFormat, RecordReader, SplitRule};
use crate::output::OutputFormat;
use crate::{Code, Settings, Task, ThisProgram};

/// A job's code and settings. It holds code, so it is never stored: a worker on another machine
/// builds it again, and takes the rest from the [`crate::Plan`].
#[derive(Clone)]
pub struct Job {
    pub settings: Settings,
    /// Which of Hadoop's APIs the job stands for. It decides splits and the names of part files.
    pub api: SplitRule,
    pub inputs: Vec<Input>,
    /// The types that mappers emit.
    pub types: RecordTypes,
    pub partitioning: Partitioning,
    pub order: KeyOrder,
    pub grouping: Option<Arc<dyn Grouping>>,
    pub combiner: Option<Arc<dyn Reducer>>,
    pub combiner_grouping: Option<Arc<dyn Grouping>>,
    /// The reducer, which is not used when the settings ask for no reducers.
    pub reducer: Arc<dyn Reducer>,
    pub output: Output,
    /// Shows a key in the report, where the key's type alone does not say how to.
    pub key_text: Option<KeyText>,
    /// Values that may be secrets, such as a script's arguments, each after the name that it is given
    /// under, which may be empty. The job's record hides those that are.
    pub private: Vec<(String, String)>,
    /// What must be unchanged, beside the settings and the input, for a resume to reuse a task.
    pub code: Arc<dyn Code>,
    /// How many descriptors the job's code may hold in one task, such as the pipes to its scripts.
    pub open_files: usize,
}

/// Turns a key into text for a report, if it can.
pub type KeyText = Arc<dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync>;

impl Job {
    /// A job that sorts what its mappers emit, in the key type's own order, and writes it out.
    pub fn new(settings: Settings, inputs: Vec<Input>, types: RecordTypes, output: Output) -> Self {
        Self {
            settings,
            api: SplitRule::NewApi,
            inputs,
            types,
            partitioning: Partitioning::Hash,
            order: KeyOrder::of(types.key),
            grouping: None,
            combiner: None,
            combiner_grouping: None,
            reducer: Arc::new(Identity),
            output,
            key_text: None,
            private: Vec::new(),
            code: Arc::new(ThisProgram),
            open_files: 0,
        }
    }
}

#[derive(Clone)]
pub struct Input {
    /// Files, folders and globs. None, for a format that invents its splits.
    pub paths: Vec<OsString>,
    pub format: Arc<dyn InputFormat>,
    pub mapper: Arc<dyn Mapper>,
}

#[derive(Clone)]
pub struct Output {
    /// The output folder, which must not exist yet.
    pub folder: PathBuf,
    pub format: OutputFormat,
    /// Whether a part without records gets no file.
    pub lazy: bool,
}

#[derive(Clone)]
pub enum Partitioning {
    /// Hadoop's hash of the key.
    Hash,
    /// Ranges of keys, from the partition file or, if there is none, from a sample.
    TotalOrder,
    Custom(Arc<dyn Partitioner>),
}

/// The body of a map task. It owns the loop, so that it can move records in blocks.
pub trait Mapper: Send + Sync {
    fn map(&self, task: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()>;

    /// Whether the mapper runs in this process. A script is started for each split, and sees its ends.
    fn is_native(&self) -> bool {
        true
    }

    /// Whether one map may call the mapper for several splits. If so, the mapper must go by
    /// [`Task::split_number`] and [`Task::piece`], and never by the map's own number.
    fn can_share_a_map(&self) -> bool {
        self.is_native()
    }
}

/// The body of a reduce task, or a combiner.
pub trait Reducer: Send + Sync {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()>;

    /// Whether the reducer keeps nothing from one key to the next. Such a reducer may be called for
    /// many ranges of a partition's keys, on several threads at once.
    fn is_stateless(&self) -> bool {
        false
    }

    /// If the reducer reads a piece of input for each group: about the most that its reader holds.
    /// The groups of a stateless one are then shared among the threads one by one.
    fn reader_memory(&self) -> Option<usize> {
        None
    }

    /// Whether, as a combiner, the reducer ignores the order of values.
    fn is_commutative(&self) -> bool {
        false
    }
}

/// The mapper and the reducer that pass every record on.
pub struct Identity;

impl Mapper for Identity {
    fn map(&self, _: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()> {
        while let Some((key, value)) = input.next()? {
            out.emit(key, value)?;
        }
        Ok(())
    }
}

impl Reducer for Identity {
    fn reduce(&self, _: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        while let Some((key, value)) = groups.next_record()? {
            out.emit(key, value)?;
        }
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        true
    }
}
