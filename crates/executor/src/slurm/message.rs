//! What workers and their submitter say to each other, as lines of JSON. Both are the same program,
//! so the messages need no version.

use std::io;

use overhand_job::{Attempt, Counters, Manifest};
use overhand_shuffle::{Error, ErrorKind};
use overhand_transport::Completion;
use serde::{Deserialize, Serialize};

use crate::relay::{RemoteEvent, TimedEvent};
use crate::runner::TaskUpdate;

/// From a worker to the submitter.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// A worker's first message in an allocation. `host` is its shuffle server, if it has one.
    Ready {
        node: String,
        host: Option<String>,
        slots: usize,
    },
    Update(TaskUpdate<RemoteError>),
    Event(TimedEvent),
    /// The worker has nothing to say, but is still alive.
    Heartbeat,
    /// A worker's last message, once it has cleaned up, with what it counted outside any attempt.
    Finished(Counters),
}

/// From the submitter to a worker in an allocation.
#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Start(Attempt),
    Stop(Attempt),
    /// This map has records so long that reducers must budget for them.
    Expect(Manifest),
    /// The next entry of the coordinator's log.
    Log(Completion),
    Finish,
}

/// As much of a worker's error as the schedule and the user need.
#[derive(Debug, Serialize, Deserialize)]
pub struct RemoteError {
    cause: Cause,
    text: String,
    is_retryable: bool,
}

#[derive(Debug, Serialize, Deserialize)]
enum Cause {
    Cancelled,
    UsersMistake,
    UsersCode,
    Other,
}

impl RemoteError {
    /// The end of an attempt whose worker has gone.
    pub const CANCELLED: Self =
        Self { cause: Cause::Cancelled, text: String::new(), is_retryable: true };
}

impl From<&Error> for RemoteError {
    fn from(error: &Error) -> Self {
        let cause = match error.cause() {
            ErrorKind::Cancelled => Cause::Cancelled,
            ErrorKind::Invalid(_) => Cause::UsersMistake,
            ErrorKind::User(_) | ErrorKind::Panicked(_) => Cause::UsersCode,
            _ => Cause::Other,
        };
        let node = std::env::var("SLURMD_NODENAME").unwrap_or_default();
        Self { cause, text: format!("on node {node}: {error}"), is_retryable: error.is_retryable() }
    }
}

impl From<RemoteError> for Error {
    fn from(RemoteError { cause, text, is_retryable }: RemoteError) -> Self {
        let error = match cause {
            Cause::Cancelled => ErrorKind::Cancelled.into(),
            Cause::UsersMistake => Self::invalid(text),
            Cause::UsersCode => Self::user(text),
            Cause::Other => Self::failed(text),
        };
        error.with_retry(is_retryable)
    }
}

impl From<RemoteEvent> for Message {
    fn from(event: RemoteEvent) -> Self {
        Self::Event(event.now())
    }
}

impl From<TaskUpdate> for Message {
    fn from(update: TaskUpdate) -> Self {
        Self::Update(update.map_error(|error| (&error).into()))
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

pub fn to_lines(messages: &[impl Serialize]) -> io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for message in messages {
        serde_json::to_writer(&mut lines, message)?;
        lines.push(b'\n');
    }
    Ok(lines)
}
