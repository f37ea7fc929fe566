//! The map side: sorts what a Java mapper emits, and leaves a `file.out`.

use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use overhand_job::{Counter, keys};
use overhand_shuffle::{
    Collector, Count, Result, Ring, Run, Shuffle, SpillOptions, Tally, merge_spills,
};
use overhand_transport::OutputFiles;

use super::combiner::JavaCombiner;
use super::task::{JavaTask, report};
use super::{batch, lost_shim};
use crate::yarn::wire::{self, ReplyReader, Request, Wire};
use crate::yarn::worker::share_with_node_manager;

/// The messages on the pipe of records, as in `NativeCollector.java`. Any other is the last.
const BATCH: u64 = 0;
const RESIZE_RING: u64 = 1;

pub fn run(task: &JavaTask) -> Result<()> {
    let read = |from: &mut ReplyReader| Ok((from.number()? as usize, from.number()? > 0));
    let (ring_size, has_combiner) = task.wire.receive(read).map_err(lost_shim)?;
    let shuffle = &with_callbacks(task, has_combiner);
    let (collector, mut spills) = collect(task, shuffle, ring_size)?;

    let spilled = || shuffle.tally.get(Count::RecordsWrittenToDisk);
    let finish = || collector.finish().map(|(last, _ring)| last);
    spills.extend(task.report_during(|| report_merge(&task.wire, &shuffle.tally, 0), finish)?);
    let total = spilled();
    task.report_during(
        || report_merge(&task.wire, &shuffle.tally, total),
        || {
            let to_combine = task.settings.or_default(&keys::COMBINE_MINSPILLS);
            keep(task, merge_spills(shuffle, task.attempt.task, spills, task.limits, to_combine)?)
        },
    )?;
    report(&task.wire, (1, 1), &[(Counter::SpilledRecords, spilled())])
}

/// The task's shuffle, with the job's combiner and a report after each spill.
fn with_callbacks(task: &JavaTask, has_combiner: bool) -> Shuffle {
    let (wire, tally) = (task.wire.clone(), task.shuffle.tally.clone());
    let combiner =
        JavaCombiner { wire: wire.clone(), types: task.shuffle.types, batch_len: task.batch_len };
    Shuffle {
        combiner: has_combiner.then(|| Arc::new(combiner) as _),
        // If the JVM has gone, the pipe of records ends.
        observer: Some(Arc::new(move |event| {
            if matches!(event, overhand_shuffle::Event::Spilled(_)) {
                let _ = report_merge(&wire, &tally, 0);
            }
        })),
        ..task.shuffle.clone()
    }
}

/// Reports the merge of `total` spilled records, which is 0 until the merge starts.
fn report_merge(wire: &Wire, tally: &Tally, total: u64) -> Result<()> {
    let counts = [(Counter::SpilledRecords, tally.get(Count::RecordsWrittenToDisk))];
    report(wire, (tally.get(Count::RecordsReadFromDisk), total), &counts)
}

/// Takes every record. Returns the collector, and the spills of those that had larger rings.
fn collect(task: &JavaTask, shuffle: &Shuffle, ring_size: usize) -> Result<(Collector, Vec<Run>)> {
    let options = SpillOptions {
        map: task.attempt.task,
        index_cache_limit: task.settings.or_default(&keys::INDEX_CACHE_LIMIT),
        spill_limit: task.settings.or_default(&keys::SPILL_FILES_LIMIT).try_into().ok(),
        ..SpillOptions::default()
    };
    let start = |size| {
        let ring = Ring::new(size, task.settings.or_default(&keys::SPILL_PERCENT));
        ring.map(|ring| Collector::new(shuffle.clone(), ring, options.clone()))
    };
    let mut collector = start(ring_size)?;
    let mut records = open_pipe(&task.wire).map_err(lost_shim)?;
    let (mut spills, mut batch) = (Vec::new(), Vec::new());
    loop {
        match records.number().map_err(lost_shim)? {
            BATCH => {
                records.refill(&mut batch).map_err(lost_shim)?;
                batch::for_each(&batch, shuffle.types, |partition, key, value| {
                    collector.emit_to(partition, key, value)
                })?;
            }
            RESIZE_RING => {
                spills.extend(collector.finish()?.0);
                collector = start(records.number().map_err(lost_shim)? as usize)?;
            }
            _ => return Ok((collector, spills)),
        }
    }
}

/// Records have a pipe of their own, or a combiner's output would wait behind those that the full
/// ring cannot take. Java can give a child only three pipes, so it opens this one by name.
fn open_pipe(wire: &Wire) -> io::Result<ReplyReader> {
    let (from, to) = io::pipe()?;
    wire::enlarge_pipe(&from);
    let path = format!("{}/fd/{}", fs::canonicalize("/proc/self")?.display(), to.as_raw_fd());
    wire.call(Request::Ready, path, |_| Ok(ReplyReader::new(from)))
}

/// Moves the map's output to where Hadoop looks for it.
fn keep(task: &JavaTask, output: Run) -> Result<()> {
    let fields = (output.path().unwrap_or_default().display().to_string(), output.facts().len);
    let read = |from: &mut ReplyReader| {
        Ok(OutputFiles { data: PathBuf::from(from.text()?), index: PathBuf::from(from.text()?) })
    };
    let files = task.wire.call(Request::Output, fields, read).map_err(lost_shim)?;
    output.keep_as(task.shuffle.scratch.disk(), &files.data, &files.index)?;
    share_with_node_manager(&files)
}
