//! Hadoop's task completion events, which the submitter and the reducers both read.

use std::io;
use std::time::Duration;

use overhand_job::JobId;
use overhand_transport::{Attempt, Completion};

use super::wire::ReplyReader;

/// How an attempt ended.
pub struct CompletionEvent {
    pub attempt: Attempt,
    pub status: Status,
    /// The shuffle service of the attempt's node, as `name:port`.
    pub host: String,
    pub run_time: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Succeeded,
    Failed,
    /// The attempt failed, and its task has no attempt left.
    TaskFailed,
    Killed,
    /// The attempt succeeded, but its output is lost.
    Obsolete,
}

impl CompletionEvent {
    pub fn read(from: &mut ReplyReader) -> io::Result<Self> {
        let attempt = parse_attempt(&from.text()?)?.1;
        let status = match from.text()?.as_str() {
            "SUCCEEDED" => Status::Succeeded,
            "TIPFAILED" => Status::TaskFailed,
            "KILLED" => Status::Killed,
            "OBSOLETE" => Status::Obsolete,
            _ => Status::Failed,
        };
        let host = from.text()?.trim_start_matches("http://").trim_end_matches('/').to_owned();
        Ok(Self { attempt, status, host, run_time: Duration::from_millis(from.number()?) })
    }

    /// The event as a fetcher takes it. The shim has had Hadoop number the maps in input order.
    pub fn into_completion(self) -> Completion {
        let Self { attempt, status, host, run_time } = self;
        match status {
            Status::Succeeded => {
                Completion::Succeeded { attempt, rank: attempt.task, host, run_time }
            }
            Status::Failed | Status::Killed => Completion::Failed(attempt),
            Status::TaskFailed => Completion::Abandoned { map: attempt.task },
            Status::Obsolete => Completion::Obsolete(attempt),
        }
    }
}

/// The job's id and the attempt, from an id such as `attempt_1700000000000_0001_m_000003_0`.
pub fn parse_attempt(id: &str) -> io::Result<(JobId, Attempt)> {
    let parse = || {
        let ["attempt", cluster, job, side, task, number] = id.split('_').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let attempt = if side == "m" { Attempt::map } else { Attempt::reduce };
        let job = JobId { started: cluster.parse().ok()?, number: job.parse().ok()? };
        Some((job, attempt(task.parse().ok()?, number.parse().ok()?)))
    };
    parse().ok_or_else(|| io::Error::other(format!("{id:?} is not an attempt's id")))
}
