//! What is stored of a job. Times are microseconds since it began.
//!
//! A field may be added without a new version, so every struct reads with defaults.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use overhand_job::{Counter, Phase, Side, Staging};
use overhand_shuffle::{Disk, Error, MergeKind, Result, RingShape};
use serde::{Deserialize, Serialize};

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

stored! {
    struct Record {
        version: u32,
        id: String,
        name: Option<String>,
        output: String,
        /// When the job started, in milliseconds since 1970.
        started: u64,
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
        /// If the job is a step of a pipeline, the steps before it.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        earlier_steps: Vec<StepSummary>,
        scripts: Vec<Script>,
        /// The map with the most records, among those that read a file which cannot be split.
        largest_unsplit: Option<Unsplit>,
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
        /// The attempts' times added up, but for copying, which is mostly waiting for maps.
        busy: u64,
    }

    /// Bytes at each step.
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

    struct CounterLine {
        group: String,
        name: String,
        value: i64,
    }

    struct Partitions {
        /// How many were seen through to their end.
        measured: u32,
        /// How many neighbours each of `largest` stands for.
        stride: u32,
        largest: Vec<Partition>,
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

    struct AttemptRecord {
        /// The attempt's name, such as `m_000003_0`.
        name: String,
        start: u64,
        end: u64,
        ending: Ending,
        /// The attempt's phases, each with its start time.
        phases: Vec<(Phase, u64)>,
        #[serde(skip_serializing_if = "String::is_empty")]
        input: String,
        records_in: u64,
        records_out: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        spills: Vec<Spill>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        merges: Vec<Merge>,
        /// A map's spills or a reducer's merges that are not listed.
        steps_left_out: u64,
    }

    /// A buffer that was sorted, whether or not it went to disk.
    struct Spill {
        start: u64,
        end: u64,
        bytes: u64,
        on_disk: bool,
        /// `None` for a record too large for the ring.
        ring: Option<RingShape>,
    }

    /// Runs that no listed merge made.
    #[derive(Copy)]
    struct Runs {
        count: u32,
        bytes: u64,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    pub kind: MergeKind,
    pub start: u64,
    pub end: u64,
    /// The bytes that the merge wrote or, for the final merge, that it read.
    pub bytes: u64,
    /// The earlier merges whose outputs it read, by their place in the list.
    pub merges: Vec<usize>,
    pub from_memory: Runs,
    pub from_disk: Runs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Succeeded,
    Failed,
    /// The attempt was stopped because it was no longer needed.
    #[default]
    Stopped,
}

impl Record {
    /// Raised when an earlier release could misread the new form.
    pub const VERSION: u32 = 1;
    pub const FILE_NAME: &str = ".overhand-job.json";

    /// Where a failed job with this output leaves its record.
    pub fn path_after_failure(output: &Path) -> PathBuf {
        Staging::hidden_folder(output).join(Self::FILE_NAME)
    }

    /// The record of the last job with the output folder `path`, or the record in the file `path`.
    pub fn find(path: &Path) -> Result<Self> {
        Self::find_on(&Disk::default(), path)
    }

    /// Like [`Self::find`], with the stores of `disk`.
    pub fn find_on(disk: &Disk, path: &Path) -> Result<Self> {
        let candidates = match disk.status(path).is_ok_and(|status| status.is_file) {
            true => vec![path.to_owned()],
            false => vec![path.join(Self::FILE_NAME), Self::path_after_failure(path)],
        };
        for file in &candidates {
            let unreadable = |cause| Error::io("read", file, cause);
            match disk.open(file, 0) {
                Ok(reader) => return Self::read(reader).map_err(unreadable),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(unreadable(cause)),
            }
        }
        Err(Error::invalid(format!(
            "{} has no job's record, and no failed job has left one beside it; name the output \
             folder of a job that has ended",
            path.display()
        )))
    }

    fn read(file: impl io::Read) -> io::Result<Self> {
        /// Several times the largest that is written.
        const MAX_LEN: u64 = 32 << 20;
        #[derive(Deserialize)]
        struct Head {
            version: u32,
            #[serde(rename = "id")]
            _id: serde::de::IgnoredAny,
        }

        let not_one = |cause| io::Error::other(format!("it is not a job's record: {cause}"));
        let mut json = Vec::new();
        io::copy(&mut file.take(MAX_LEN), &mut json)?;
        let Head { version, .. } = serde_json::from_slice(&json).map_err(not_one)?;
        if version > Self::VERSION {
            return Err(io::Error::other(format!(
                "its version, {version}, needs a later overhand"
            )));
        }
        serde_json::from_slice(&json).map_err(not_one)
    }

    pub fn counter(&self, counter: Counter) -> u64 {
        let is_it =
            |line: &&CounterLine| line.group == counter.group() && line.name == counter.name();
        self.counters.iter().find(is_it).map_or(0, |line| line.value as u64)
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

impl AttemptRecord {
    pub fn took(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}
