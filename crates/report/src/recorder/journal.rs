//! What is known of a job so far. It has no clock, and does no I/O.

use std::collections::BTreeMap;
use std::sync::Arc;

use overhand_formats::Codec;
use overhand_job::{Attempt, Counter, Counters, Event, Plan, ScriptRun, Side, keys};
use overhand_shuffle::{Error, FrequentKey};

use super::attempt_notes::AttemptNotes;
use super::hot_keys::KeyTally;
use super::selection::Selection;
use crate::Record;
use crate::record::{
    AttemptRecord, CounterLine, Ending, HotKey, Partition, Partitions, Script, Unsplit,
};
use crate::text::{printable, shortened};

const MOST_COUNTERS: usize = 300;
const MOST_PARTITIONS: usize = 256;
const PATH_LEN: usize = 160;

#[derive(Clone, Default)]
pub struct Journal {
    plan: Option<Arc<Plan>>,
    record: Record,
    running: BTreeMap<Attempt, AttemptNotes>,
    selection: Selection,
    keys: KeyTally,
    /// The sum over the attempts that succeeded. A failed job's record shows these.
    counters: Counters,
    /// By reducer: its records and bytes. Clones share it, as it grows with the job.
    partitions: Arc<Vec<Option<(u64, u64)>>>,
    /// When the last map ended, and the one before it.
    last_map_ends: [u64; 2],
    largest_unsplit_end: u64,
}

impl Journal {
    pub fn plan(&self) -> Option<&Arc<Plan>> {
        self.plan.as_ref()
    }

    pub fn observe(&mut self, now: u64, event: Event) {
        match event {
            Event::JobStarted(plan) | Event::JobHandedOver(plan) => {
                self.selection = Selection::new(plan.maps(), plan.reduces());
                self.partitions = Arc::new(vec![None; plan.reduces() as usize]);
                self.plan = Some(plan.clone());
            }
            Event::TaskStarted { attempt, .. } => {
                let stage = self.record.stage_mut(attempt.side);
                stage.start = if stage.attempts == 0 { now } else { stage.start };
                stage.attempts += 1;
                self.running.insert(attempt, AttemptNotes::new(attempt, now));
            }
            Event::PhaseStarted { attempt, phase } => {
                self.running.entry(attempt).and_modify(|task| task.start_phase(phase, now));
            }
            Event::Shuffle { attempt, step } => {
                let flow = &mut self.record.bytes;
                self.running.entry(attempt).and_modify(|task| task.add_step(step, now, flow));
            }
            Event::ScriptEnded { run, .. } => self.add_script(run),
            Event::TaskEnded { attempt, outcome } => self.end(attempt, now, outcome),
            _ => {}
        }
    }

    fn add_script(&mut self, run: &ScriptRun) {
        let scripts = &mut self.record.scripts;
        let at = scripts.iter().position(|script| script.role == run.role).unwrap_or_else(|| {
            let (role, program) = (run.role.clone(), run.program.clone());
            scripts.push(Script { role, program, ..Script::default() });
            scripts.len() - 1
        });
        let (script, needed) = (&mut scripts[at], run.needed.as_micros() as u64);
        script.runs += 1;
        script.bytes += run.bytes;
        script.waited += run.waited.as_micros() as u64;
        script.needed += needed;
        script.longest_needed = script.longest_needed.max(needed);
    }

    fn end(&mut self, attempt: Attempt, now: u64, outcome: Result<&Counters, &Error>) {
        let Some(running) = self.running.remove(&attempt) else { return };
        let stage = self.record.stage_mut(attempt.side);
        stage.end = now;
        stage.busy += running.busy(now);
        let (record, keys) = running.end(now, outcome);
        stage.failed_attempts += u64::from(record.ending == Ending::Failed);
        if let Ok(counters) = outcome {
            // Only the user's counters can pass their limit, and that fails the job.
            let _ = self.counters.merge(counters);
            self.keys.absorb(keys);
            match attempt.side {
                Side::Map => self.map_succeeded(attempt.task, &record),
                Side::Reduce => self.reduce_succeeded(attempt.task, counters),
            }
        }
        self.selection.offer(attempt, record);
    }

    fn map_succeeded(&mut self, task: u32, map: &AttemptRecord) {
        self.last_map_ends = [map.end, self.last_map_ends[0]];
        let plan = self.plan.as_ref().filter(|plan| task < plan.maps());
        let pieces = plan.map(|plan| plan.splits.pieces_of(task as usize));
        let largest = &mut self.record.largest_unsplit;
        if let Some(piece) = pieces.filter(|all| all.len() == 1).and_then(|mut all| all.next())
            && let Some(codec) = piece.codec().filter(|&it| it != Codec::Bzip2.into())
            && largest.as_ref().is_none_or(|other| other.records < map.records_in)
        {
            self.largest_unsplit_end = map.end;
            *largest = Some(Unsplit {
                task,
                path: printable(piece.path.as_os_str().as_encoded_bytes()),
                codec: codec.extension().to_owned(),
                bytes: piece.len,
                records: map.records_in,
                took: map.took(),
                alone: 0,
            });
        }
    }

    fn reduce_succeeded(&mut self, number: u32, counters: &Counters) {
        let records = counters.get(Counter::ReduceInputRecords);
        let bytes = counters.get(Counter::ReduceShuffleBytes);
        if let Some(partition) = Arc::make_mut(&mut self.partitions).get_mut(number as usize) {
            *partition = Some((records, bytes));
        }
    }

    /// Makes the record. The caller must still censor the user's text in it.
    pub fn finish(
        mut self,
        now: u64,
        outcome: Result<&Counters, &Error>,
        show: impl Fn(&FrequentKey) -> String,
    ) -> Record {
        let stopped = overhand_shuffle::ErrorKind::Cancelled.into();
        while let Some(&attempt) = self.running.keys().next() {
            self.end(attempt, now, Err(&stopped));
        }
        let (hot_keys, partitions) = (self.hot_keys(show), self.largest_partitions());
        let Self { plan, mut record, selection, counters, .. } = self;
        let plan = plan.expect("only a job that has started is recorded");
        let counters = outcome.unwrap_or(&counters);

        (record.maps.tasks, record.reduces.tasks) = (plan.maps(), plan.reduces());
        record.bytes.read = counters.get(Counter::BytesRead);
        record.bytes.emitted = counters.get(Counter::MapOutputBytes);
        record.bytes.combined = counters.get(Counter::MapOutputMaterializedBytes);
        record.bytes.fetched = counters.get(Counter::ReduceShuffleBytes);
        record.bytes.written = counters.get(Counter::BytesWritten);
        let [last, next_to_last] = self.last_map_ends;
        if let Some(map) = &mut record.largest_unsplit
            && self.largest_unsplit_end == last
        {
            map.alone = map.took.min(last.saturating_sub(next_to_last));
        }
        let line = |(group, name, value): (&str, &str, _)| CounterLine {
            group: group.to_owned(),
            name: name.to_owned(),
            value,
        };
        let with_input = |(attempt, record): (Attempt, _)| match attempt.side {
            Side::Map if attempt.task < plan.maps() => AttemptRecord {
                input: shortened(&printable(plan.describe(attempt)), PATH_LEN),
                ..record
            },
            _ => record,
        };
        Record {
            version: Record::VERSION,
            id: plan.id.to_string(),
            name: plan.settings.value(&keys::JOB_NAME),
            output: printable(plan.output.as_os_str().as_encoded_bytes()),
            started: plan.id.started,
            elapsed: now,
            failure: outcome.err().map(Error::to_string),
            settings: super::privacy::harmless_settings(&plan.settings),
            counters: counters.iter().take(MOST_COUNTERS).map(line).collect(),
            attempts: selection.finish().map(with_input).collect(),
            partitions,
            hot_keys,
            ..record
        }
    }

    fn hot_keys(&self, show: impl Fn(&FrequentKey) -> String) -> Vec<HotKey> {
        let describe = |(key, share): (FrequentKey, f64)| {
            let partition = self.partition(key.partition as usize);
            HotKey {
                key: show(&key),
                share,
                records: key.records,
                partition: key.partition,
                partition_records: partition.map_or(0, |partition| partition.records),
            }
        };
        self.keys.hottest().map(describe).collect()
    }

    fn partition(&self, number: usize) -> Option<Partition> {
        let (records, bytes) = (*self.partitions.get(number)?)?;
        Some(Partition { number: number as u32, records, bytes })
    }

    fn largest_partitions(&self) -> Partitions {
        let stride = self.partitions.len().div_ceil(MOST_PARTITIONS).max(1);
        let largest = |first| {
            let neighbours = (first..first + stride).filter_map(|number| self.partition(number));
            neighbours.max_by_key(|partition| partition.records)
        };
        Partitions {
            measured: self.partitions.iter().flatten().count() as u32,
            stride: stride as u32,
            largest: (0..self.partitions.len()).step_by(stride).filter_map(largest).collect(),
        }
    }
}
