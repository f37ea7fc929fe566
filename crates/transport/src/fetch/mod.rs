//! The copy phase of a reducer: fetchers take map outputs from a [`SegmentSource`] to a
//! [`SegmentSink`], as a [`Tracker`] announces them.

mod copy;
mod fault;
mod rules;
mod scheduler;
mod sink;
mod source;
mod tracker;

pub use copy::{Copied, ShuffleErrors, copy};
pub use fault::{Failure, Fault};
pub use rules::{FetchRules, Reconnect};
pub use scheduler::{Batch, FailureVerdict, Next, Scheduler};
pub use sink::{SegmentSink, SinkOutcome};
pub use source::{Segment, SegmentSource, Segments};
pub use tracker::Tracker;
