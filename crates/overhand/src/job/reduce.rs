//! Typed reduce tasks.

use std::marker::PhantomData;

use overhand_job::{Identity, Reducer, Task};
use overhand_shuffle::{self as engine, Combiner, Result, Sink};

use super::emitter::Emitter;
use super::output::Form;
use crate::decoded::{Group, Reader, Stream, read_record};
use crate::encoder::Fold;
use crate::rules::Combine;
use crate::{Key, TaskError, TaskResult, Value};

/// The groups of one reducer, for [`Mapped::reduce_task`](super::Mapped::reduce_task).
pub struct Groups<'a, K, V> {
    stream: &'a mut dyn Stream,
    reader: Reader<K, V>,
}

impl<K: Key, V: Value> Groups<'_, K, V> {
    /// The next group's first key, and its values. After an error the task fails, whatever the
    /// closure returns.
    #[inline]
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    pub fn next(&mut self) -> TaskResult<Option<Group<'_, K, V>>> {
        let found = self.reader.advance(self.stream).map_err(TaskError)?;
        Ok(self.reader.current(self.stream).filter(|_| found))
    }
}

pub(super) struct TypedReducer<F, Types> {
    reduce: F,
    is_stateless: bool,
    types: PhantomData<Types>,
}

impl<F, K, V, K2, V2> TypedReducer<F, (K, V, K2, V2)>
where
    F: Fn(&mut Groups<'_, K, V>, &mut Emitter<'_, K2, V2>) -> TaskResult,
{
    pub fn new(reduce: F, is_stateless: bool) -> Self {
        Self { reduce, is_stateless, types: PhantomData }
    }
}

impl<F, K: Key, V: Value, K2: Key, V2: Value> Reducer for TypedReducer<F, (K, V, K2, V2)>
where
    F: Fn(&mut Groups<'_, K, V>, &mut Emitter<'_, K2, V2>) -> TaskResult + Send + Sync,
{
    fn reduce(&self, task: &Task, stream: &mut engine::Groups, out: &mut dyn Sink) -> Result<()> {
        let mut groups = Groups { stream, reader: Reader::new(None) };
        let encoder = Form::of(task.settings()).encoder();
        let outcome = Emitter::lend(task, encoder, out, |out| (self.reduce)(&mut groups, out));
        groups.reader.check().and(outcome)
    }

    fn is_stateless(&self) -> bool {
        self.is_stateless
    }
}

/// Passes records on, and decodes them only to fold them or to print them.
pub(super) struct PassOn<K, V>(Option<Fold<V>>, PhantomData<K>);

impl<K, V> PassOn<K, V> {
    pub fn new(fold: Option<Fold<V>>) -> Self {
        Self(fold, PhantomData)
    }
}

impl<K: Key, V: Value> Reducer for PassOn<K, V> {
    fn reduce(&self, task: &Task, groups: &mut engine::Groups, out: &mut dyn Sink) -> Result<()> {
        let form = Form::of(task.settings());
        if self.0.is_none() && (form == Form::Records || K::IS_PLAIN && V::is_plain()) {
            return Identity.reduce(task, groups, out);
        }
        let (mut encoder, mut record) = (form.encoder::<K, V>(), (None::<K>, None));
        while read_record(groups, self.0.as_ref(), &mut record)?
            && let (Some(key), Some(value)) = (&record.0, record.1.take())
        {
            encoder.emit(key, value, out)?;
        }
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        true
    }
}

impl<V: Value> Reducer for Combine<V> {
    fn reduce(&self, _: &Task, groups: &mut engine::Groups, out: &mut dyn Sink) -> Result<()> {
        self.combine(groups, out)
    }
}

opaque_debug!(Groups<'_, K, V>);
