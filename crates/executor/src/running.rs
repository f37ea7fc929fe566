//! The attempts that run on threads of this process.

use std::collections::BTreeMap;
use std::io;

use overhand_job::{Attempt, Task};
use overhand_shuffle::{Cancel, Error};

#[derive(Default)]
pub(crate) struct Running(BTreeMap<Attempt, Cancel>);

impl Running {
    pub fn add(&mut self, task: &Task) {
        self.0.insert(task.attempt(), task.cancel().clone());
    }

    /// Stops the attempt, unless it has ended already, and forgets it.
    pub fn end(&mut self, attempt: Attempt) {
        self.0.remove(&attempt).inspect(Cancel::cancel);
    }
}

/// However the job ends, its other tasks stop at once.
impl Drop for Running {
    fn drop(&mut self) {
        self.0.values().for_each(Cancel::cancel);
    }
}

/// The error for a thread that the system has refused.
pub(crate) fn cannot_start(cause: io::Error) -> Error {
    Error::resource("start a task", cause)
}
