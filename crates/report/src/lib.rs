//! The record of an overhand job, its findings and its report.
//!
//! ```text
//! events -> Recorder -> Record (OUT/.overhand-job.json) -> findings -> summary, JSON or page
//! ```
//!
//! A job pays only for the record. Everything to its right is worked out when somebody asks.

mod findings;
#[cfg(feature = "page")]
mod page;
pub mod record;
mod recorder;
mod recording;
mod report;
mod steps;
mod summary;
pub mod text;
mod time_split;

pub use findings::{Check, Finding, FindingKind};
pub use record::{Record, StepSummary};
pub use recorder::Recorder;
pub use recording::{recording, recording_steps};
pub use report::Report;
pub use steps::StepLog;
pub use time_split::{Spender, TimePart};
