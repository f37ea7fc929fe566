//! The dataset itself: a node in a graph that is planned from its outputs backwards.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use overhand_shuffle::{Error, Result};

use super::branch::{Branch, EncodedBranch, RecordForm};
use crate::job::{InputFiles, Runner};
use crate::{Emitter, TaskError, Value};

/// Records of the type `T`, in a fixed order, that may be far more than fit in memory.
///
/// A dataset is a plan, and nothing runs until it is written or read. Verbs that look at one record
/// at a time are fused into one pass. Each verb that shuffles adds a step, and what passes between
/// steps is stored and removed for you.
///
/// ```
/// use overhand::Dataset;
///
/// let commonest = Dataset::from_iter(["to be", "or not", "to be", "to do"].map(String::from))
///     .flat_map(|line| line.split(' ').map(|word| (word.to_owned(), 1u64)).collect::<Vec<_>>())
///     .reduce_by_key(|total, count| *total += count)
///     .top_k(2, |(_, count)| *count)
///     .collect()?;
/// assert_eq!(commonest, [("to".to_owned(), 3), ("be".to_owned(), 2)]);
/// # Ok::<(), overhand::Error>(())
/// ```
///
/// Closures run on many threads at once, and again if a task is retried, so they should have no
/// effect but through what they return or emit. To feed two steps, `clone` the dataset: it is then
/// computed once and stored. A dataset that only reads files reads them again instead.
#[must_use = "a dataset does nothing until it is written or read"]
pub struct Dataset<T>(Arc<Node<T>>);

struct Node<T> {
    state: Mutex<State<T>>,
    /// Set by `clone`, which alone knows that `T` can be stored.
    store: OnceLock<StoreFn<T>>,
}

type StoreFn<T> = fn(Vec<Branch<T>>, &mut dyn Runner) -> Result<Branch<T>>;

type Planner<T> = Box<dyn FnOnce(&mut dyn Runner) -> Result<Vec<Branch<T>>> + Send>;

enum State<T> {
    Unplanned(Planner<T>),
    /// The records are in files, which each user of the dataset reads.
    InFiles(Branch<T>),
    Failed,
}

impl<T: 'static> Dataset<T> {
    pub(super) fn planned_by(
        planner: impl FnOnce(&mut dyn Runner) -> Result<Vec<Branch<T>>> + Send + 'static,
    ) -> Self {
        Self::new(State::Unplanned(Box::new(planner)))
    }

    /// `branch` must start at files.
    pub(super) fn in_files(branch: Branch<T>) -> Self {
        Self::new(State::InFiles(branch))
    }

    fn new(state: State<T>) -> Self {
        Self(Arc::new(Node { state: Mutex::new(state), store: OnceLock::new() }))
    }

    /// The branches that give the records. Only steps that cannot be fused with a later one run now.
    pub(super) fn plan(self, runner: &mut dyn Runner) -> Result<Vec<Branch<T>>> {
        let mut state = self.0.state.lock().unwrap_or_else(PoisonError::into_inner);
        let store = self.0.store.get().filter(|_| Arc::strong_count(&self.0) > 1);
        let branch = match (std::mem::replace(&mut *state, State::Failed), store) {
            (State::Unplanned(planner), None) => return planner(runner),
            (State::Unplanned(planner), Some(store)) => store(planner(runner)?, runner)?,
            (State::InFiles(branch), _) => branch,
            (State::Failed, _) => {
                return Err(Error::invalid("this dataset belongs to a pipeline that has failed"));
            }
        };
        let copy = branch.try_clone().expect("stored records are in files");
        *state = State::InFiles(branch);
        Ok(vec![copy])
    }
}

impl<T: Value> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        self.0.store.get_or_init(|| store);
        Self(self.0.clone())
    }
}

/// Runs `branches` as a step, and returns a branch that reads its output.
pub(super) fn store<T: Value>(
    branches: Vec<Branch<T>>,
    runner: &mut dyn Runner,
) -> Result<Branch<T>> {
    runner.store(EncodedBranch::into_step(encode_values(branches))).map(read_values)
}

/// Ends `branches` so that each record is a value with no key.
pub(super) fn encode_values<T: Value>(branches: Vec<Branch<T>>) -> Vec<EncodedBranch> {
    let emit = Arc::new(|record: T, out: &mut Emitter<'_, (), T>| out.emit((), record));
    branches.into_iter().map(|branch| branch.encode(RecordForm::Bytes, emit.clone())).collect()
}

/// A branch that reads what [`encode_values`] wrote.
pub(super) fn read_values<T: Value>(files: InputFiles) -> Branch<T> {
    Branch::of_files(files, |reader, _, next| {
        while let Some((_, value)) = reader.next().map_err(TaskError)? {
            next(T::from_bytes(value, None).map_err(TaskError)?)?;
        }
        Ok(())
    })
}

opaque_debug!(Dataset<T>);
