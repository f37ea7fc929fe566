//! Settings, splits, plans, tasks and the commit of overhand's jobs.
//!
//! A face builds a [`Job`]. An executor makes a [`Plan`] of it, runs each attempt on a [`Site`],
//! and publishes the output through a [`Staging`]. This crate does not know what a mapper is made
//! of, or where a task runs.

pub mod allocator;
mod commit;
pub mod counters;
mod event;
pub mod input;
pub mod invitation;
mod job;
pub mod machine;
mod map_groups;
pub mod output;
mod plan;
mod resume;
mod sample;
pub mod settings;
mod shares;
mod stored;
mod task;
mod total_order;
mod transfers;

pub use commit::{Checksums, Manifest, Staging, TaskOutput};
pub use counters::{Counter, Counters};
pub use event::{Control, Event, Observer, Phase, ScriptRun};
pub use job::{Identity, Input, Job, KeyText, Mapper, Output, Partitioning, Reducer};
pub use overhand_transport::{Attempt, OutputFiles, Side};
pub use plan::{JobId, Plan, task_name};
pub use resume::{Code, Facts, Fingerprint, Reused, ThisProgram, fingerprint};
pub use settings::{Placement, Settings, keys};
pub use shares::{Shares, map_output_codec};
pub use stored::Stored;
pub use task::{MapDestination, Progress, RecordBuffer, ReduceSource, Site, Task};
