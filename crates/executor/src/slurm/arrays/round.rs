//! One submission of job arrays, for the tasks that are not yet done.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, Instant};

use overhand_job::{Attempt, Control, Event, Side, keys};
use overhand_shuffle::{Error, Result};

use super::journal::Journals;
use super::sbatch::{self, Array};
use super::squeue;
use super::watched_array::{WatchedArray, name_of};
use crate::slurm::submission::Submission;
use crate::slurm::wait::pause;
use crate::slurm::work_order::{ArrayTask, ArrayWork, Work, WorkOrderFolder, start_script};

/// How much of an element's log a message shows.
const LOG_LINES_SHOWN: usize = 20;

/// The bounds of the pause before an array that found no room in the queue is submitted again.
const RETRY_INTERVALS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(120)];

/// Dropping a round cancels whatever is left of its arrays.
pub struct Round {
    /// Declared first, and so cancelled first: the end of the maps must not start the reducers.
    reducers: Option<WatchedArray>,
    maps: Option<WatchedArray>,
    pub journals: Journals,
    folder: WorkOrderFolder,
    /// Whether Slurm has taken an earlier round, with the same options.
    follows_another: bool,
}

pub enum RoundStatus {
    Active,
    /// No element will do any more work.
    Ended,
    /// Somebody has cancelled the reducers while the maps were still at work.
    ReducersCancelled(String),
}

/// Why a round that has ended left tasks undone.
pub struct RoundFailure {
    /// The side of the first array that has elements that did not succeed.
    pub side: Side,
    /// How those elements ended.
    pub states: BTreeSet<String>,
    /// The same, for the user.
    pub description: String,
}

impl Round {
    /// Leaves the reducers to a later round if Slurm's limits have no room for both arrays.
    pub fn submit(
        job: Submission,
        maps: Vec<ArrayTask>,
        reducers: Vec<ArrayTask>,
        lost: &[Attempt],
        follows_another: bool,
    ) -> Result<Self> {
        let folder = WorkOrderFolder::create(job)?;
        let journals = Journals::new(&folder.path);
        let mut round = Self { reducers: None, maps: None, journals, folder, follows_another };
        let work = |side, tasks: Vec<_>| {
            let elements = tasks.len().min(job.plan.settings.or_default(&keys::SLURM_ELEMENTS));
            (elements > 0).then(|| ArrayWork { side, tasks, elements, lost: lost.to_vec() })
        };
        if let Some(work) = work(Side::Map, maps) {
            round.maps = Some(round.submit_as_many_as_fit(job, work)?);
        }
        round.reducers = match work(Side::Reduce, reducers) {
            None => None,
            Some(work) if round.maps.is_none() => Some(round.submit_as_many_as_fit(job, work)?),
            Some(work) => match round.submit_array(job, &work) {
                Err(refusal) if sbatch::has_too_many_elements(&refusal) => {
                    let notice = "Slurm's limits leave no room for the reducers until the maps end";
                    job.control.report(Event::Notice(notice));
                    None
                }
                array => Some(array?),
            },
        };
        Ok(round)
    }

    /// Halves the number of elements until Slurm takes the array. If not even one fits in a later
    /// round, the user's other jobs have filled the queue, and this one waits for room.
    fn submit_as_many_as_fit(&self, job: Submission, mut work: ArrayWork) -> Result<WatchedArray> {
        let (wanted, started) = (work.elements, Instant::now());
        let array = loop {
            match self.submit_array(job, &work) {
                Err(refusal) if work.elements > 1 && sbatch::has_too_many_elements(&refusal) => {
                    work.elements = work.elements.div_ceil(2);
                }
                Err(refusal) if self.follows_another && sbatch::has_too_many_elements(&refusal) => {
                    job.control
                        .warn("no room", &format!("waiting for room in the queue: {refusal}"));
                    let [least, most] = RETRY_INTERVALS;
                    pause(started.elapsed().clamp(least, most), &job.control.cancel)?;
                    work.elements = wanted;
                }
                array => break array?,
            }
        };
        if work.elements < wanted {
            let (name, elements) = (name_of(work.side), work.elements);
            let notice = format!(
                "Slurm's limits refused {wanted} elements, so the {name} tasks share {elements}"
            );
            job.control.report(Event::Notice(&notice));
        }
        Ok(array)
    }

    fn submit_array(&self, job: Submission, work: &ArrayWork) -> Result<WatchedArray> {
        let (side, elements, name) = (work.side, work.elements, name_of(work.side));
        let users = job.plan.settings.value(&keys::SLURM_OPTIONS).unwrap_or_default();
        let users = shlex::split(&users).ok_or_else(|| {
            Error::invalid(format!("{} has a quote that is not closed", keys::SLURM_OPTIONS))
        })?;
        // Of two options the later wins, so the user may change only those that come before theirs.
        let mut options = vec![format!("--job-name=overhand-{name}")];
        options.extend(["--export=ALL", "--output=/dev/null", "--requeue"].map(String::from));
        options.extend(users);
        options.push(format!("--array=0-{}", elements - 1));
        if let Some(maps) = &self.maps {
            options.push(format!("--dependency=afterok:{}", maps.array.id));
            options.push("--kill-on-invalid-dep=yes".into());
        }

        let unique_name = format!("overhand-{name}-{:016x}", fastrand::u64(..));
        let script = self.folder.path.join(&unique_name).with_extension("sh");
        job.control.disk.write(&script, start_script().as_bytes())?;
        let mut arguments = self.folder.publish(&unique_name, Work::Array(work.clone()))?.to_vec();
        arguments.push(self.folder.path.join(name).into());

        let array = Array::submit(&options, &script, &arguments, job.control)?;
        let notice = format!("Submitted the {name} tasks as Slurm job {}", array.id);
        job.control.report(Event::Notice(&notice));
        Ok(WatchedArray::new(side, array, elements))
    }

    pub fn has_reducers(&self) -> bool {
        self.reducers.is_some()
    }

    /// Whether `squeue` has shown an element that ended without success.
    pub fn has_failures(&self) -> bool {
        self.arrays().any(|array| array.failures().next().is_some())
    }

    /// Asks Slurm about each array that has not ended.
    pub fn poll(&mut self, control: &Control) -> Result<RoundStatus> {
        // Slurm cancels the reducers itself only after the maps have ended. So if the reducers are
        // seen to be cancelled first, and the maps to be active afterwards, a person did it.
        for array in self.reducers.iter_mut().chain(&mut self.maps) {
            array.update(control)?;
        }
        let has_ended = |array: &Option<WatchedArray>| array.iter().all(WatchedArray::has_ended);
        if has_ended(&self.maps) {
            let maps_failed = self.maps.iter().any(|maps| maps.failures().next().is_some());
            let is_over = maps_failed || has_ended(&self.reducers);
            return Ok(if is_over { RoundStatus::Ended } else { RoundStatus::Active });
        }
        Ok(match &self.reducers {
            Some(reducers) if reducers.has_any_element_ended() => {
                let how =
                    reducers.failures().next().map_or("has left the queue".into(), |failure| {
                        format!("ended as {}", failure.1)
                    });
                let id = &reducers.array.id;
                RoundStatus::ReducersCancelled(format!(
                    "Slurm job {id} (reduce tasks) {how} before the maps were done"
                ))
            }
            _ => RoundStatus::Active,
        })
    }

    pub fn failure(&self) -> RoundFailure {
        self.arrays().find_map(|array| self.failure_of(array)).unwrap_or_else(|| RoundFailure {
            side: Side::Map,
            states: BTreeSet::new(),
            description: "Slurm ended the job arrays, but some tasks have no manifest".to_owned(),
        })
    }

    /// Cancels what is left, and keeps the journals readable.
    pub fn cancel(&mut self) {
        self.reducers = None;
        self.maps = None;
    }

    fn arrays(&self) -> impl Iterator<Item = &WatchedArray> {
        self.maps.iter().chain(&self.reducers)
    }

    fn failure_of(&self, array: &WatchedArray) -> Option<RoundFailure> {
        let (side, name, id) = (array.side, name_of(array.side), &array.array.id);
        let log = |element: usize| self.folder.path.join(format!("{name}.{element}.log"));
        let Some((element, state)) = array.failures().next() else {
            // An element writes its log as it starts, and only `scancel` removes one before that.
            let element = array.forgotten.iter().find(|&&element| !log(element).exists())?;
            let description =
                format!("Slurm job {id}_{element} ({name} tasks) left the queue without starting");
            return Some(RoundFailure { side, states: ["CANCELLED".into()].into(), description });
        };
        let details = match fs::read(log(element)) {
            Ok(log) => quote_end(&String::from_utf8_lossy(&log)),
            Err(_) if state == squeue::NEVER_SATISFIED => String::new(),
            Err(_) => {
                format!(", with no log in {}; can every node reach it?", self.folder.path.display())
            }
        };
        Some(RoundFailure {
            side,
            states: array.failures().map(|(_, state)| state.to_owned()).collect(),
            description: format!(
                "Slurm job {id}_{element} ({name} tasks) ended as {state}{details}"
            ),
        })
    }
}

fn quote_end(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    match &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..] {
        [] => String::new(),
        last => format!("; it said:\n{}", last.join("\n")),
    }
}
