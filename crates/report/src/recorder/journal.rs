//! What is known of a job so far. It has no clock, and does no I/O.
//!
//! A cluster's events come late, so only those of one attempt are sure to be in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use overhand_formats::Codec;
use overhand_job::{Attempt, Counter, Counters, Event, Plan, Side, keys};
use overhand_shuffle::{self as shuffle, Error, FrequentKey, KeptKey};

use super::attempt_notes::{AttemptNotes, Work};
use super::coverage::Coverage;
use super::hot_keys::KeyTally;
use super::key_text;
use super::partitions::PartitionTally;
use super::scripts::ScriptTally;
use super::selection::Selection;
use crate::Record;
use crate::record::{AttemptRecord, CounterLine, Ending, Flow, HotKey, Unsplit};
use crate::text::{counted, printable, shortened};

const MOST_COUNTERS: usize = 300;
const PATH_LEN: usize = 160;

#[derive(Clone, Default)]
pub struct Journal {
    plan: Option<Arc<Plan>>,
    /// The splits of each map, if a cluster gives a map several.
    splits_of_maps: Option<Arc<[Range<u32>]>>,
    record: Record,
    running: BTreeMap<Attempt, AttemptNotes>,
    selection: Selection,
    /// By side and task: whether it has succeeded.
    done: [Vec<bool>; 2],
    /// The sums over the first success of each task. A failed job's record shows these counters.
    work: Work,
    counters: Counters,
    coverage: [Coverage; 2],
    partitions: PartitionTally,
    scripts: ScriptTally,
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
                (self.record.id, self.record.planned) = (plan.id.to_string(), now);
                self.expect(plan.maps(), plan.reduces());
                self.plan = Some(plan.clone());
            }
            Event::JobSubmitted { id, maps } => {
                (self.record.id, self.splits_of_maps) = (id.to_owned(), Some(maps.into()));
                self.expect(maps.len() as u32, self.record.reduces.tasks);
            }
            Event::TaskStarted { attempt, .. } => {
                let stage = self.record.stage_mut(attempt.side);
                stage.start = if stage.attempts == 0 { now } else { stage.start.min(now) };
                stage.attempts += 1;
                self.running.insert(attempt, AttemptNotes::new(attempt, now));
            }
            Event::PhaseStarted { attempt, phase } => {
                self.running.entry(attempt).and_modify(|task| task.start_phase(phase, now));
            }
            Event::Shuffle { attempt, step } => match self.running.get_mut(&attempt) {
                Some(task) => task.add_step(step, now),
                None => self.add_merge_of_maps(step, now),
            },
            Event::ScriptEnded { attempt, run } => {
                if let Some(task) = self.running.get_mut(&attempt) {
                    self.scripts.add_run(run, &mut task.script_waits);
                }
            }
            Event::TaskEnded { attempt, outcome } => self.end(attempt, now, outcome),
            _ => {}
        }
    }

    fn expect(&mut self, maps: u32, reduces: u32) {
        (self.record.maps.tasks, self.record.reduces.tasks) = (maps, reduces);
        self.selection = Selection::new(maps, reduces);
        self.partitions = PartitionTally::new(reduces);
        self.done = [maps, reduces].map(|tasks| vec![false; tasks as usize]);
    }

    /// The runs of neighbouring maps are merged outside any attempt.
    fn add_merge_of_maps(&mut self, step: &shuffle::Event, now: u64) {
        let mut work = Work::default();
        work.add_step(step);
        self.work.absorb(Work { flow: work.flow, ..Work::default() });
        if let shuffle::Event::Spilled(merged) = step {
            let took = merged.took.as_micros() as u64;
            self.record.maps.busy += took;
            self.coverage[Side::Map as usize].add(now.saturating_sub(took), now);
        }
    }

    fn end(&mut self, attempt: Attempt, now: u64, outcome: Result<&Counters, &Error>) {
        let Some(mut notes) = self.running.remove(&attempt) else { return };
        let Attempt { side, task, .. } = attempt;
        // A reducer that is stopped may have been waiting for a map that is still running.
        let has_running_map = self.running.keys().any(|other| other.side == Side::Map);
        let maps_end = if has_running_map { now } else { self.record.maps.end };
        let script_waits = std::mem::take(&mut notes.script_waits);
        let (mut record, work) = notes.end(now, maps_end, outcome);
        record.in_scripts = self.scripts.add_attempt(side, record.busy(), &script_waits);
        self.coverage[side as usize].add(record.start + record.waited, now);
        let stage = self.record.stage_mut(side);
        stage.end = stage.end.max(now);
        stage.busy += record.busy();
        stage.failed_attempts += u64::from(record.ending == Ending::Failed);

        if let Ok(counters) = outcome
            && let Some(is_done @ false) = self.done[side as usize].get_mut(task as usize)
        {
            *is_done = true;
            // Only the user's counters can pass their limit, and that fails the job.
            let _ = self.counters.merge(counters);
            self.work.absorb(work);
            match side {
                Side::Map => self.map_succeeded(task, &record),
                Side::Reduce => self.partitions.succeeded(task, counters),
            }
        } else if side == Side::Reduce && record.ending == Ending::Failed {
            self.partitions.failed(task, &record);
        }
        self.selection.offer(attempt, record);
    }

    fn splits_of(&self, map: u32) -> Range<u32> {
        let grouped = self.splits_of_maps.as_ref().and_then(|maps| maps.get(map as usize));
        grouped.cloned().unwrap_or(map..map + 1)
    }

    fn map_succeeded(&mut self, task: u32, map: &AttemptRecord) {
        let [last, next_to_last] = self.last_map_ends;
        self.last_map_ends = [last.max(map.end), next_to_last.max(last.min(map.end))];
        let split = self.splits_of(task).start as usize;
        let pieces = self.plan.as_ref().map(|plan| plan.splits.pieces_of(split));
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

    /// Makes the record. The caller must still censor the user's text in it.
    pub fn finish(
        mut self,
        now: u64,
        outcome: Result<&Counters, &Error>,
        show: impl Fn(&KeptKey) -> String,
    ) -> Record {
        let stopped = overhand_shuffle::ErrorKind::Cancelled.into();
        while let Some(&attempt) = self.running.keys().next() {
            self.end(attempt, now, Err(&stopped));
        }
        let plan = self.plan.take().expect("only a job that has started is recorded");
        let mut record = std::mem::take(&mut self.record);
        [record.maps.covered, record.reduces.covered] =
            self.coverage.each_ref().map(Coverage::total);
        let [last, next_to_last] = self.last_map_ends;
        if let Some(map) = &mut record.largest_unsplit
            && self.largest_unsplit_end == last
        {
            map.alone = map.took.min(last.saturating_sub(next_to_last));
        }
        let attempts = std::mem::take(&mut self.selection).finish();
        let with_input = |(attempt, listed): (Attempt, _)| match attempt.side {
            Side::Map if attempt.task < record.maps.tasks => {
                AttemptRecord { input: self.describe(&plan, attempt.task), ..listed }
            }
            _ => listed,
        };
        let counters = outcome.unwrap_or(&self.counters);
        let line = |(group, name, value): (&str, &str, _)| CounterLine {
            group: group.to_owned(),
            name: name.to_owned(),
            value,
        };
        Record {
            version: Record::VERSION,
            name: plan.settings.value(&keys::JOB_NAME),
            on_cluster: !plan.settings.placement().is_in_process,
            output: printable(plan.output.as_os_str().as_encoded_bytes()),
            started: plan.id.started,
            // A node's clock may be ahead of ours.
            elapsed: now.max(record.maps.end).max(record.reduces.end),
            failure: outcome.err().map(Error::to_string),
            settings: super::privacy::harmless_settings(&plan.settings),
            bytes: Flow {
                read: counters.get(Counter::BytesRead),
                emitted: counters.get(Counter::MapOutputBytes),
                combined: counters.get(Counter::MapOutputMaterializedBytes),
                fetched: counters.get(Counter::ReduceShuffleBytes),
                written: counters.get(Counter::BytesWritten),
                ..self.work.flow
            },
            counters: counters.iter().take(MOST_COUNTERS).map(line).collect(),
            attempts: attempts.map(with_input).collect(),
            partitions: self.partitions.finish(),
            hot_keys: self.hottest(&self.work.keys, show),
            hot_groups: self.hottest(&self.work.groups, key_text::plain),
            scripts: self.scripts.finish(),
            serial_writing: self.work.writing,
            ..record
        }
    }

    fn describe(&self, plan: &Plan, map: u32) -> String {
        let splits = self.splits_of(map);
        let first = shortened(&printable(plan.describe(Attempt::map(splits.start, 0))), PATH_LEN);
        match splits.len() as u64 {
            0 | 1 => first,
            all => format!("{first}, and the next {}", counted(all - 1, "split")),
        }
    }

    fn hottest(&self, tally: &KeyTally, show: impl Fn(&KeptKey) -> String) -> Vec<HotKey> {
        let describe = |(FrequentKey { key, partition, records }, share)| {
            let partition_records =
                self.partitions.get(partition as usize).map_or(0, |it| it.records);
            HotKey { key: show(&key), share, records, partition, partition_records }
        };
        tally.hottest().map(describe).collect()
    }
}
