//! What a reducer needs from whatever coordinates its job.

use std::time::Duration;

use overhand_shuffle::Result;

use super::fault::Failure;
use crate::{Attempt, Completion};

/// Announces finished maps to a reducer, and takes its reports of fetches.
pub trait Tracker: Sync {
    /// The completion log's entries from `cursor` on, after waiting up to `patience` for the first. It is
    /// called several times a second, and an error, such as a cancellation, ends the copy.
    fn completions(&self, cursor: usize, patience: Duration) -> Result<Vec<Completion>>;

    /// This map's output could not be fetched. After [`Fault::Lost`] it is not asked for again.
    fn fetch_failed(&self, attempt: Attempt, failure: &Failure);

    /// The reducer has kept `bytes` of this map's output.
    fn copied(&self, _attempt: Attempt, _bytes: u64) {}
}
