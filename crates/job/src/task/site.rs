//! What the attempts of one job share within a process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use overhand_shuffle::{
    Budget, Combiner, Error, ErrorKind, Groups, HashPartitioner, Partitioner, Result, Scratch,
    Shuffle, Sink,
};

use super::admission::MemoryAdmission;
use super::context::Shared;
use crate::input::{Prefetcher, SplitRule, local_path};
use crate::output::{OutputFormat, PartWriter, Written};
use crate::shares::map_output_codec;
use crate::{
    Attempt, Control, Counter, Event, Job, Manifest, Partitioning, Plan, Reducer, Shares, Task,
    keys, total_order,
};

/// Beside a budget of up to this size, the program's own code is a large part of the memory bound.
const SMALL_BUDGET: usize = 64 << 20;

/// The budget, the scratch folders and the buffers that a job's attempts share in this process.
/// It runs any attempt that it is given, on the caller's thread, and publishes nothing.
pub struct Site<'a> {
    pub(super) job: &'a Job,
    pub(super) held: Budget,
    pub(super) small_runs: Budget,
    pub(super) cached_indexes: Budget,
    pub(super) shared: Arc<Shared>,
    /// Follows the maps through the plan's splits.
    pub(super) prefetcher: Mutex<Prefetcher>,
    partitioner: Arc<dyn Partitioner>,
}

impl<'a> Site<'a> {
    /// `in_place` says that this process's reducers will read its maps' runs where they lie.
    pub fn new(job: &'a Job, plan: Arc<Plan>, in_place: bool, control: &Control) -> Result<Self> {
        crate::allocator::return_large_blocks();
        crate::allocator::limit_arenas();
        // Listing many files leaves free pages in an arena that the tasks' threads do not use.
        match Shares::total(&plan.settings) <= SMALL_BUDGET {
            true => crate::allocator::return_free_pages_and_code(),
            false => crate::allocator::return_free_pages(),
        }
        let shares = Shares::new(job, &plan, in_place, control);
        let control = &mut control.clone();
        control.disk = control.disk.with_buffers(shares.transfers);
        if shares.is_beyond_cache {
            control.disk = control.disk.beyond_cache();
        }
        let absolute = |folder: &String| {
            let folder = local_path(folder)?;
            std::path::absolute(&folder).map_err(|cause| Error::io("find", &folder, cause))
        };
        let folders = plan.settings.value(&keys::LOCAL_DIR).unwrap_or_default();
        let folders = folders.iter().map(absolute).collect::<Result<_>>()?;
        let warner = control.clone();
        let warn = move |kind: &str, text: &str| warner.warn(kind, text);
        let scratch = Scratch::with_warnings(control.disk.clone(), folders, Box::new(warn));
        let partitioner: Arc<dyn Partitioner> = match &job.partitioning {
            Partitioning::Hash => Arc::new(HashPartitioner(job.types.key)),
            Partitioning::TotalOrder => Arc::new(total_order::partitioner(job, &plan)?),
            Partitioning::Custom(partitioner) => partitioner.clone(),
        };
        let shared = Shared {
            plan,
            control: control.clone(),
            shares,
            scratch,
            admission: MemoryAdmission::new(shares.slots, shares.whole_slot()),
            history: Default::default(),
            counter_names: Default::default(),
            job_dir: Mutex::default(),
        };
        Ok(Self {
            job,
            held: Budget::new(shares.held),
            small_runs: Budget::new(shares.small_runs),
            cached_indexes: Budget::new(shares.cached_indexes),
            shared: Arc::new(shared),
            prefetcher: Mutex::default(),
            partitioner,
        })
    }

    /// Sets the size of the mappers' combining tables. No attempt may have been made yet.
    pub(crate) fn with_fold_table(mut self, bytes: usize) -> Self {
        Arc::get_mut(&mut self.shared).expect("no attempt shares it yet").shares.fold_table = bytes;
        self
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.shared.plan
    }

    pub fn control(&self) -> &Control {
        &self.shared.control
    }

    pub fn shares(&self) -> &Shares {
        &self.shared.shares
    }

    pub fn scratch(&self) -> &Scratch {
        &self.shared.scratch
    }

    /// An attempt, not yet started, that will leave its part file in `output_dir`.
    pub fn task(&self, attempt: Attempt, output_dir: PathBuf) -> Task {
        Task::new(self.shared.clone(), attempt, output_dir)
    }

    /// Runs `body` as the attempt: reports its start and end, and names it in any error or panic.
    pub(super) fn attempt<T>(
        &self,
        task: &Task,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<(Manifest, T)> {
        let attempt = task.attempt();
        self.control().report(Event::TaskStarted { attempt, progress: task.progress() });
        let outcome = self.guarded(task, body).map(|value| {
            let (mut counters, has_output) = (task.final_counters(), task.has_output());
            counters.add_traffic(&self.control().disk);
            (Manifest { attempt, counters, has_output, longest_record: 0, checksums: None }, value)
        });
        let counters = outcome.as_ref().map(|(manifest, _)| &manifest.counters);
        self.control().report(Event::TaskEnded { attempt, outcome: counters });
        outcome
    }

    pub(crate) fn guarded<T>(&self, task: &Task, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = catch_unwind(AssertUnwindSafe(body));
        outcome.unwrap_or_else(|panic| Err(Error::from_panic(panic))).map_err(|cause| {
            // After a cancellation, any error may be just its consequence.
            if task.cancel().is_cancelled() {
                return ErrorKind::Cancelled.into();
            }
            if matches!(cause.kind(), ErrorKind::Task { .. }) {
                return cause;
            }
            let side = if task.is_map() { "map" } else { "reduce" };
            let (attempt, input) = (task.attempt(), self.plan().describe(task.attempt()));
            ErrorKind::Task { task: format!("{side} task {attempt}"), input, cause }.into()
        })
    }

    pub(super) fn shuffle(&self, task: &Task) -> Shuffle {
        let (job, attempt, control) = (self.job, task.attempt(), self.control().clone());
        let combiner = |reducer| Arc::new(TaskCombiner { reducer, task: task.clone() }) as _;
        let is_observed = !control.observers.is_empty();
        let observer = move |step| control.report(Event::Shuffle { attempt, step: &step });
        Shuffle {
            types: job.types,
            partitions: self.plan().reduces(),
            partitioner: self.partitioner.clone(),
            order: job.order.clone(),
            grouping: job.grouping.clone(),
            combiner: job.combiner.clone().map(combiner),
            combiner_grouping: job.combiner_grouping.clone(),
            allows_disorder: false,
            codec: map_output_codec(task.settings()),
            record_limit: self.shares().record_max,
            scratch: self.scratch().clone(),
            cancel: task.cancel().clone(),
            tally: task.progress().tally().clone(),
            observer: is_observed.then(|| Arc::new(observer) as _),
        }
    }

    /// Writes the attempt's part file, with what `fill` puts in it.
    pub(super) fn write_part(
        &self,
        task: &Task,
        fill: impl FnOnce(&mut PartWriter) -> Result<()>,
    ) -> Result<Written> {
        let side = match self.job.api {
            SplitRule::OldApi => "",
            SplitRule::NewApi if task.is_map() => "m-",
            SplitRule::NewApi => "r-",
        };
        let path = task.output_dir()?.join(format!("part-{side}{:05}", task.partition()));
        let output = &self.job.output;
        let threads = task.encoder_threads(output.format.writer_memory());
        let mut part = PartWriter::new(&output.format, &self.control().disk, &path, output.lazy)
            .with_threads(threads)
            .for_task(task.clone());
        if let OutputFormat::Custom(custom) = &output.format {
            part = part.with_custom(custom.begin(task, threads)?);
        }
        fill(&mut part)?;
        let written = part.finish()?;
        task.count(Counter::BytesWritten, written.bytes);
        Ok(written)
    }
}

struct TaskCombiner {
    reducer: Arc<dyn Reducer>,
    task: Task,
}

impl Combiner for TaskCombiner {
    fn combine(&self, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        self.reducer.reduce(&self.task, groups, out)
    }

    fn is_commutative(&self) -> bool {
        self.reducer.is_commutative()
    }
}
