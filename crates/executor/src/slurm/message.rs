//! What workers and their submitter say to each other. Both are the same program, so none of it
//! needs a version.

use overhand_job::{Attempt, Counters, Manifest, Phase, ScriptRun};
use overhand_shuffle::{Error, ErrorKind};
use overhand_transport::Completion;
use serde::{Deserialize, Serialize};

use crate::runner::TaskUpdate;
use crate::schedule::is_final;

/// From a worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// The first, in an allocation. `host` is its shuffle server's, if it has one.
    Ready {
        node: String,
        host: Option<String>,
        slots: usize,
    },
    News(TaskUpdate<RemoteError>),
    /// An element can do no more about this error, which ends the job.
    GaveUp(RemoteError),
    Seen(Seen),
    /// Nothing to say, but still alive.
    Heartbeat,
    /// The last, once the worker has cleaned up, with what it counted outside any attempt.
    Finished(Counters),
}

/// An event, for the submitter's observers.
#[derive(Debug, Serialize, Deserialize)]
pub enum Seen {
    Started(Attempt),
    Phase(Attempt, Phase),
    Progress(Attempt, (u64, u64)),
    Status(Attempt, String),
    Shuffle(Attempt, overhand_shuffle::Event),
    Script(Attempt, ScriptRun),
    Warning { kind: String, text: String },
}

/// To a worker in an allocation.
#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Start(Attempt),
    Stop(Attempt),
    /// A map has records so long that reducers must budget for them.
    Expect(Manifest),
    /// The next entry of the coordinator's log.
    Log(Completion),
    Finish,
}

/// As much of an error as the schedule and the user need.
#[derive(Debug, Serialize, Deserialize)]
pub enum RemoteError {
    Cancelled,
    Final(String),
    WorthRetrying(String),
}

impl From<&Error> for RemoteError {
    fn from(error: &Error) -> Self {
        let node = std::env::var("SLURMD_NODENAME").unwrap_or_default();
        let text = format!("on node {node}: {error}");
        match error {
            _ if error.is_cancelled() => Self::Cancelled,
            _ if is_final(error) => Self::Final(text),
            _ => Self::WorthRetrying(text),
        }
    }
}

impl From<RemoteError> for Error {
    fn from(error: RemoteError) -> Self {
        match error {
            RemoteError::Cancelled => ErrorKind::Cancelled.into(),
            RemoteError::Final(text) => Self::invalid(text),
            RemoteError::WorthRetrying(text) => Self::user(text),
        }
    }
}

impl From<TaskUpdate> for Message {
    fn from(news: TaskUpdate) -> Self {
        Self::News(news.map_error(|error| (&error).into()))
    }
}

impl<E> TaskUpdate<E> {
    pub fn map_error<F>(self, convert: impl FnOnce(E) -> F) -> TaskUpdate<F> {
        match self {
            Self::Succeeded { attempt, manifest, host, run_time } => {
                TaskUpdate::Succeeded { attempt, manifest, host, run_time }
            }
            Self::Failed { attempt, error } => {
                TaskUpdate::Failed { attempt, error: convert(error) }
            }
            Self::Copied(reducer) => TaskUpdate::Copied(reducer),
            Self::FetchFailed { map, is_lost, cause } => {
                TaskUpdate::FetchFailed { map, is_lost, cause }
            }
        }
    }
}
