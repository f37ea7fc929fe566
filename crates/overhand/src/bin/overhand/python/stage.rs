//! A stage: the functions between two shuffles, which a worker runs on a task's batches.
//!
//! The task and its worker take turns. The task sends a batch, and then passes on the worker's
//! batches until that wants another. So neither can block the other, and the pair needs one core.

use std::sync::Mutex;

use overhand::__private::untyped::{engine_task, task_error};
use overhand::{Collector, Dataset, TaskError, TaskResult};
use overhand_job::{Counter, Task};
use overhand_shuffle::Error;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::batch::Batch;
use super::caller::lock;
use super::message::Kind;
use super::worker::Worker;

/// A worker's fold table has this many times the memory of a Rust task's. Folding in Python costs
/// more than the misses of the processor's cache do.
const FOLD_TABLE_FACTOR: usize = 4;

/// The exceptions that have been raised in this process's workers.
static RAISED: Mutex<Vec<Raised>> = Mutex::new(Vec::new());

/// What a worker says of an exception.
#[derive(Clone, Serialize, Deserialize)]
pub struct Raised {
    traceback: String,
    /// The exception, pickled, as text.
    exception: Option<String>,
    /// The record or the group on which it was raised, as in "the record 'a'".
    subject: Option<String>,
    /// Which record of the last batch that is.
    index: Option<usize>,
}

impl Raised {
    fn message(&self) -> String {
        let subject = self.subject.as_ref().map(|subject| format!("on {subject}:\n"));
        subject.unwrap_or_default() + self.traceback.trim_end()
    }
}

/// What the caller is told of a failed run.
#[derive(Serialize)]
pub struct Failure {
    message: String,
    /// The cause, if it is an exception in a worker on this machine.
    raised: Option<Raised>,
}

impl Failure {
    pub fn of(error: &anyhow::Error) -> Self {
        let message = format!("{error:#}");
        let raised = lock(&RAISED).iter().find(|it| message.contains(&it.message())).cloned();
        Self { message, raised }
    }
}

/// What a worker has counted for one task.
#[derive(Deserialize)]
struct Counts {
    /// The pairs that went into the fold table, and that came out.
    folded: (u64, u64),
    user: Vec<(String, String, i64)>,
}

pub fn run(input: Dataset<Batch>, stage: usize) -> Dataset<Batch> {
    input.process_with(
        || Ok(None),
        move |worker, batch, out| {
            let worker = match worker {
                Some(worker) => worker,
                None => worker.insert(begin(stage, out)?),
            };
            worker.send(Kind::Batch, &batch.frames).map_err(task_error)?;
            listen(worker, Some(&batch), out).map(drop)
        },
        |worker, out| worker.map_or(Ok(()), |worker| finish(worker, out)),
    )
}

fn begin(stage: usize, out: &mut Collector<'_, Batch>) -> TaskResult<Worker> {
    let task = engine_task(out.task());
    let mut worker = Worker::take(task).map_err(task_error)?;
    let memory = task.shares().fold_table * FOLD_TABLE_FACTOR;
    let request = json!({"stage": stage, "memory": memory}).to_string();
    worker.send(Kind::Request, request.as_bytes()).map_err(task_error)?;
    listen(&mut worker, None, out).map(|_| worker)
}

fn finish(mut worker: Worker, out: &mut Collector<'_, Batch>) -> TaskResult {
    worker.send(Kind::End, &[]).map_err(task_error)?;
    let Counts { folded: (taken, given), user } =
        serde_json::from_slice(&listen(&mut worker, None, out)?)?;
    worker.release();
    let task = engine_task(out.task());
    task.count(Counter::CombineInputRecords, taken);
    task.count(Counter::CombineOutputRecords, given);
    if task.is_map() {
        task.count(Counter::MapOutputRecords, taken - given);
    }
    user.iter().try_for_each(|(group, name, amount)| out.count(group, name, *amount))
}

/// Passes on the worker's batches until it is the task's turn, and returns the message that says so.
fn listen(
    worker: &mut Worker,
    sent: Option<&Batch>,
    out: &mut Collector<'_, Batch>,
) -> TaskResult<Vec<u8>> {
    let task = engine_task(out.task());
    loop {
        task.cancel().check().map_err(task_error)?;
        match worker.receive().map_err(task_error)? {
            (Kind::Batch, frames) => out.emit(frames.into())?,
            (Kind::Failed, json) => {
                return Err(failure(serde_json::from_slice(&json)?, sent, task));
            }
            (_, body) => return Ok(body),
        }
    }
}

/// An exception is not retried: the function would most likely raise it again.
fn failure(mut raised: Raised, sent: Option<&Batch>, task: &Task) -> TaskError {
    let place = || {
        let (source, positions) = sent?.origin.as_ref()?;
        source.place(task, *positions.get(raised.index?)?)
    };
    if let Some((subject, place)) = raised.subject.as_ref().zip(place()) {
        raised.subject = Some(format!("{subject} ({place})"));
    }
    let error = Error::failed(raised.message()).permanent();
    lock(&RAISED).push(raised);
    task_error(error)
}
