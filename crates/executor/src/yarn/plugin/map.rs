//! The map side: sorts what a Java mapper emits, and leaves a `file.out`.

use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use overhand_formats::ifile::RecordTypes;
use overhand_job::{Counter, keys};
use overhand_shuffle::{
    Collector, Combiner, Count, Result, Ring, Run, Shuffle, SpillOptions, Tally, merge_spills,
};
use overhand_transport::OutputFiles;

use super::combiner::JavaCombiner;
use super::repeats::RepeatCounter;
use super::task::{JavaTask, report};
use super::{batch, lost_shim};
use crate::yarn::wire::{self, ReplyReader, Request, Wire};
use crate::yarn::worker::share_with_node_manager;

/// The messages on the pipe of records, as in `NativeCollector.java`. Any other is the last.
const BATCH: u64 = 0;
const RESIZE_RING: u64 = 1;

/// What the job combines, as in `CombinerServer.java`. Any other number stands for any values.
const NO_COMBINER: u64 = 0;
const COMBINES_NUMBERS: u64 = 2;

pub fn run(task: &JavaTask) -> Result<()> {
    let read = |from: &mut ReplyReader| Ok((from.number()? as usize, from.number()?));
    let (ring_size, combining) = task.wire.receive(read).map_err(lost_shim)?;
    let shuffle = &Shuffle {
        combiner: (combining != NO_COMBINER).then(|| combiner(task, false)),
        ..with_reports(task)
    };
    let first = Intake::start(task, shuffle, ring_size, combining == COMBINES_NUMBERS)?;
    let mut spills = Vec::new();
    let intake = collect(task, shuffle, first, &mut spills)?;

    let spilled = || shuffle.tally.get(Count::RecordsWrittenToDisk);
    let finish = || intake.finish();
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

fn combiner(task: &JavaTask, takes_counts: bool) -> Arc<dyn Combiner> {
    let (wire, types, batch_len) = (task.wire.clone(), task.shuffle.types, task.batch_len);
    Arc::new(JavaCombiner { wire, types, batch_len, takes_counts })
}

/// The task's shuffle, with a report after each spill.
fn with_reports(task: &JavaTask) -> Shuffle {
    let (wire, tally) = (task.wire.clone(), task.shuffle.tally.clone());
    Shuffle {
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

/// Takes every record. Returns the last intake, and adds the runs of earlier ones to `spills`.
fn collect(
    task: &JavaTask,
    shuffle: &Shuffle,
    mut intake: Intake,
    spills: &mut Vec<Run>,
) -> Result<Intake> {
    let mut records = open_pipe(&task.wire).map_err(lost_shim)?;
    let mut batch = Vec::new();
    loop {
        let (memory, counts) = (intake.memory, intake.counter.is_some());
        match records.number().map_err(lost_shim)? {
            BATCH => {
                records.refill(&mut batch).map_err(lost_shim)?;
                let taken = intake.add(&batch, shuffle.types)?;
                if taken < batch.len() {
                    spills.extend(intake.finish()?);
                    intake = Intake::start(task, shuffle, memory, false)?;
                    intake.add(&batch[taken..], shuffle.types)?;
                }
            }
            RESIZE_RING => {
                spills.extend(intake.finish()?);
                let memory = records.number().map_err(lost_shim)? as usize;
                intake = Intake::start(task, shuffle, memory, counts)?;
            }
            _ => return Ok(intake),
        }
    }
}

/// A collector, and perhaps a counter of repeats before it.
struct Intake {
    collector: Collector,
    counter: Option<RepeatCounter>,
    memory: usize,
}

impl Intake {
    fn start(task: &JavaTask, shuffle: &Shuffle, memory: usize, counts: bool) -> Result<Self> {
        let options = SpillOptions {
            map: task.attempt.task,
            index_cache_limit: task.settings.or_default(&keys::INDEX_CACHE_LIMIT),
            spill_limit: task.settings.or_default(&keys::SPILL_FILES_LIMIT).try_into().ok(),
            ..SpillOptions::default()
        };
        let (mut shuffle, table) = (shuffle.clone(), if counts { memory / 32 } else { 0 });
        if counts {
            shuffle.combiner = Some(combiner(task, true));
        }
        let ring = Ring::new(memory - table, task.settings.or_default(&keys::SPILL_PERCENT))?;
        let counter = counts.then(|| RepeatCounter::new(table));
        Ok(Self { collector: Collector::new(shuffle, ring, options), counter, memory })
    }

    /// Returns how many bytes of `batch` it took. It stops at a record that its counter cannot take.
    fn add(&mut self, batch: &[u8], types: RecordTypes) -> Result<usize> {
        let mut emit =
            |partition, key: &[u8], value: &[u8]| self.collector.emit_to(partition, key, value);
        let Some(counter) = &mut self.counter else {
            return batch::for_each(batch, types, emit).map(|()| batch.len());
        };
        batch::take_while(batch, types, |partition, key, value| {
            if !RepeatCounter::takes(key, value) {
                return Ok(false);
            }
            counter.add((partition, key, value), &mut emit).map(|()| true)
        })
    }

    fn finish(self) -> Result<Vec<Run>> {
        let Self { mut collector, counter, .. } = self;
        if let Some(mut counter) = counter {
            counter.flush(|partition, key, value| collector.emit_to(partition, key, value))?;
        }
        collector.finish().map(|(runs, _ring)| runs)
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
