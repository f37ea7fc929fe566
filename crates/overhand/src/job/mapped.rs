//! The middle of a job: how the mappers' records are combined, partitioned, sorted and grouped.

use std::sync::{Arc, Mutex, PoisonError};

use overhand_job::Reducer;
use overhand_shuffle::{Grouping, KeyOrder, Result, SortKey};

use super::emitter::Emitter;
use super::reduce::{Groups, PassOn, TypedReducer};
use super::schema::RecordSchema;
use super::step::{MapInput, Parts, Runner, Step};
use super::typed_job::Job;
use crate::encoder::Fold;
use crate::rules::{Combine, Leading, LeadingGroups, OnKeys, SortedBy};
use crate::{AsKey, Key, TaskResult, Value, Values};

/// Inputs whose mappers are made once the combiner is known, and any earlier steps have run.
pub(crate) type Inputs<V> =
    Box<dyn FnOnce(&mut dyn Runner, Option<Fold<V>>) -> Result<Vec<MapInput>> + Send>;

/// The records that mappers emit, on their way to the shuffle.
///
/// Unless told otherwise, keys are shared among the reducers by their hash, sorted in their own
/// order, and grouped when equal. A key's values arrive in input order, on any number of threads.
#[must_use]
pub struct Mapped<K, V> {
    /// The lock only makes the type `Sync`.
    inputs: Mutex<Vec<Inputs<V>>>,
    fold: Option<Fold<V>>,
    parts: Option<Parts>,
    order: Option<Arc<dyn SortKey>>,
    groups: Option<GroupBy>,
    key: std::marker::PhantomData<fn() -> K>,
}

enum GroupBy {
    Leading(usize),
    Custom(Arc<dyn Grouping>),
}

impl<K: Key, V: Value> Mapped<K, V> {
    pub(crate) fn new(inputs: Inputs<V>) -> Self {
        let inputs = Mutex::new(vec![inputs]);
        Self { inputs, fold: None, parts: None, order: None, groups: None, key: Default::default() }
    }

    /// Adds the records of another input and its mapper, as for a join. Their values come after
    /// these. An option set on either applies to both, and `other`'s come later, so they win.
    ///
    /// That holds for [`Self::combine`] too: a combiner that is set on one side folds the values of
    /// both, and may fold a value of one side into a value of the other.
    pub fn and(self, other: Self) -> Self {
        let inputs = [self.inputs, other.inputs]
            .map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner));
        Self {
            inputs: Mutex::new(inputs.into_iter().flatten().collect()),
            key: self.key,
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
        self.combine_shared(Arc::new(fold))
    }

    pub(crate) fn combine_shared(self, fold: Fold<V>) -> Self {
        Self { fold: Some(fold), ..self }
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

    /// Calls `reduce` for each group, with its first key, for several ranges of a reducer's keys at
    /// once. So even one reducer uses every core, and its output is in order all the same.
    ///
    /// The closure may capture anything, such as a regex or a table, but must not depend on the order
    /// of its calls. Groups stay on one core only if [`Self::group_by`] decides where they end, or
    /// [`Self::sort_by_key`] is used with [`Self::group_by_leading`].
    pub fn reduce_parallel<K2: Key, V2: Value>(
        self,
        reduce: impl Fn(&K, Values<'_, K, V>, &mut Emitter<'_, K2, V2>) -> TaskResult
        + Send
        + Sync
        + 'static,
    ) -> Job<K2, V2> {
        self.reduce_each(reduce, true)
    }

    /// Calls `reduce` for each group, with its first key.
    ///
    /// A closure that captures nothing is taken to keep no state, and runs as in
    /// [`Self::reduce_parallel`]. Any other closure is called for one group after another.
    pub fn reduce<K2: Key, V2: Value>(
        self,
        reduce: impl Fn(&K, Values<'_, K, V>, &mut Emitter<'_, K2, V2>) -> TaskResult
        + Send
        + Sync
        + 'static,
    ) -> Job<K2, V2> {
        let is_stateless = size_of_val(&reduce) == 0;
        self.reduce_each(reduce, is_stateless)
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
        job.untyped.step.grouping = None;
        job
    }

    /// A map-only job: there is no shuffle, and each map writes a part of the output.
    pub fn unsorted(self) -> Job<K, V> {
        self.into_job(None)
    }

    fn reduce_each<K2: Key, V2: Value>(
        self,
        reduce: impl Fn(&K, Values<'_, K, V>, &mut Emitter<'_, K2, V2>) -> TaskResult
        + Send
        + Sync
        + 'static,
        is_stateless: bool,
    ) -> Job<K2, V2> {
        let each = move |groups: &mut Groups<'_, K, V>, out: &mut Emitter<'_, K2, V2>| {
            while let Some((key, values)) = groups.next()? {
                reduce(key, values, out)?;
            }
            Ok(())
        };
        self.into_job(Some(Arc::new(TypedReducer::new(each, is_stateless))))
    }

    fn into_job<K2: Key, V2: Value>(self, reducer: Option<Arc<dyn Reducer>>) -> Job<K2, V2> {
        Job::new(Step { reducer, ..self.into_step() }, RecordSchema::of::<K, V>())
    }

    /// The step that shuffles these records, with no reducer yet.
    pub(crate) fn into_step(self) -> Step {
        let Self { inputs, fold, mut parts, mut order, groups, .. } = self;
        let grouping = groups.and_then(|groups| match groups {
            GroupBy::Custom(grouping) => Some(grouping),
            GroupBy::Leading(fields) => {
                let leading = Arc::new(Leading::<K>::new(fields));
                let is_own_order = order.is_none() && K::WRITABLE.sorts_as_bytes();
                let mut sorted_by = if is_own_order { SortedBy::Key } else { SortedBy::UsersOrder };
                match parts {
                    None => parts = Some(Parts::Custom(leading.clone())),
                    Some(Parts::Sampled | Parts::Cut(_))
                        if K::FIELDS > fields && order.is_none() =>
                    {
                        (order, sorted_by) = (Some(leading.clone() as _), SortedBy::LeadingFields);
                    }
                    Some(_) => {}
                }
                // Keys that agree in all their fields are equal, which needs no grouping.
                (fields < K::FIELDS).then(|| Arc::new(LeadingGroups { leading, sorted_by }) as _)
            }
        });
        let combiner = fold.clone().map(|fold| Arc::new(Combine(fold)) as _);
        let inputs = move |runner: &mut dyn Runner| {
            let mut all = Vec::new();
            for inputs in inputs.into_inner().unwrap_or_else(PoisonError::into_inner) {
                all.extend(inputs(runner, fold.clone())?);
            }
            Ok(all)
        };
        Step {
            combiner,
            parts: parts.unwrap_or(Parts::Hashed),
            order: order.map_or(KeyOrder::of(K::WRITABLE), KeyOrder::Derived),
            grouping,
            key_text: Some(Arc::new(crate::key::text::<K>)),
            ..Step::map_only(Box::new(inputs), RecordSchema::of::<K, V>().types)
        }
    }
}

opaque_debug!(Mapped<K, V>);
