//! The engine's side of the Python package.
//!
//! ```text
//! the user's program ── requests, results ──► this process ── batches ──► Python workers
//! ```
//!
//! The package starts this command for each run, and describes a pipeline or some table commands.
//! Functions come pickled, and only workers unpickle them. On a cluster, each of its workers is this
//! command again, with Python workers of its own.

mod batch;
mod caller;
mod columns;
mod encoded;
mod graph;
mod jobs;
mod message;
mod output;
mod session;
mod sorted;
mod source;
mod spool;
mod stage;
mod text_output;
mod verbs;
mod worker;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use overhand::Program;

use caller::Caller;
use message::Kind;

/// Serves the program that has started this process.
pub fn serve() -> Result<ExitCode> {
    let caller = Caller::connect()?;
    let outcome = session::run(&caller);
    worker::dismiss_all();
    match outcome {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) => {
            // The caller may be gone, which is then why the run has failed.
            let _ = caller.sender.send_json(Kind::Failed, &stage::Failure::of(&error));
            Ok(ExitCode::FAILURE)
        }
    }
}

/// In a cluster's worker, this runs the tasks and exits.
pub fn program() -> Program {
    Program::builder().pipeline(graph::pipeline).start()
}
