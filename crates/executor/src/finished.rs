//! Which tasks have succeeded, in a few bytes for each, and the sum of their counters.

use overhand_job::{Counters, Manifest, Plan, TaskOutput};
use overhand_shuffle::Result;

/// A job whose tasks have all succeeded.
pub(crate) struct Done {
    /// What the job's output is made of: the maps' files first, and each side by task.
    pub outputs: Vec<TaskOutput>,
    pub counters: Counters,
}

pub(crate) struct Finished {
    /// By side and task. `None` until the task has succeeded, and then its output, if it has any.
    tasks: [Vec<Option<Option<TaskOutput>>>; 2],
    counters: Counters,
}

impl Finished {
    pub fn new(plan: &Plan) -> Self {
        let tasks = [plan.maps(), plan.reduces()].map(|tasks| vec![None; tasks as usize]);
        Self { tasks, counters: Counters::new(&plan.settings) }
    }

    /// Fails if the user's counters pass their limit. When a map succeeds again because its output
    /// was lost, the new attempt's files replace the old, and its counters are not added twice.
    pub fn insert(&mut self, manifest: &Manifest) -> Result<()> {
        let task = &mut self.tasks[manifest.attempt.side as usize][manifest.attempt.task as usize];
        let is_first = task.replace(manifest.output()).is_none();
        if is_first { self.counters.merge(&manifest.counters) } else { Ok(()) }
    }

    /// `counters` are those from outside any attempt.
    pub fn into_done(mut self, counters: &Counters) -> Result<Done> {
        self.counters.merge(counters)?;
        let outputs = self.tasks.into_iter().flatten().flatten().flatten().collect();
        Ok(Done { outputs, counters: self.counters })
    }
}
