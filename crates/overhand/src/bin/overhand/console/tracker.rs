//! How far a job has come, from its events.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use overhand_job::{Attempt, Event, Phase, Plan, Progress, Side};
use overhand_shuffle::Count;

/// The most of a script's status that any line has room for.
const STATUS_LEN: usize = 400;

pub struct Tracker {
    plan: Arc<Plan>,
    running: BTreeMap<Attempt, Running>,
    /// For the maps and for the reducers: which tasks are done.
    done: [Vec<bool>; 2],
    /// The work of the tasks that are done.
    settled: Snapshot,
    /// When each bar began to move, and when it was full.
    spans: [(Option<Instant>, Option<Instant>); 3],
}

struct Running {
    progress: Arc<Progress>,
    phase: Option<Phase>,
    status: String,
}

/// A job at one moment.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub map: Bar,
    pub copy: Bar,
    pub reduce: Bar,
    pub spills: u64,
    pub failed_attempts: u64,
    pub statuses: Vec<(Attempt, String)>,
}

#[derive(Clone, Copy, Default)]
pub struct Bar {
    /// The work done so far, from 0 to `whole`.
    pub work: f64,
    pub whole: f64,
    pub tasks_done: u32,
    pub tasks: u32,
    pub bytes: u64,
    pub elapsed: Duration,
}

impl Tracker {
    pub fn new(plan: Arc<Plan>) -> Self {
        let (maps, reduces) = (plan.maps(), plan.reduces());
        let reducers = Bar { whole: reduces.into(), tasks: reduces, ..Bar::default() };
        let whole = (0..maps).map(|map| weight(&plan, map)).sum();
        let map = Bar { whole, tasks: maps, ..Bar::default() };
        Self {
            running: BTreeMap::new(),
            done: [maps, reduces].map(|tasks| vec![false; tasks as usize]),
            settled: Snapshot { map, copy: reducers, reduce: reducers, ..Snapshot::default() },
            spans: Default::default(),
            plan,
        }
    }

    pub fn hear(&mut self, event: Event) {
        match event {
            Event::TaskStarted { attempt, progress } => {
                let task =
                    Running { progress: progress.clone(), phase: None, status: String::new() };
                self.running.insert(attempt, task);
            }
            Event::PhaseStarted { attempt, phase } => {
                self.running.entry(attempt).and_modify(|task| task.phase = Some(phase));
                let bar = match phase {
                    Phase::Map | Phase::Sort => 0,
                    Phase::Copy | Phase::Merge => 1,
                    Phase::Reduce => 2,
                };
                self.spans[bar].0.get_or_insert_with(Instant::now);
            }
            Event::Status { attempt, text } => {
                let text = &text[..text.floor_char_boundary(STATUS_LEN)];
                self.running.entry(attempt).and_modify(|task| text.clone_into(&mut task.status));
            }
            Event::Shuffle { step: overhand_shuffle::Event::Spilled(spill), .. } => {
                self.settled.spills += u64::from(spill.run.on_disk);
            }
            Event::TaskEnded { attempt, outcome } => {
                let task = self.running.remove(&attempt);
                match (task, outcome) {
                    (Some(task), Ok(_)) if !self.is_done(attempt) => {
                        self.done[attempt.side as usize][attempt.task as usize] = true;
                        task.add_to(&mut self.settled, &self.plan, attempt, true);
                    }
                    (_, Err(error)) if !error.is_cancelled() => self.settled.failed_attempts += 1,
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let mut now = self.settled.clone();
        // A map whose output was lost runs again, but no bar goes back for it.
        for (&attempt, task) in self.running.iter().filter(|(attempt, _)| !self.is_done(**attempt))
        {
            task.add_to(&mut now, &self.plan, attempt, false);
            now.statuses.extend((!task.status.is_empty()).then(|| (attempt, task.status.clone())));
        }
        for (bar, (start, end)) in
            [&mut now.map, &mut now.copy, &mut now.reduce].into_iter().zip(&mut self.spans)
        {
            if bar.is_full() {
                end.get_or_insert_with(Instant::now);
            }
            let end = end.unwrap_or_else(Instant::now);
            bar.elapsed = end.saturating_duration_since(start.unwrap_or(end));
        }
        now
    }

    fn is_done(&self, attempt: Attempt) -> bool {
        self.done[attempt.side as usize].get(attempt.task as usize).is_none_or(|&done| done)
    }
}

/// A map counts for its bytes, and for one more so that an empty one counts too.
fn weight(plan: &Plan, map: u32) -> f64 {
    plan.splits.bytes_of(map as usize) as f64 + 1.0
}

impl Running {
    fn add_to(&self, job: &mut Snapshot, plan: &Plan, attempt: Attempt, is_done: bool) {
        let (done, total) = self.progress.bytes();
        let share = if is_done { 1.0 } else { done as f64 / total.max(1) as f64 };
        let bytes = if is_done { total } else { done };
        if attempt.side == Side::Map {
            return job.map.add(share * weight(plan, attempt.task), bytes, is_done);
        }
        job.reduce.add(share, bytes, is_done);
        let tally = self.progress.tally();
        let fetched = tally.get(Count::FetchedToMemory) + tally.get(Count::FetchedToDisk);
        let has_copied = is_done || matches!(self.phase, Some(Phase::Merge | Phase::Reduce));
        let share = if has_copied { 1.0 } else { fetched as f64 / plan.maps().max(1) as f64 };
        job.copy.add(share, tally.get(Count::FetchedBytes), has_copied);
    }
}

impl Bar {
    fn add(&mut self, work: f64, bytes: u64, is_done: bool) {
        self.work += work;
        self.bytes += bytes;
        self.tasks_done += u32::from(is_done);
    }

    pub fn is_full(&self) -> bool {
        self.tasks_done >= self.tasks
    }

    /// The share that is done, which is 1 only when the last task has ended.
    pub fn share(&self) -> f64 {
        if self.is_full() { 1.0 } else { (self.work / self.whole).min(0.99) }
    }

    /// Bytes a second, once there are any.
    pub fn speed(&self) -> Option<u64> {
        let is_known = self.bytes > 0 && !self.elapsed.is_zero();
        is_known.then(|| (self.bytes as f64 / self.elapsed.as_secs_f64()) as u64)
    }

    /// The time left at the pace so far, once enough is done to tell.
    pub fn time_left(&self) -> Option<Duration> {
        let share = self.share();
        let is_known = (0.002..1.0).contains(&share) && self.elapsed.as_millis() >= 500;
        is_known.then(|| self.elapsed.mul_f64((1.0 - share) / share))
    }
}
