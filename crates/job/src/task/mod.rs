//! Running one attempt of a task, wherever an executor has put it.

mod admission;
mod context;
mod map;
mod merge_maps;
mod progress;
mod record_buffer;
mod reduce;
mod site;
mod task_memory;

pub use context::Task;
pub use map::MapDestination;
pub use progress::Progress;
pub use record_buffer::RecordBuffer;
pub use reduce::ReduceSource;
pub use site::Site;
