//! A job, with everything decided that must be the same wherever its tasks run.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use overhand_storage::{Result, uri};
use serde::{Deserialize, Serialize};

use crate::commit::choose_staging_dir;
use crate::input::{self, ReadContext, Split, Splits};
use crate::{
    Attempt, Control, Job, Partitioning, Settings, Shares, Side, Stored, keys, total_order,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub id: JobId,
    pub settings: Settings,
    /// One for each map, in input order.
    pub splits: Splits,
    /// If [maps have several splits](Self::group_splits), each as one piece: the number of each
    /// map's first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub first_splits: Vec<u32>,
    /// For a total order, the least key of each partition but the first.
    pub cuts: Vec<Vec<u8>>,
    /// The output folder, as an absolute path.
    #[serde(with = "crate::input::any_path")]
    pub output: PathBuf,
}

impl Stored for Plan {
    const KIND: &'static str = "plan";
    const VERSION: u32 = 1;
}

impl Plan {
    /// Checks the settings, and lists and splits the input. A total order still needs
    /// [`Self::find_cuts`].
    pub fn new(job: &Job, control: &Control) -> Result<Self> {
        for warning in job.settings.validate()? {
            control.warn(&warning, &warning);
        }
        let context = ReadContext {
            wants_short_splits: job.settings.or_default(&keys::REDUCES) > 0
                && job.inputs.iter().all(|input| input.mapper.is_native()),
            ..ReadContext::for_planning(&job.settings, control)
        };
        let mut splits = Splits::default();
        for (number, input) in job.inputs.iter().enumerate() {
            let files = input::list(&input.paths, &job.settings, &control.disk)?;
            let own = input.format.splits(&files, &job.settings, job.api, &context)?;
            drop(files);
            splits.extend(own.iter().map(|split| Split { input: number, ..split }));
        }
        let mut plan = Self::with_splits(job, splits, uri::absolute(&job.output.folder)?);
        if uri::is_remote(&plan.output) {
            choose_staging_dir(&mut plan.settings)?;
        }
        Ok(plan)
    }

    /// For an executor that finds the splits itself.
    pub fn with_splits(job: &Job, splits: impl Into<Splits>, output: PathBuf) -> Self {
        let (settings, splits) = (job.settings.clone(), splits.into());
        Self {
            id: JobId::new(),
            settings,
            splits,
            first_splits: Vec::new(),
            cuts: Vec::new(),
            output,
        }
    }

    /// Fills in the cuts of a total order, from the partition file or by running the mapper on a
    /// sample. Other jobs have none.
    pub fn find_cuts(&mut self, job: &Job, control: &Control) -> Result<()> {
        if matches!(job.partitioning, Partitioning::TotalOrder) && self.reduces() > 1 {
            self.cuts = total_order::find_cuts(job, self, control)?;
        }
        Ok(())
    }

    pub fn maps(&self) -> u32 {
        self.splits.len() as u32
    }

    pub fn reduces(&self) -> u32 {
        self.settings.or_default(&keys::REDUCES)
    }

    pub fn input_bytes(&self) -> u64 {
        self.splits.bytes()
    }

    /// What a task works on, for a message.
    pub fn describe(&self, attempt: Attempt) -> String {
        if attempt.side == Side::Reduce {
            return format!("partition {} of {}", attempt.task, self.reduces());
        }
        let mut pieces = self.splits.pieces_of(attempt.task as usize);
        let Some(first) = pieces.next() else { return "no input".to_owned() };
        let last = if self.first_splits.is_empty() { None } else { pieces.by_ref().last() };
        let end = last.as_ref().unwrap_or(&first).end();
        let first = format!("{}, bytes {}-{end}", first.path.display(), first.start);
        match pieces.len() {
            0 => first,
            more => format!("{first}, and {more} more"),
        }
    }
}

impl ReadContext {
    /// For reading before any task runs, when the whole budget is free.
    pub fn for_planning(settings: &Settings, control: &Control) -> Self {
        let context = read_context(control, Shares::record_max(settings));
        Self { reserve_max: Shares::total(settings), ..context }
    }
}

pub(crate) fn read_context(control: &Control, record_max: usize) -> ReadContext {
    let (warner, cancel) = (control.clone(), control.cancel.clone());
    ReadContext {
        disk: control.disk.clone(),
        record_max,
        warn: Arc::new(move |kind, text| warner.warn(kind, &text)),
        progress: Arc::new(move |_| cancel.check()),
        ..ReadContext::default()
    }
}

/// A job's id, shown as Hadoop's are: `job_1700000000000_0001`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobId {
    /// In milliseconds since 1970.
    pub started: u64,
    pub number: u32,
}

impl JobId {
    fn new() -> Self {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        Self { started, number: fastrand::u32(1..10_000) }
    }

    /// Such as `task_1700000000000_0001_m_000003`.
    pub fn task(self, attempt: Attempt) -> String {
        format!("task_{}_{:04}_{}", self.started, self.number, task_name(attempt))
    }

    /// Such as `attempt_1700000000000_0001_m_000003_0`.
    pub fn attempt(self, attempt: Attempt) -> String {
        format!("attempt_{}_{:04}_{attempt}", self.started, self.number)
    }
}

/// Such as `m_000003`.
pub fn task_name(attempt: Attempt) -> String {
    format!("{}_{:06}", if attempt.side == Side::Map { 'm' } else { 'r' }, attempt.task)
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "job_{}_{:04}", self.started, self.number)
    }
}
