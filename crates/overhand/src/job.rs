//! Typed jobs, and the running of one or many. An [`Input`] is mapped to a [`Mapped`], which is
//! reduced to a [`Job`].

mod counters;
mod emitter;
mod input;
mod map;
mod mapped;
mod numbers;
mod options;
mod output;
mod pipeline;
mod program;
mod progress;
mod reduce;
mod results;
mod run;
mod schema;
mod step;
mod typed_job;

pub use counters::Counters;
pub use emitter::{Emitter, Task};
pub use input::Input;
pub use map::Records;
pub use mapped::Mapped;
pub use options::{Executor, keep_allocator_settings};
pub use output::Output;
pub use pipeline::Pipeline;
pub use program::{Program, ProgramBuilder};
pub use progress::JobProgress;
pub use reduce::Groups;
pub use results::Results;
pub(crate) use schema::{RecordSchema, decode_pair};
pub(crate) use step::{Destination, InputFiles, MapInput, PendingOutput, Runner, Step};
pub use typed_job::{Job, engine_job};
