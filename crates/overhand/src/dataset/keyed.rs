//! The verbs on pairs that bring a key's values together, and the way to and from a typed job.

use std::sync::Arc;

use overhand_job::{Mapper, Reducer};
use overhand_shuffle::{self as engine, Result, Sink};

use super::branch::{Branch, Emit, RecordForm};
use super::collector::{Collector, Next};
use super::node::Dataset;
use crate::decoded::{Reader, read_record};
use crate::encoder::Fold;
use crate::error::Latch;
use crate::job::{InputFiles, MapInput, Step, decode_pair};
use crate::{Job, Key, Mapped, TaskError, TaskResult, Value, Values};

impl<T: 'static> Dataset<T> {
    /// Pairs each record with its key.
    pub fn key_by<K: Key>(self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Dataset<(K, T)> {
        self.map(move |record| (key(&record), record))
    }

    /// Each different record once. With one reducer, they are in order.
    #[track_caller]
    pub fn distinct(self) -> Self
    where
        T: Key,
    {
        self.map(|record| (record, ())).reduce_by_key(|(), ()| ()).map(|(record, ())| record)
    }

    /// The records on their way to a shuffle, as `emit` encodes them.
    pub(super) fn emit_with<K: Key, V: Value>(self, emit: Emit<T, K, V>) -> Mapped<K, V> {
        Mapped::new(Box::new(move |runner, fold| {
            let form = || fold.clone().map_or(RecordForm::Bytes, RecordForm::Folded);
            let branches = self.plan(runner)?.into_iter();
            branches.map(|branch| branch.encode(form(), emit.clone()).into_input(runner)).collect()
        }))
    }
}

impl<K: Key, V: 'static> Dataset<(K, V)> {
    /// Replaces each value by what `map` makes of it.
    pub fn map_values<U: 'static>(
        self,
        map: impl Fn(V) -> U + Send + Sync + 'static,
    ) -> Dataset<(K, U)> {
        self.map(move |(key, value)| (key, map(value)))
    }
}

impl<K: Key, V: Value> Dataset<(K, V)> {
    /// One pair for each key, whose value is its values folded together in order. Folding starts
    /// before the shuffle, so `fold` must be associative. A sum of floats is not quite: for the same
    /// bytes every time, add those up in [`Self::reduce_groups`].
    #[track_caller]
    pub fn reduce_by_key(self, fold: impl Fn(&mut V, V) + Send + Sync + 'static) -> Self {
        let fold: Fold<V> = Arc::new(fold);
        let mapped = self.into_mapped().combine_shared(fold.clone());
        after_shuffle(mapped, move |groups, out| {
            let mut record = (None, None);
            while read_record(groups, Some(&fold), &mut record).map_err(TaskError)? {
                record.0.take().zip(record.1.take()).map_or(Ok(()), |pair| out.emit(pair))?;
            }
            Ok(())
        })
    }

    /// Calls `reduce` for each key, with its values in their order here. The values are streamed, so
    /// a key may have more than fit in memory.
    #[track_caller]
    pub fn reduce_groups<U: 'static>(
        self,
        reduce: impl Fn(&K, Values<'_, K, V>, &mut Collector<'_, U>) -> TaskResult
        + Send
        + Sync
        + 'static,
    ) -> Dataset<U> {
        after_shuffle(self.into_mapped(), move |groups, out| {
            let mut reader = Reader::new(None);
            let mut outcome = Ok(());
            while outcome.is_ok()
                && reader.advance(groups).map_err(TaskError)?
                && let Some((key, values)) = reader.current(groups)
            {
                outcome = reduce(key, values, out);
            }
            reader.check().map_err(TaskError).and(outcome)
        })
    }

    /// These pairs as the input of a typed job, for a secondary sort or a partitioner of your own.
    /// [`Job::into_dataset`] leads back.
    pub fn into_mapped(self) -> Mapped<K, V> {
        self.emit_with(Arc::new(|(key, value): (K, V), out| out.emit(key, value)))
    }
}

/// What `reduce` makes of the sorted records. It may be called for many ranges of keys at once.
#[track_caller]
pub(super) fn after_shuffle<K: Key, V: Value, U: 'static>(
    mapped: Mapped<K, V>,
    reduce: impl Fn(&mut engine::Groups<'_>, &mut Collector<'_, U>) -> TaskResult
    + Send
    + Sync
    + 'static,
) -> Dataset<U> {
    let branch = Branch::of_shuffle(named_step(mapped), true, move |groups, state, next| {
        Collector::lend(state, next, |out| reduce(groups, out))
    });
    Dataset::planned_by(|_| Ok(vec![branch]))
}

/// The step that shuffles `mapped`, named for the report after the user's call of the verb.
#[track_caller]
pub(super) fn named_step<K: Key, V: Value>(mapped: Mapped<K, V>) -> Step {
    let (mut step, call) = (mapped.into_step(), std::panic::Location::caller());
    step.default_name = Some(format!("the shuffle at {}:{}", call.file(), call.line()));
    step
}

impl<K: Key, V: Value> Job<K, V> {
    /// The job's records, for further steps. The job's settings apply to its own step alone, and its
    /// callbacks are dropped: give those to the pipeline.
    pub fn into_dataset(self) -> Dataset<(K, V)> {
        let mut step = self.into_step();
        Dataset::planned_by(move |runner| match step.reducer.take() {
            Some(reducer) => {
                let is_parallel = reducer.is_stateless();
                Ok(vec![Branch::of_shuffle(step, is_parallel, move |groups, state, next| {
                    decoding(next, |sink| Reducer::reduce(&*reducer, state.task, groups, sink))
                })])
            }
            None if step.settings.iter().next().is_some() => {
                Ok(vec![read_pairs(runner.store(step)?)])
            }
            None => Ok(step.take_inputs(runner)?.into_iter().map(map_pairs).collect()),
        })
    }
}

fn read_pairs<K: Key, V: Value>(files: InputFiles) -> Branch<(K, V)> {
    map_pairs(MapInput { files, mapper: Arc::new(overhand_job::Identity) })
}

fn map_pairs<K: Key, V: Value>(MapInput { files, mapper }: MapInput) -> Branch<(K, V)> {
    Branch::of_files(files, move |reader, state, next| {
        decoding(next, |sink| Mapper::map(&*mapper, state.task, reader, sink))
    })
}

/// Lends `work` a sink that decodes each record, and passes it on.
fn decoding<K: Key, V: Value>(
    next: Next<'_, (K, V)>,
    work: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> TaskResult {
    struct Decoding<'a, T>(Next<'a, T>, Latch);

    impl<K: Key, V: Value> Sink for Decoding<'_, (K, V)> {
        fn emit(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
            (self.0)(decode_pair(key, value, None)?).map_err(|error| self.1.keep(error.0))
        }
    }

    let mut sink = Decoding(next, Latch::default());
    let outcome = work(&mut sink);
    sink.1.into_result().and(outcome).map_err(TaskError)
}
