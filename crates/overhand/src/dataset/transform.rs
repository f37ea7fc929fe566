//! The verbs that need no shuffle, and are fused with their neighbours.

use std::sync::Arc;

use overhand_job::Task;

use super::branch::{Body, Branch, Origin};
use super::collector::{Collector, Next, TaskState};
use super::node::Dataset;
use crate::TaskResult;

/// Runs the closures before a verb, and gives each of their records to the callback.
type Upstream<'a, T> = Box<dyn FnOnce(Next<'_, T>) -> TaskResult + 'a>;

impl<T: 'static> Dataset<T> {
    /// Replaces each record by what `map` makes of it.
    pub fn map<U: 'static>(self, map: impl Fn(T) -> U + Send + Sync + 'static) -> Dataset<U> {
        self.fuse(move |upstream, _, next| upstream(&mut |record| next(map(record))))
    }

    /// Keeps the records for which `keep` is true.
    pub fn filter(self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.flat_map(move |record| keep(&record).then_some(record))
    }

    /// Replaces each record by any number of others. An `Option` will do, as in `filter_map`.
    pub fn flat_map<I: IntoIterator<Item: 'static>>(
        self,
        map: impl Fn(T) -> I + Send + Sync + 'static,
    ) -> Dataset<I::Item> {
        self.fuse(move |upstream, _, next| {
            upstream(&mut |record| map(record).into_iter().try_for_each(&mut *next))
        })
    }

    /// The general form of [`Self::flat_map`]: `process` may fail, count, and emit as it goes.
    ///
    /// ```no_run
    /// # use overhand::Dataset;
    /// let numbers = Dataset::lines("numbers.txt").process(|line, out| match line.as_str() {
    ///     "" => out.count("Lines", "Empty", 1),
    ///     number => out.emit(number.parse::<u64>()?),
    /// });
    /// ```
    pub fn process<U: 'static>(
        self,
        process: impl Fn(T, &mut Collector<'_, U>) -> TaskResult + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.process_with(|| Ok(()), move |(), record, out| process(record, out), |(), _| Ok(()))
    }

    /// As [`Self::process`], with state such as a buffer, a batch or a connection.
    ///
    /// `start` makes the state for a run of consecutive records, and `finish` ends the run. Where
    /// runs end depends on the threads and the memory, so the pipeline's result must not.
    pub fn process_with<S, U: 'static>(
        self,
        start: impl Fn() -> TaskResult<S> + Send + Sync + 'static,
        process: impl Fn(&mut S, T, &mut Collector<'_, U>) -> TaskResult + Send + Sync + 'static,
        finish: impl Fn(S, &mut Collector<'_, U>) -> TaskResult + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.fuse(move |upstream, task_state, next| {
            Collector::lend(task_state, next, |out| {
                let mut state = start()?;
                upstream(&mut |record| process(&mut state, record, out))?;
                finish(state, out)
            })
        })
    }

    /// These records, then those of `other`.
    pub fn chain(self, other: Self) -> Self {
        Self::planned_by(|runner| {
            let mut branches = self.plan(runner)?;
            branches.extend(other.plan(runner)?);
            Ok(branches)
        })
    }

    /// Gives each record a unique number. The numbers rise with the records' order, but have gaps.
    /// The same records, read or made in the same way, get the same numbers.
    pub fn with_ids(self) -> Dataset<(u64, T)> {
        // From the top, an id has 8 bits for the branch, 20 for the task and 36 for the record.
        const TASK_SHIFT: u32 = 36;
        const BRANCH_SHIFT: u32 = 56;
        Dataset::planned_by(|runner| {
            let branches = self.plan(runner)?;
            if branches.len() > 1 << (u64::BITS - BRANCH_SHIFT) {
                return Err(overhand_shuffle::Error::invalid(
                    "`with_ids` takes at most 256 chained datasets",
                ));
            }
            let number = |(number, Branch { mut origin, body }): (u64, Branch<T>)| {
                if let Origin::Shuffle { is_parallel, .. } = &mut origin {
                    *is_parallel = false;
                }
                let body: Body<(u64, T)> = Arc::new(move |input, state, next| {
                    let mut id = number << BRANCH_SHIFT | rank_in_input(state.task) << TASK_SHIFT;
                    body(input, state, &mut |record| {
                        id += 1;
                        next((id - 1, record))
                    })
                });
                Branch { origin, body }
            };
            Ok((0..).zip(branches).map(number).collect())
        })
    }

    /// Adds `verb` to the end of each branch.
    fn fuse<U: 'static>(
        self,
        verb: impl for<'a> Fn(Upstream<'a, T>, &'a TaskState<'a>, Next<'a, U>) -> TaskResult
        + Send
        + Sync
        + 'static,
    ) -> Dataset<U> {
        let verb = Arc::new(verb);
        let extend = move |Branch { origin, body }: Branch<T>| {
            let verb = verb.clone();
            let body: Body<U> = Arc::new(move |input, state, next| {
                verb(Box::new(|each| body(input, state, each)), state, &mut |record| next(record))
            });
            Branch { origin, body }
        };
        Dataset::planned_by(move |runner| Ok(self.plan(runner)?.into_iter().map(extend).collect()))
    }
}

/// A reducer's number, or a split's among those of its own input: a job's other inputs do not count.
fn rank_in_input(task: &Task) -> u64 {
    let Some(input) = task.split().map(|split| split.input) else { return task.partition().into() };
    let splits = &task.plan().splits;
    let (mut first, mut end) = (0, splits.len());
    while first < end {
        let middle = first.midpoint(end);
        if splits.get(middle).input < input { first = middle + 1 } else { end = middle }
    }
    task.split_number().saturating_sub(task.plan().first_split(first as u32)).into()
}
