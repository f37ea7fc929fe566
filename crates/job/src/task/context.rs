//! What a mapper or a reducer knows of the attempt that it runs in.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use overhand_shuffle::{Cancel, Count, Result, Scratch};
use overhand_storage::FileWriter;

use super::admission::MemoryAdmission;
use super::task_memory::{MemoryHistory, TaskMemory};
use crate::counters::CounterNames;
use crate::input::{Piece, Split};
use crate::{
    Attempt, Control, Counter, Counters, Event, Phase, Plan, Progress, Settings, Shares, Side,
    Staging,
};

/// One attempt of one task. Clones are the same attempt, and any thread may use one.
#[derive(Clone)]
pub struct Task(Arc<Inner>);

struct Inner {
    attempt: Attempt,
    split: OnceLock<Split>,
    /// Which of its splits a map is reading, if it has several.
    current_split: AtomicU32,
    shared: Arc<Shared>,
    cancel: Cancel,
    progress: Arc<Progress>,
    counters: Mutex<Counters>,
    output_dir: PathBuf,
    has_output: OnceLock<()>,
    memory: Mutex<Option<TaskMemory>>,
    work_dir: Mutex<Option<PathBuf>>,
}

/// What the attempts in one process have in common.
pub(super) struct Shared {
    pub plan: Arc<Plan>,
    pub control: Control,
    pub shares: Shares,
    pub scratch: Scratch,
    pub admission: Arc<MemoryAdmission>,
    pub history: MemoryHistory,
    pub counter_names: CounterNames,
    pub job_dir: Mutex<Option<PathBuf>>,
}

impl Task {
    pub(super) fn new(shared: Arc<Shared>, attempt: Attempt, output_dir: PathBuf) -> Self {
        Self(Arc::new(Inner {
            attempt,
            split: OnceLock::new(),
            current_split: AtomicU32::new(0),
            cancel: shared.control.cancel.child(),
            progress: Arc::default(),
            counters: Mutex::new(Counters::new(&shared.plan.settings)),
            output_dir,
            has_output: OnceLock::new(),
            memory: Mutex::default(),
            work_dir: Mutex::default(),
            shared,
        }))
    }

    pub fn attempt(&self) -> Attempt {
        self.0.attempt
    }

    pub fn is_map(&self) -> bool {
        self.0.attempt.side == Side::Map
    }

    /// The number of the map, or of the reducer.
    pub fn partition(&self) -> u32 {
        self.0.attempt.task
    }

    pub fn plan(&self) -> &Plan {
        &self.0.shared.plan
    }

    pub fn settings(&self) -> &Settings {
        &self.plan().settings
    }

    /// A map's input.
    pub fn split(&self) -> Option<&Split> {
        let unpack = || self.plan().splits.get(self.partition() as usize);
        self.is_map().then(|| self.0.split.get_or_init(unpack))
    }

    /// The number of the split that a map is reading, or of the reducer.
    pub fn split_number(&self) -> u32 {
        match self.is_map() {
            true => self.plan().first_split(self.partition()) + self.0.current_split.load(Relaxed),
            false => self.partition(),
        }
    }

    /// The first piece of the split that a map is reading.
    pub fn piece(&self) -> Option<&Piece> {
        self.split()?.pieces.get(self.0.current_split.load(Relaxed) as usize)
    }

    pub(super) fn start_split(&self, within_map: u32) {
        self.0.current_split.store(within_map, Relaxed);
    }

    pub fn shares(&self) -> &Shares {
        &self.0.shared.shares
    }

    /// How many threads may compress this task's output, if each takes `memory` and every slot has
    /// that much for its writer.
    pub fn encoder_threads(&self, memory: usize) -> usize {
        let shares = self.shares();
        if self.is_alone() {
            1
        } else if self.is_map() {
            // A map that writes output sorts nothing, so the memory of its ring is free.
            let idle_slots = shares.slots / self.plan().splits.len().max(1);
            idle_slots.clamp(1, 1 + shares.ring / memory.max(1))
        } else {
            shares.reducer_threads()
        }
    }

    /// Raised when the job is cancelled, and when this attempt is no longer wanted.
    pub fn cancel(&self) -> &Cancel {
        &self.0.cancel
    }

    pub fn progress(&self) -> &Arc<Progress> {
        &self.0.progress
    }

    /// This attempt's own scratch folder. It is made on first use, and goes with the attempt.
    pub fn work_dir(&self) -> Result<PathBuf> {
        self.scratch_folder(&self.0.work_dir, &self.0.attempt.to_string())
    }

    /// A scratch folder for all the attempts in this process, made on first use.
    pub fn job_dir(&self) -> Result<PathBuf> {
        self.scratch_folder(&self.0.shared.job_dir, "job")
    }

    /// What is left in this folder joins the output, if the attempt succeeds. Made on first use.
    pub fn output_dir(&self) -> Result<&Path> {
        if !self.has_output() {
            self.control().disk.create_dir_all(&self.0.output_dir)?;
            self.0.has_output.get_or_init(|| ());
        }
        Ok(&self.0.output_dir)
    }

    /// Makes the file `name` of the job's output, which must be closed. If the output is on a remote
    /// store, the bytes go straight there. An output that is one file joins its tasks' files in the
    /// order of their names, and each task should make only one.
    pub fn create_output(&self, name: impl AsRef<Path>) -> Result<FileWriter> {
        let staging = Staging::of(self.plan(), &self.control().disk);
        let file = staging.create_output(self.output_dir()?, name.as_ref())?;
        Ok(if self.shares().is_beyond_cache { file.uncached() } else { file })
    }

    /// Takes a lock, so do not call it for each record: add up in a local first.
    pub fn count(&self, counter: Counter, amount: u64) {
        self.counters().add(counter, amount);
    }

    pub fn count_user(&self, group: &str, name: &str, amount: i64) -> Result<()> {
        self.counters().add_user_sharing((group, name), amount, &self.0.shared.counter_names)
    }

    pub fn set_status(&self, text: &str) {
        self.control().report(Event::Status { attempt: self.0.attempt, text });
    }

    /// Shows a warning, unless the job has already had one of this kind.
    pub fn warn(&self, kind: &str, text: &str) {
        self.control().warn(kind, text);
    }

    pub fn control(&self) -> &Control {
        &self.0.shared.control
    }

    pub(super) fn has_output(&self) -> bool {
        self.0.has_output.get().is_some()
    }

    pub(super) fn shared(&self) -> &Shared {
        &self.0.shared
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, Option<TaskMemory>> {
        self.0.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets all that the attempt has written and counted.
    pub(super) fn start_over(&self) -> Result<()> {
        *self.counters() = Counters::new(self.settings());
        self.0.progress.tally().clear();
        let disk = &self.control().disk;
        if let Some(folder) = self.0.work_dir.lock().unwrap_or_else(PoisonError::into_inner).take()
        {
            // A folder that cannot be removed now goes with the rest of the job's scratch.
            let _ = disk.remove_dir_all(&folder);
        }
        if self.has_output() {
            disk.remove_dir_all(&self.0.output_dir)?;
            disk.create_dir_all(&self.0.output_dir)?;
        }
        Ok(())
    }

    pub(super) fn start_phase(&self, phase: Phase) {
        self.control().report(Event::PhaseStarted { attempt: self.0.attempt, phase });
    }

    /// The attempt's counters, with what the shuffle has counted.
    pub(super) fn final_counters(&self) -> Counters {
        // Hadoop counts what a map writes, and what a reducer reads back.
        let spilled =
            if self.is_map() { Count::RecordsWrittenToDisk } else { Count::RecordsReadFromDisk };
        let mut counters = self.counters().clone();
        for (counter, count) in [(Counter::SpilledRecords, spilled)].iter().chain(SHUFFLE_COUNTERS)
        {
            counters.add(*counter, self.0.progress.tally().get(*count));
        }
        counters
    }

    fn counters(&self) -> MutexGuard<'_, Counters> {
        self.0.counters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn scratch_folder(&self, made: &Mutex<Option<PathBuf>>, name: &str) -> Result<PathBuf> {
        let mut made = made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(folder) = made.as_ref().filter(|folder| folder.exists()) {
            return Ok(folder.clone());
        }
        let folder = self.0.shared.scratch.create_dir(name)?;
        Ok(made.insert(folder).clone())
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Ok(Some(folder)) = self.work_dir.get_mut() {
            // A folder that cannot be removed now goes with the rest of the job's scratch.
            let _ = self.shared.control.disk.remove_dir_all(folder);
        }
    }
}

const SHUFFLE_COUNTERS: &[(Counter, Count)] = &[
    (Counter::MapOutputRecords, Count::CollectedRecords),
    (Counter::MapOutputBytes, Count::CollectedBytes),
    (Counter::CombineInputRecords, Count::CombineInputRecords),
    (Counter::CombineOutputRecords, Count::CombineOutputRecords),
    (Counter::Spills, Count::Spills),
    (Counter::SpillsRenamed, Count::SpillsRenamed),
    (Counter::SpillIndexesWritten, Count::SpillIndexesWritten),
    (Counter::OversizedRecords, Count::OversizedRecords),
    (Counter::CollectorWaits, Count::CollectorWaits),
    (Counter::IntermediateMergePasses, Count::IntermediateMergePasses),
    (Counter::ReduceShuffleBytes, Count::FetchedBytes),
    (Counter::ShuffledMaps, Count::FetchedToMemory),
    (Counter::ShuffledMaps, Count::FetchedToDisk),
    (Counter::MergedMapOutputs, Count::FetchedToMemory),
    (Counter::MergedMapOutputs, Count::FetchedToDisk),
    (Counter::FetchedToMemory, Count::FetchedToMemory),
    (Counter::FetchedToDisk, Count::FetchedToDisk),
    (Counter::FetchWaits, Count::FetchWaits),
    (Counter::MemoryToMemoryMerges, Count::MemoryToMemoryMerges),
    (Counter::MemoryToDiskMerges, Count::MemoryToDiskMerges),
    (Counter::DiskToDiskMerges, Count::DiskToDiskMerges),
    (Counter::MemoryFlushes, Count::MemoryFlushes),
];
