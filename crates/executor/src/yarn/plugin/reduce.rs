//! The reduce side: fetches and merges the maps' outputs, for a Java reducer.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use overhand_job::{Counter, keys};
use overhand_shuffle::{
    Count, Groups, MergeLimits, MergeManager, MergeRules, Result, Run, RunFacts, Segment, merge,
};
use overhand_transport::fetch;
use overhand_transport::http::{self, Client, Secret};

use super::task::{JavaTask, report};
use super::{batch, lost_shim};
use crate::exchange::fetch_failures;
use crate::http::timeouts;
use crate::rules::fetch_rules;
use crate::yarn::app_master::AppMaster;
use crate::yarn::wire::{Block, ReplyReader, Request};

/// However short an output is, keeping track of it takes memory.
const MOST_FETCHED_IN_MEMORY: usize = 1000;

/// Where the maps' outputs are.
enum Source {
    /// On the local runner and in an uber job: each map's number and `file.out`.
    Files(Vec<(u32, PathBuf)>),
    NodeManagers(Fetching),
}

struct Fetching {
    maps: u32,
    secret: Secret,
    buffer: u64,
    kept_for_reduce: u64,
}

impl Source {
    fn read(from: &mut ReplyReader) -> io::Result<Self> {
        if from.number()? == 0 {
            let file = |from: &mut ReplyReader| Ok((from.number()? as u32, from.text()?.into()));
            return from.list(file).map(Self::Files);
        }
        Ok(Self::NodeManagers(Fetching {
            maps: from.number()? as u32,
            secret: Secret::new(from.block()?),
            buffer: from.number()?,
            kept_for_reduce: from.number()?,
        }))
    }
}

pub fn run(task: &JavaTask) -> Result<()> {
    let source = task.wire.receive(Source::read).map_err(lost_shim)?;
    task.wire.call(Request::Ready, "", |_| Ok(())).map_err(lost_shim)?;
    let (segments, limits) = match source {
        // Passes would copy what can be read where it lies.
        Source::Files(files) => (in_place(task, &files)?, MergeLimits::within(task.limits.memory)),
        Source::NodeManagers(fetching) => (fetched(task, fetching)?, task.limits),
    };
    let total = segments.iter().map(|segment| segment.lengths().raw).sum();
    let merged =
        task.report_during(|| report_sort(task), || merge(&task.shuffle, segments, limits));
    send(task, merged?, total)
}

fn in_place(task: &JavaTask, files: &[(u32, PathBuf)]) -> Result<Vec<Segment>> {
    let mut segments = Vec::new();
    for (map, file) in files {
        let facts = RunFacts { map: *map, len: 0, longest_record: 0 };
        let run = Run::open(file, &file.with_added_extension("index"), task.shuffle.codec, facts);
        segments.extend(run.segment(task.shuffle.scratch.disk(), task.attempt.task)?);
    }
    let bytes = segments.iter().map(|segment| segment.lengths().part).sum();
    end_copy(task, files.len() as u64, bytes, &[])?;
    Ok(segments)
}

fn fetched(task: &JavaTask, fetching: Fetching) -> Result<Vec<Segment>> {
    let JavaTask { wire, settings, shuffle, .. } = task;
    let manager = MergeManager::new(shuffle.clone(), merge_rules(task, &fetching));
    let id = http::JobId::new(&task.job.to_string());
    let nodes = Client::new(id, fetching.secret, task.attempt.task, timeouts(settings));
    let done = AtomicU32::new(0);
    let master = AppMaster::new(wire, task.job, &shuffle.cancel, &done);
    let report_copy = || {
        let (done, bytes) = (done.load(Relaxed).into(), shuffle.tally.get(Count::FetchedBytes));
        let counts = [(Counter::ShuffledMaps, done), (Counter::ReduceShuffleBytes, bytes)];
        report(wire, (done, fetching.maps.into()), &counts)
    };
    let copy = || fetch::copy(fetching.maps, fetch_rules(settings), &master, &nodes, &manager);
    let copied = task.report_during(report_copy, copy);
    let copied = copied.map_err(|error| manager.failure().unwrap_or(error))?;
    end_copy(task, copied.maps, copied.bytes, &fetch_failures(copied))?;
    task.report_during(|| report_sort(task), || manager.finish())
}

fn merge_rules(task: &JavaTask, fetching: &Fetching) -> MergeRules {
    /// Beyond this size, a file of its own costs an output little.
    const WORTH_A_FILE: u64 = 4 << 20;
    let share =
        |key| (fetching.buffer as f64 * f64::from(task.settings.or_default::<f32>(key))) as u64;
    let mut longest_in_memory = share(&keys::SHUFFLE_MEMORY_LIMIT_PERCENT);
    // If one pass can take every output, a merge from memory to disk only copies them once more.
    if fetching.maps as usize <= task.limits.factor && fetching.kept_for_reduce == 0 {
        longest_in_memory = longest_in_memory.min(WORTH_A_FILE);
    }
    MergeRules {
        memory: fetching.buffer,
        longest_in_memory,
        merge_at_bytes: share(&keys::SHUFFLE_MERGE_PERCENT),
        merge_at_outputs: Some(MOST_FETCHED_IN_MEMORY),
        merge_in_memory_at: None,
        kept_for_reduce: fetching.kept_for_reduce,
        limits: task.limits,
    }
}

fn end_copy(task: &JavaTask, maps: u64, bytes: u64, failures: &[(Counter, u64)]) -> Result<()> {
    let counts = [
        (Counter::ShuffledMaps, maps),
        (Counter::MergedMapOutputs, maps),
        (Counter::ReduceShuffleBytes, bytes),
    ];
    report(&task.wire, (1, 1), &[&counts, failures].concat())?;
    task.wire.notify(Request::Merged, ()).map_err(lost_shim)
}

/// Says that the task is alive during the merges that come before the last.
fn report_sort(task: &JavaTask) -> Result<()> {
    report(&task.wire, (0, 1), &[])
}

/// Sends the records, whose segments hold `total` bytes, and then an empty batch.
fn send(task: &JavaTask, mut records: Groups, total: u64) -> Result<()> {
    let tally = &task.shuffle.tally;
    let merged_before = tally.get(Count::BytesMerged);
    let mut batch = Vec::new();
    loop {
        batch::fill(&mut batch, task.batch_len, task.shuffle.types, &mut records, batch::once)?;
        // In a reducer, Hadoop counts a record as spilled each time it is read from disk.
        let counts = [(Counter::SpilledRecords, tally.get(Count::RecordsReadFromDisk))];
        report(&task.wire, (tally.get(Count::BytesMerged) - merged_before, total), &counts)?;
        task.wire.notify(Request::Batch, Block(&batch)).map_err(lost_shim)?;
        if batch.is_empty() {
            return Ok(());
        }
    }
}
