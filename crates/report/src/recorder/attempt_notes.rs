//! The notes on one attempt, while it runs.

use overhand_job::{Attempt, Counter, Counters, Phase, Side};
use overhand_shuffle::{self as shuffle, Error, MergeKind};

use super::hot_keys::KeyTally;
use crate::record::{AttemptRecord, Ending, Flow, Merge, Runs, Spill};

/// The most spills or merges that are listed for one attempt, beside its final merge.
const MOST_STEPS: usize = 64;

#[derive(Clone)]
pub struct AttemptNotes {
    side: Side,
    record: AttemptRecord,
    keys: KeyTally,
    /// The run that each listed merge made.
    outputs: Vec<Option<u64>>,
}

impl AttemptNotes {
    pub fn new(attempt: Attempt, start: u64) -> Self {
        let record = AttemptRecord { name: attempt.to_string(), start, ..Default::default() };
        Self { side: attempt.side, record, keys: KeyTally::default(), outputs: Vec::new() }
    }

    pub fn start_phase(&mut self, phase: Phase, now: u64) {
        if self.record.phases.last().is_none_or(|&(current, _)| current != phase) {
            self.record.phases.push((phase, now));
        }
    }

    /// Notes a step that ends now, and adds what it wrote to `flow`.
    pub fn add_step(&mut self, step: &shuffle::Event, now: u64, flow: &mut Flow) {
        match step {
            shuffle::Event::Spilled(spill) => {
                flow.spilled += if spill.run.on_disk { spill.run.bytes } else { 0 };
                self.keys.add_buffer(spill.ring.map_or(1, |ring| ring.records as u64), &spill.keys);
                self.add_spill(spill, now);
            }
            shuffle::Event::Merged(merge) => {
                let written = merge.output.filter(|run| run.on_disk).map_or(0, |run| run.bytes);
                flow.merged_again += written;
                if matches!(merge.kind, MergeKind::Intermediate | MergeKind::DiskToDisk) {
                    flow.extra_passes += written;
                }
                if self.side == Side::Reduce {
                    self.add_merge(merge, now);
                }
            }
        }
    }

    fn add_spill(&mut self, spill: &shuffle::Spill, now: u64) {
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

    fn add_merge(&mut self, merge: &shuffle::Merge, now: u64) {
        if self.record.merges.len() >= MOST_STEPS && merge.kind != MergeKind::Final {
            self.record.steps_left_out += 1;
            return;
        }
        let (mut merges, mut from_memory, mut from_disk) =
            (Vec::new(), Runs::default(), Runs::default());
        for input in &merge.inputs {
            if let Some(earlier) = self.outputs.iter().position(|&id| id == Some(input.id)) {
                merges.push(earlier);
            } else {
                let runs = if input.on_disk { &mut from_disk } else { &mut from_memory };
                *runs = Runs { count: runs.count + 1, bytes: runs.bytes + input.bytes };
            }
        }
        let read = || merge.inputs.iter().map(|input| input.bytes).sum();
        self.outputs.push(merge.output.map(|run| run.id));
        self.record.merges.push(Merge {
            kind: merge.kind,
            start: now.saturating_sub(merge.took.as_micros() as u64),
            end: now,
            bytes: merge.output.map_or_else(read, |run| run.bytes),
            merges,
            from_memory,
            from_disk,
        });
    }

    /// How long the attempt has run, leaving out its copy phase.
    pub fn busy(&self, now: u64) -> u64 {
        let since = match self.record.phases[..] {
            [(Phase::Copy, _)] => now,
            [(Phase::Copy, _), (_, copied), ..] => copied,
            _ => self.record.start,
        };
        now.saturating_sub(since)
    }

    pub fn end(self, now: u64, outcome: Result<&Counters, &Error>) -> (AttemptRecord, KeyTally) {
        let mut record = AttemptRecord { end: now, ..self.record };
        match outcome {
            Ok(counters) => {
                let records = match self.side {
                    Side::Map => [Counter::MapInputRecords, Counter::MapOutputRecords],
                    Side::Reduce => [Counter::ReduceInputRecords, Counter::ReduceOutputRecords],
                };
                [record.records_in, record.records_out] = records.map(|it| counters.get(it));
                record.ending = Ending::Succeeded;
            }
            Err(error) if error.is_cancelled() => record.ending = Ending::Stopped,
            Err(error) => (record.ending, record.error) = (Ending::Failed, Some(error.to_string())),
        }
        (record, self.keys)
    }
}
