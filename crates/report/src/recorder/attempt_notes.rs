//! The notes on one attempt, while it runs.

use overhand_job::{Attempt, Counter, Counters, Phase, Side};
use overhand_shuffle::{self as shuffle, Error, MergeKind};

use super::hot_keys::KeyTally;
use super::map_passes::MapPasses;
use crate::record::{AttemptRecord, Ending, Flow, Merge, Runs, SerialWriting, Spill};

/// The most spills, and the most merges, that are listed for one attempt beside its last merge.
pub const MOST_STEPS: usize = 64;

#[derive(Clone)]
pub struct AttemptNotes {
    side: Side,
    record: AttemptRecord,
    work: Work,
    passes: MapPasses,
    /// The run that each of a reducer's listed merges made.
    outputs: Vec<Option<u64>>,
    /// How long the attempt has waited for each of the job's scripts.
    pub script_waits: Vec<u64>,
}

/// What an attempt adds to the job's totals, if it succeeds.
#[derive(Clone, Default)]
pub struct Work {
    pub flow: Flow,
    pub keys: KeyTally,
    pub groups: KeyTally,
    /// The longest that the threads of one reducer took turns at writing.
    pub writing: Option<SerialWriting>,
}

impl Work {
    pub fn add_step(&mut self, step: &shuffle::Event) {
        match step {
            shuffle::Event::Spilled(spill) => {
                self.flow.spilled += if spill.run.on_disk { spill.run.bytes } else { 0 };
                let records = spill.ring.map_or(1, |ring| ring.records as u64);
                self.keys.add_buffer(records, &spill.keys);
                self.groups.add_buffer(records, &spill.groups);
            }
            shuffle::Event::Merged(merge) => {
                let written = merge.output.filter(|run| run.on_disk).map_or(0, |run| run.bytes);
                self.flow.merged_again += written;
                if matches!(merge.kind, MergeKind::Intermediate | MergeKind::DiskToDisk) {
                    self.flow.extra_passes += written;
                }
            }
            &shuffle::Event::WroteInTurn { threads, took } => {
                let (threads, took) = (threads as u32, took.as_micros() as u64);
                self.writing = Some(SerialWriting { threads, took });
            }
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.flow.spilled += other.flow.spilled;
        self.flow.merged_again += other.flow.merged_again;
        self.flow.extra_passes += other.flow.extra_passes;
        self.writing = self.writing.into_iter().chain(other.writing).max_by_key(|it| it.took);
        self.keys.absorb(other.keys);
        self.groups.absorb(other.groups);
    }
}

impl AttemptNotes {
    pub fn new(attempt: Attempt, start: u64) -> Self {
        let record = AttemptRecord { name: attempt.to_string(), start, ..Default::default() };
        let (work, passes, outputs, script_waits) = Default::default();
        Self { side: attempt.side, record, work, passes, outputs, script_waits }
    }

    pub fn start_phase(&mut self, phase: Phase, now: u64) {
        let current = self.record.phases.last().map(|&(current, _)| current);
        if current >= Some(phase) {
            // The task has started over with more memory, and its counters have too.
            (self.work, self.passes, self.outputs) = Default::default();
            (self.record.spills, self.record.merges, self.record.steps_left_out) =
                Default::default();
        }
        if current != Some(phase) {
            self.record.phases.push((phase, now));
        }
    }

    /// Notes a step that ends now.
    pub fn add_step(&mut self, step: &shuffle::Event, now: u64) {
        self.work.add_step(step);
        match step {
            shuffle::Event::Spilled(spill) => self.add_spill(spill, now),
            shuffle::Event::Merged(merge) if self.side == Side::Map => {
                self.passes.add_merge(merge, without_inputs(merge, now));
            }
            shuffle::Event::Merged(merge) => self.add_reducers_merge(merge, now),
            shuffle::Event::WroteInTurn { .. } => {}
        }
    }

    fn add_spill(&mut self, spill: &shuffle::Spill, now: u64) {
        self.passes.add_spill(spill.run);
        if self.record.spills.len() == MOST_STEPS {
            self.record.steps_left_out += 1;
            return;
        }
        self.record.spills.push(Spill {
            start: now.saturating_sub(spill.took.as_micros() as u64),
            end: now,
            bytes: spill.run.bytes,
            on_disk: spill.run.on_disk,
            ring: spill.ring,
        });
    }

    fn add_reducers_merge(&mut self, merge: &shuffle::Merge, now: u64) {
        if self.record.merges.len() >= MOST_STEPS && merge.kind != MergeKind::Final {
            self.record.steps_left_out += 1;
            return;
        }
        let mut listed = without_inputs(merge, now);
        for input in &merge.inputs {
            match self.outputs.iter().position(|&id| id == Some(input.id)) {
                Some(earlier) => listed.merges.push(earlier),
                None if input.on_disk => listed.from_disk.add(input.bytes),
                None => listed.from_memory.add(input.bytes),
            }
        }
        self.outputs.push(merge.output.map(|run| run.id));
        self.record.merges.push(listed);
    }

    /// `maps_end` is when the last map ended.
    pub fn end(
        self,
        now: u64,
        maps_end: u64,
        outcome: Result<&Counters, &Error>,
    ) -> (AttemptRecord, Work) {
        let mut record = AttemptRecord { end: now, ..self.record };
        let copied = match record.phases[..] {
            [(Phase::Copy, _)] => now,
            [(Phase::Copy, _), (_, copied), ..] => copied,
            _ => record.start,
        };
        record.waited = copied.min(maps_end).saturating_sub(record.start);
        if self.side == Side::Map {
            (record.merges, record.passes_left_out) = self.passes.finish();
        }
        match outcome {
            Ok(counters) => {
                let records = match self.side {
                    Side::Map => [Counter::MapInputRecords, Counter::MapOutputRecords],
                    Side::Reduce => [Counter::ReduceInputRecords, Counter::ReduceOutputRecords],
                };
                [record.records_in, record.records_out] = records.map(|it| counters.get(it));
                record.is_renamed = counters.get(Counter::SpillsRenamed) > 0;
                record.ending = Ending::Succeeded;
            }
            Err(error) if error.is_cancelled() => record.ending = Ending::Stopped,
            Err(error) => (record.ending, record.error) = (Ending::Failed, Some(error.to_string())),
        }
        (record, self.work)
    }
}

fn without_inputs(merge: &shuffle::Merge, now: u64) -> Merge {
    let read = || merge.inputs.iter().map(|input| input.bytes).sum();
    Merge {
        kind: merge.kind,
        start: now.saturating_sub(merge.took.as_micros() as u64),
        end: now,
        bytes: merge.output.map_or_else(read, |run| run.bytes),
        merges: Vec::new(),
        from_memory: Runs::default(),
        from_disk: Runs::default(),
        spills: None,
        partitions: None,
    }
}
