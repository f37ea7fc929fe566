//! What is stored of a job. Times are microseconds since it began.
//!
//! A field may be added without a new version, so every struct reads with defaults.

mod attempt;
mod file;
mod upgrade;

use std::collections::BTreeMap;

use overhand_job::{Counter, Side, invitation};
use serde::{Deserialize, Serialize};

pub use attempt::{AttemptRecord, Ending, Merge, Runs, Spill};

/// Stands in the place of a secret.
pub const HIDDEN: &str = "[hidden]";

/// Defines the structs of the record, whose fields are all public.
macro_rules! stored {
    ($($(#[$about:meta])* struct $name:ident {
        $($(#[$attribute:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name { $($(#[$attribute])* pub $field: $type,)* }
    )*};
}
use stored;

stored! {
    struct Record {
        version: u32,
        id: String,
        name: Option<String>,
        face: Face,
        on_cluster: bool,
        output: String,
        /// When the job started, in milliseconds since 1970.
        started: u64,
        /// When the input had been split, and tasks could start.
        planned: u64,
        elapsed: u64,
        /// Why the job failed, if it did.
        failure: Option<String>,
        warnings: Vec<String>,
        /// The settings that were set, except any that take free text.
        settings: BTreeMap<String, String>,
        maps: Stage,
        reduces: Stage,
        bytes: Flow,
        counters: Vec<CounterLine>,
        partitions: Partitions,
        /// The commonest keys, most frequent first.
        hot_keys: Vec<HotKey>,
        /// If only some of a key's fields choose its reducer, the commonest values of those.
        hot_groups: Vec<HotKey>,
        /// If the job is a step of a pipeline, the steps before it.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        earlier_steps: Vec<StepSummary>,
        scripts: Vec<Script>,
        /// The map with the most records, among those that read a file which cannot be split.
        largest_unsplit: Option<Unsplit>,
        #[serde(skip_serializing_if = "Option::is_none")]
        serial_writing: Option<SerialWriting>,
        /// The task attempts. A large job keeps an even sample, with the slowest and the first to
        /// fail.
        attempts: Vec<AttemptRecord>,
    }

    /// One job of a pipeline.
    struct StepSummary {
        name: Option<String>,
        elapsed: u64,
        maps: u32,
        reducers: u32,
        records_read: u64,
        records_written: u64,
        /// The titles of the job's findings.
        findings: Vec<String>,
        /// Whether an earlier run had finished the step, so that a resume skipped it.
        reused: bool,
    }

    /// The totals of all the maps, or of all the reducers.
    struct Stage {
        tasks: u32,
        attempts: u64,
        failed_attempts: u64,
        start: u64,
        end: u64,
        /// The attempts' times added up, but for reducers' waiting for maps.
        busy: u64,
        /// The time in which at least one attempt was busy.
        covered: u64,
    }

    /// Bytes at each step. As in the counters, each task counts once, when it has succeeded.
    #[derive(Copy)]
    struct Flow {
        read: u64,
        emitted: u64,
        /// What maps kept for reducers, after any combiner and compression.
        combined: u64,
        spilled: u64,
        /// The bytes that merges of any kind wrote to disk.
        merged_again: u64,
        /// The part of `merged_again` that a larger merge factor would have saved.
        extra_passes: u64,
        fetched: u64,
        written: u64,
    }

    /// Of the reducers that merged on several threads, the one whose threads took turns at writing
    /// for the most processor time.
    #[derive(Copy)]
    struct SerialWriting {
        threads: u32,
        took: u64,
    }

    struct CounterLine {
        group: String,
        name: String,
        value: i64,
    }

    struct Partitions {
        /// How many were seen through to their end.
        measured: u32,
        /// The records in those.
        records: u64,
        /// How many neighbours each of `largest` stands for.
        stride: u32,
        largest: Vec<Partition>,
        /// The first that failed and never finished. `bytes` is what the final merge had to read,
        /// if that began.
        failed: Vec<Partition>,
    }

    /// What one reducer took in.
    #[derive(Copy)]
    struct Partition {
        number: u32,
        records: u64,
        bytes: u64,
    }

    struct HotKey {
        key: String,
        /// The key's share of the records that maps sorted.
        share: f64,
        records: u64,
        partition: u32,
        /// The records that the key's reducer took in, if it finished.
        partition_records: u64,
    }

    /// The totals of all the runs of one script. See [`overhand_job::ScriptRun`].
    struct Script {
        role: String,
        program: String,
        runs: u64,
        waited: u64,
        needed: u64,
        longest_needed: u64,
        bytes: u64,
        /// The parts of the maps' and the reducers' busy time that went to it. They are less than
        /// `waited` where two scripts ran at once.
        held: [u64; 2],
        /// The average time until it first read, over the `timed_starts`.
        start_up: u64,
        timed_starts: u64,
        is_unbuffered: bool,
    }

    struct Unsplit {
        task: u32,
        path: String,
        codec: String,
        bytes: u64,
        records: u64,
        took: u64,
        /// How long the file's map went on after every other map had ended.
        alone: u64,
    }
}

/// What the job was made with, which decides what advice its user can take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Face {
    Streaming,
    Table,
    #[default]
    Program,
}

impl Record {
    pub fn counter(&self, counter: Counter) -> u64 {
        let is_it =
            |line: &&CounterLine| line.group == counter.group() && line.name == counter.name();
        self.counters.iter().find(is_it).map_or(0, |line| line.value as u64)
    }

    /// Removes each offer of a replay that would be refused. Only a failed job can be replayed.
    pub(crate) fn drop_idle_invitations(&mut self) {
        let has_failed = self.failure.is_some();
        let errors = self.attempts.iter_mut().flat_map(|attempt| &mut attempt.error);
        for message in errors.chain(&mut self.failure).chain(&mut self.warnings) {
            let (why, command) = invitation::split(message);
            if command.is_some_and(|command| !has_failed || command.contains(HIDDEN)) {
                message.truncate(why.len());
            }
        }
    }

    pub(crate) fn stage_mut(&mut self, side: Side) -> &mut Stage {
        if side == Side::Map { &mut self.maps } else { &mut self.reduces }
    }
}

impl Stage {
    /// The time from the first attempt's start to the last one's end.
    pub fn span(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}
