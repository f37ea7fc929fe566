//! The engine as the shuffle of a Java job. Each of the shim's two plug-ins starts this program for
//! one task attempt, and the job's own code stays in the JVM.
//!
//! ```text
//! map:     mapper -> partitioner ==> ring, sort, spill, merge -> file.out
//!                       combiner <=> /
//! reduce:  fetch, merge ==> grouping -> reducer                    ==> is a pipe of batches
//! ```

mod batch;
mod combiner;
mod files;
mod map;
mod reduce;
mod repeats;
mod task;

use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use overhand_formats::Writable;
use overhand_job::{Settings, Side};
use overhand_shuffle::{Error, KeyOrder, Result};

use super::wire::{Request, Wire};
pub use files::JavaFiles;
use task::JavaTask;

/// Gives the order of one of Hadoop's own sort comparators, which the settings name.
type OrderOf<'a> = &'a dyn Fn(&Settings, Writable) -> Result<KeyOrder>;

/// Serves the task of the plug-in that has started this process. Returns `None` if none has.
pub fn serve_java_task(order_of: OrderOf) -> Result<Option<ExitCode>> {
    if crate::worker::assigned_work().is_none_or(|work| work != "java") {
        return Ok(None);
    }
    overhand_job::allocator::return_large_blocks();
    let wire = Arc::new(Wire::over_stdio().map_err(lost_shim)?);
    let outcome =
        JavaTask::receive(wire.clone(), order_of).and_then(|task| match task.attempt.side {
            Side::Map => map::run(&task),
            Side::Reduce => reduce::run(&task),
        });
    // A plug-in that no longer listens has ended the task itself, and knows why.
    let _ = match &outcome {
        Ok(()) => wire.notify(Request::Done, ()),
        Err(error) => wire.notify(Request::Failed, error.to_string()),
    };
    Ok(Some(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }))
}

fn lost_shim(cause: io::Error) -> Error {
    Error::io("talk to", Path::new("the shim"), cause)
}
