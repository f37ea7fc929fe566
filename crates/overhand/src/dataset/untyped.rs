//! A dataset's steps in the engine's own terms, for the binary's Python face, whose records are bytes
//! and cross in batches. None of this is part of the API.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use overhand_job::input::{InputFormat, RecordReader};
use overhand_job::output::OutputFormat;
use overhand_job::{Control, Observer, Settings, keys};
use overhand_shuffle::{Error, Groups};

use super::branch::{Branch, EncodedBranch, Origin, RecordForm};
use super::keyed::after_shuffle;
use super::node::encode_values;
use crate::job::{Destination, InputFiles, PendingOutput, Runner};
use crate::{Collector, Dataset, Emitter, Key, Mapped, Pipeline, Task, TaskError, TaskResult};

/// Where a record lies in a dataset: the number of a task, and an offset in its file.
pub type Position = (u32, u64);

/// What `read` makes of each split's reader.
pub fn read<T: 'static>(
    paths: Vec<OsString>,
    format: impl Fn(&Settings) -> Arc<dyn InputFormat> + Send + Sync + 'static,
    read: impl Fn(&mut dyn RecordReader, &mut Collector<'_, T>) -> TaskResult + Send + Sync + 'static,
) -> Dataset<T> {
    Dataset::in_files(Branch::of_files(
        InputFiles::new(paths, format),
        move |reader, state, next| Collector::lend(state, next, |out| read(reader, out)),
    ))
}

/// Lets each item become any number of records for a shuffle.
pub fn emit<T: 'static, K: Key>(
    items: Dataset<T>,
    emit: impl Fn(T, &mut Emitter<'_, K, Vec<u8>>) -> TaskResult + Send + Sync + 'static,
) -> Mapped<K, Vec<u8>> {
    items.emit_with(Arc::new(emit))
}

/// What `reduce` makes of each range of the sorted records.
pub fn reduce<K: Key, T: 'static>(
    mapped: Mapped<K, Vec<u8>>,
    reduce: impl Fn(&mut Groups<'_>, &mut Collector<'_, T>) -> TaskResult + Send + Sync + 'static,
) -> Dataset<T> {
    after_shuffle(mapped, reduce)
}

/// Tells the report the name of the shuffle that `items` come from, and how to show its keys.
pub fn describe<T: 'static>(
    items: Dataset<T>,
    name: String,
    key_text: fn(&[u8]) -> Option<Vec<u8>>,
) -> Dataset<T> {
    Dataset::planned_by(move |runner| {
        let mut branches = items.plan(runner)?;
        if let [Branch { origin: Origin::Shuffle { step, .. }, .. }] = &mut branches[..] {
            step.default_name = Some(name);
            step.key_text = Some(Arc::new(key_text));
        }
        Ok(branches)
    })
}

/// Stores the records, and gives each with its position. Unlike [`Dataset::with_ids`], this leaves an
/// earlier reducer on every core, and a sample of the result sees positions from all of it.
pub fn with_positions(records: Dataset<Vec<u8>>) -> Dataset<(Position, Vec<u8>)> {
    Dataset::planned_by(|runner| {
        let step = EncodedBranch::into_step(encode_values(records.plan(runner)?));
        Ok(vec![Branch::of_files(runner.store(step)?, |reader, state, next| {
            while let Some((_, record)) = reader.next().map_err(TaskError)? {
                let record = record.to_vec();
                next(((state.task.split_number(), reader.position().1), record))?;
            }
            Ok(())
        })])
    })
}

/// A pipeline whose last step has `settings` of its own, and writes the values that `emit` gives.
pub fn write<T: 'static>(
    items: Dataset<T>,
    (path, format): (PathBuf, OutputFormat),
    settings: Settings,
    emit: impl Fn(T, &mut Emitter<'_, (), Vec<u8>>) -> TaskResult + Send + Sync + 'static,
) -> Pipeline {
    let replaces_file = settings.or_default(&keys::OUTPUT_REPLACE);
    let plan = move |runner: &mut dyn Runner| {
        let (emit, branches) = (Arc::new(emit), items.plan(runner)?.into_iter());
        let branches = branches.map(|it| it.encode(RecordForm::Bytes, emit.clone()));
        let mut step = EncodedBranch::into_step(branches.collect());
        step.settings.extend(settings.iter());
        Ok(step)
    };
    let destination =
        Destination { replaces_file, ..Destination::new(path, move |_| format.clone()) };
    Pipeline::new(PendingOutput { destination, plan: Box::new(plan) })
}

/// Runs `pipeline`. `after_recorder` can read a step's record while that is being published.
pub fn run(
    mut pipeline: Pipeline,
    (settings, control): (Settings, Control),
    after_recorder: Arc<dyn Observer>,
) -> Result<overhand_job::Counters, crate::Error> {
    let options = &mut pipeline.options;
    (options.settings, options.control) = (settings, control);
    options.after_recorder = Some(after_recorder);
    pipeline.run().map(|counters| counters.0)
}

/// The task with all that the API leaves out.
pub fn engine_task(task: Task<'_>) -> &overhand_job::Task {
    task.engine_task()
}

/// Keeps the error's kind, and whether it is retried. `?` would make it the user's error.
pub fn task_error(error: Error) -> TaskError {
    TaskError(error)
}

/// The API's form of the engine's flag.
pub fn cancel(flag: &overhand_shuffle::Cancel) -> crate::Cancel {
    crate::Cancel(flag.clone())
}
