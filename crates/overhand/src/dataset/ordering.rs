//! The verbs that put records in order.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use overhand_job::keys;
use overhand_shuffle::Groups;

use super::branch::Branch;
use super::keyed::{after_shuffle, named_step};
use super::node::Dataset;
use crate::{AsKey, Key, TaskError, TaskResult, Value};

/// The most bytes of records that a task holds while it looks for the greatest.
const CANDIDATES_LEN: usize = 512 << 10;

impl<T: Value> Dataset<T> {
    /// The records in the order of their keys. Those with equal keys keep their order.
    #[track_caller]
    pub fn sort_by_key<K: Key>(self, key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        let mapped =
            self.emit_with::<K, T>(Arc::new(move |record, out| out.emit(key(&record), record)));
        after_shuffle(mapped.total_order(), |groups, out| {
            emit_values(groups, usize::MAX, |it| out.emit(it))
        })
    }

    /// The `count` records with the greatest keys, greatest first. Of those that tie, the earliest
    /// are kept. For the least, wrap the key in [`Reverse`].
    #[track_caller]
    pub fn top_k<K: Key>(
        self,
        count: usize,
        key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> Self {
        let candidates = self.process_with(
            move || Ok(Candidates::new(count)),
            move |candidates, record, out| {
                candidates.offer(&Reverse(key(&record)), &record)?;
                // A large `count` must not mean a large table, so the shuffle does the rest.
                match candidates.len > CANDIDATES_LEN {
                    true => candidates.take().try_for_each(|it| out.emit(it)),
                    false => Ok(()),
                }
            },
            |mut candidates, out| candidates.take().try_for_each(|it| out.emit(it)),
        );
        let mut step = named_step(candidates.into_mapped());
        step.settings.set(keys::REDUCES.name(), 1);
        let branch = Branch::of_shuffle(step, false, move |groups, _, next| {
            emit_values(groups, count, next)
        });
        Self::planned_by(|_| Ok(vec![branch]))
    }
}

fn emit_values<T: Value>(
    groups: &mut Groups<'_>,
    most: usize,
    mut emit: impl FnMut(T) -> TaskResult,
) -> TaskResult {
    for _ in 0..most {
        let Some((_, value)) = groups.next_record().map_err(TaskError)? else { break };
        emit(T::from_bytes(value, None).map_err(TaskError)?)?;
    }
    Ok(())
}

/// The encoded records with the least keys among those offered.
struct Candidates {
    most: usize,
    /// By key, then by order of arrival.
    records: BTreeMap<(Vec<u8>, u64), Vec<u8>>,
    arrivals: u64,
    /// About the memory that `records` takes.
    len: usize,
    buffer: Vec<u8>,
}

impl Candidates {
    const OVERHEAD: usize = 128;

    fn new(most: usize) -> Self {
        Self { most, records: BTreeMap::new(), arrivals: 0, len: 0, buffer: Vec::new() }
    }

    fn offer<K: Key, T: Value>(&mut self, key: &K, record: &T) -> TaskResult {
        let key = AsKey::<K>::payload(key, &mut self.buffer);
        if self.records.len() == self.most {
            let Some(worst) = self.records.last_entry().filter(|worst| key < &worst.key().0[..])
            else {
                return Ok(());
            };
            let ((key, _), record) = worst.remove_entry();
            self.len -= key.len() + record.len() + Self::OVERHEAD;
        }
        let (key, record) =
            (key.to_vec(), record.to_bytes(&mut self.buffer).map_err(TaskError)?.to_vec());
        self.len += key.len() + record.len() + Self::OVERHEAD;
        self.arrivals += 1;
        self.records.insert((key, self.arrivals), record);
        Ok(())
    }

    fn take(&mut self) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> + use<> {
        self.len = 0;
        std::mem::take(&mut self.records).into_iter().map(|((key, _), record)| (key, record))
    }
}
