//! The middle of a job: how the mappers' records are combined, partitioned, sorted and grouped.

use std::sync::Arc;

use overhand_formats::ifile::RecordTypes;
use overhand_job::{Identity, KeyText, Mapper, Partitioning, Reducer, Settings, keys};
use overhand_shuffle::{Error, Grouping, KeyOrder, Partitioner, Result, SortKey, TotalOrder};

use super::input::InputFiles;
use super::map::{MapTask, TypedMapper};
use super::reduce::{PassOn, TypedReducer};
use super::{Emitter, Groups, Job, types};
use crate::encoder::Fold;
use crate::rules::{Combine, Leading, OnKeys};
use crate::{AsKey, Key, TaskResult, Value, Values};

/// The records that mappers emit, on their way to the shuffle.
///
/// Unless told otherwise, keys are shared among the reducers by their hash, sorted in their own
/// order, and grouped when equal. A key's values arrive in input order, on any number of threads.
#[must_use]
pub struct Mapped<K, V> {
    inputs: Vec<(InputFiles, MapTask<K, V>)>,
    fold: Option<Fold<V>>,
    parts: Option<Parts>,
    order: Option<Arc<dyn SortKey>>,
    groups: Option<GroupBy>,
}

enum Parts {
    Hashed,
    Sampled,
    Cut(Vec<Vec<u8>>),
    Custom(Arc<dyn Partitioner>),
}

enum GroupBy {
    Leading(usize),
    Custom(Arc<dyn Grouping>),
}

impl<K: Key, V: Value> Mapped<K, V> {
    pub(super) fn new(source: InputFiles, map: MapTask<K, V>) -> Self {
        Self { inputs: vec![(source, map)], fold: None, parts: None, order: None, groups: None }
    }

    /// Adds the records of another input and its mapper, as for a join. Their values come after
    /// these. An option set on either applies to both, and `other`'s come later, so they win.
    pub fn and(mut self, other: Self) -> Self {
        self.inputs.extend(other.inputs);
        Self {
            inputs: self.inputs,
            fold: other.fold.or(self.fold),
            parts: other.parts.or(self.parts),
            order: other.order.or(self.order),
            groups: other.groups.or(self.groups),
        }
    }

    /// Makes fewer records to shuffle, by folding a key's later value into an earlier one. That may
    /// happen any number of times, or never, so `fold` must be associative and reduce must not
    /// depend on it.
    pub fn combine(self, fold: impl Fn(&mut V, V) + Send + Sync + 'static) -> Self {
        Self { fold: Some(Arc::new(fold)), ..self }
    }

    /// Chooses each key's reducer, given the number of reducers.
    pub fn partition_by(self, partition: impl Fn(&K, u32) -> u32 + Send + Sync + 'static) -> Self {
        Self { parts: Some(Parts::Custom(Arc::new(OnKeys::new(partition)))), ..self }
    }

    /// Gives each reducer a range of keys, so that the parts are in order one after another. To
    /// find ranges of even size, the mappers first run on a sample of the input.
    pub fn total_order(self) -> Self {
        Self { parts: Some(Parts::Sampled), ..self }
    }

    /// A total order with ranges of your own. `cuts` are the least keys of the second reducer, the
    /// third and so on.
    pub fn total_order_at(self, cuts: impl IntoIterator<Item: AsKey<K>>) -> Self {
        let cuts = cuts.into_iter().map(|cut| cut.payload(&mut Vec::new()).to_vec()).collect();
        Self { parts: Some(Parts::Cut(cuts)), ..self }
    }

    /// Sorts keys by what `sort_key` makes of them, and those that tie by their own bytes.
    pub fn sort_by_key<S: Key>(self, sort_key: impl Fn(&K) -> S + Send + Sync + 'static) -> Self {
        Self { order: Some(Arc::new(OnKeys::new(sort_key))), ..self }
    }

    /// A secondary sort: groups keys that agree in the first `fields` fields of their tuple or
    /// struct, and sends them to one reducer. [`Values::with_keys`] gives the rest of each key.
    pub fn group_by_leading(self, fields: usize) -> Self {
        Self { groups: Some(GroupBy::Leading(fields)), ..self }
    }

    /// Goes on with a group for as long as `same` holds of its first key and the next in order. With
    /// several reducers, [`Self::partition_by`] must keep the keys of a group together.
    pub fn group_by(self, same: impl Fn(&K, &K) -> bool + Send + Sync + 'static) -> Self {
        Self { groups: Some(GroupBy::Custom(Arc::new(OnKeys::new(same)))), ..self }
    }

    /// Calls `reduce` for each group, with its first key.
    ///
    /// A closure that captures nothing is taken to keep no state, and may be called for several
    /// ranges of a reducer's keys at once, so that even one reducer uses every core. The output is
    /// in order all the same. Any other closure is called for one group after another.
    pub fn reduce<K2: Key, V2: Value>(
        self,
        reduce: impl Fn(&K, Values<'_, K, V>, &mut Emitter<'_, K2, V2>) -> TaskResult
        + Send
        + Sync
        + 'static,
    ) -> Job<K2, V2> {
        let is_stateless = size_of_val(&reduce) == 0;
        let each = move |groups: &mut Groups<'_, K, V>, out: &mut Emitter<'_, K2, V2>| {
            while let Some((key, values)) = groups.next()? {
                reduce(key, values, out)?;
            }
            Ok(())
        };
        self.into_job(Some(Arc::new(TypedReducer::new(each, is_stateless))))
    }

    /// Calls `reduce` once for each reducer, with all its groups. Set-up goes before its loop, state
    /// in its variables, and clean-up after.
    pub fn reduce_task<K2: Key, V2: Value>(
        self,
        reduce: impl Fn(&mut Groups<'_, K, V>, &mut Emitter<'_, K2, V2>) -> TaskResult
        + Send
        + Sync
        + 'static,
    ) -> Job<K2, V2> {
        self.into_job(Some(Arc::new(TypedReducer::new(reduce, false))))
    }

    /// A job whose output is these records, sorted. With a combiner, there is one for each key.
    pub fn sorted(self) -> Job<K, V> {
        let reducer = Arc::new(PassOn::<K, V>::new(self.fold.clone()));
        let mut job = self.into_job(Some(reducer));
        // A grouping has had its say in the partitions, and can show in no other way.
        job.untyped.stages.grouping = None;
        job
    }

    /// A map-only job: there is no shuffle, and each map writes a part of the output.
    pub fn unsorted(self) -> Job<K, V> {
        self.into_job(None)
    }

    fn into_job<K2: Key, V2: Value>(self, reducer: Option<Arc<dyn Reducer>>) -> Job<K2, V2> {
        let Self { inputs, fold, mut parts, mut order, groups } = self;
        let grouping = groups.map(|groups| match groups {
            GroupBy::Custom(grouping) => grouping,
            GroupBy::Leading(fields) => {
                let leading = Arc::new(Leading::<K>::new(fields));
                match parts {
                    None => parts = Some(Parts::Custom(leading.clone())),
                    Some(Parts::Sampled | Parts::Cut(_)) if K::FIELDS > fields => {
                        order.get_or_insert(leading.clone());
                    }
                    Some(_) => {}
                }
                leading
            }
        });
        let mapper = |map| Arc::new(TypedMapper { map, fold: fold.clone() }) as _;
        Job::new(Stages {
            inputs: inputs.into_iter().map(|(source, map)| (source, mapper(map))).collect(),
            types: types::<K, V>(),
            combiner: fold.map(|fold| Arc::new(Combine(fold)) as _),
            parts: parts.unwrap_or(Parts::Hashed),
            order: order.map_or(KeyOrder::of(K::WRITABLE), KeyOrder::Derived),
            grouping,
            reducer,
            key_text: key_text::<K>,
        })
    }
}

fn key_text<K: Key>(payload: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    crate::key::read::<K>(payload).ok()?.print(&mut text);
    Some(text)
}

/// A job's code, with its types put away.
pub(super) struct Stages {
    inputs: Vec<(InputFiles, Arc<dyn Mapper>)>,
    pub types: RecordTypes,
    combiner: Option<Arc<dyn Reducer>>,
    parts: Parts,
    order: KeyOrder,
    grouping: Option<Arc<dyn Grouping>>,
    pub reducer: Option<Arc<dyn Reducer>>,
    key_text: KeyText,
}

impl Stages {
    /// Refuses a class for a step that the job's code decides.
    pub fn check_classes(&self, settings: &Settings) -> Result<()> {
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
        let input = |(source, mapper): &(InputFiles, Arc<dyn Mapper>)| overhand_job::Input {
            paths: source.paths.clone(),
            format: source.format(&settings),
            mapper: mapper.clone(),
        };
        let inputs = self.inputs.iter().map(input).collect();
        Ok(overhand_job::Job {
            partitioning,
            order: self.order.clone(),
            grouping: self.grouping.clone(),
            combiner: self.combiner.clone(),
            reducer: self.reducer.clone().unwrap_or(Arc::new(Identity)),
            key_text: Some(self.key_text),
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

opaque_debug!(Mapped<K, V>);
