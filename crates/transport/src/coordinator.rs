//! Decides which task runs next, and when a finished map must run again. It starts nothing and
//! reads no clock: an executor tells it what happened and asks what to do.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::hosts::HostNames;
use crate::slots::{Load, Move, Tally};
use crate::{Attempt, Completion, CompletionLog, Side, SlotPolicy};

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub slots: SlotPolicy,
    /// How many failures of one task fail the job.
    pub map_attempts: u32,
    pub reduce_attempts: u32,
    /// How many reports of failed fetches a map needs before it runs again.
    pub reports_to_rerun: u32,
    /// The share of the copying reducers that those reports must also number.
    pub share_to_rerun: f32,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            slots: SlotPolicy::default(),
            map_attempts: 4,
            reduce_attempts: 4,
            reports_to_rerun: 3,
            share_to_rerun: 0.5,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Start(Attempt),
    /// Stop this reducer to make room for a map, then call [`Coordinator::killed`].
    Preempt(Attempt),
}

/// What follows from a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub enum Verdict {
    /// Nothing follows: the report is out of date, or there are too few like it.
    Noted,
    RunAgain,
    /// The task has used up its attempts, so the job has failed.
    Exhausted,
}

pub struct Coordinator {
    rules: Rules,
    maps: Tasks,
    reduces: Tasks,
    /// By map: the output that reducers are offered.
    outputs: Vec<Option<Output>>,
    hosts: HostNames,
    /// Reducers that still need map outputs, oldest first.
    copying: Vec<Attempt>,
    stopping: BTreeSet<Attempt>,
    log: CompletionLog,
}

#[derive(Clone, Copy)]
struct Output {
    attempt: Attempt,
    host: u32,
    reports: u32,
}

impl Coordinator {
    pub fn new(maps: u32, reduces: u32, rules: Rules) -> Self {
        Self {
            rules,
            maps: Tasks::new(Side::Map, maps, rules.map_attempts),
            reduces: Tasks::new(Side::Reduce, reduces, rules.reduce_attempts),
            outputs: vec![None; maps as usize],
            hosts: HostNames::default(),
            copying: Vec::new(),
            stopping: BTreeSet::new(),
            log: CompletionLog::default(),
        }
    }

    pub fn log(&self) -> &CompletionLog {
        &self.log
    }

    /// Whether every reducer is done, or every map if there are none. A rerun of a map may still be
    /// running then, but nobody needs it.
    pub fn is_done(&self) -> bool {
        let last = if self.reduces.history.is_empty() { &self.maps } else { &self.reduces };
        last.waiting.is_empty() && last.running.is_empty()
    }

    /// The next thing to do when there are `slots` in all. Ask until there is none.
    pub fn next(&mut self, slots: usize) -> Option<Action> {
        if self.is_done() {
            return None;
        }
        let load = Load {
            slots,
            maps: self.maps.tally(),
            reduces: self.reduces.tally(),
            rerun_waits: self.maps.waiting.first().is_some_and(|next| !next.is_first_try),
            stopping: self.stopping.len(),
        };
        match self.rules.slots.next(&load)? {
            Move::StartMap => self.maps.start().map(Action::Start),
            Move::StartReduce => {
                let attempt = self.reduces.start()?;
                self.copying.push(attempt);
                Some(Action::Start(attempt))
            }
            Move::Preempt => {
                // The youngest reducer has the least work to lose.
                let attempt = self.copying.pop()?;
                self.stopping.insert(attempt);
                Some(Action::Preempt(attempt))
            }
        }
    }

    /// The tasks that wait for an attempt, each with how many of its attempts may yet fail. It is
    /// for an executor whose workers start attempts by themselves, and never calls [`Self::next`].
    pub fn waiting(&self, side: Side) -> impl Iterator<Item = (u32, u32)> {
        let tasks = if side == Side::Map { &self.maps } else { &self.reduces };
        tasks.waiting.iter().map(|&Waiting { task, .. }| {
            (task, tasks.max_failures.saturating_sub(tasks.history[task as usize].failures))
        })
    }

    /// Counts an attempt that a worker started by itself as running, so that its end can be
    /// reported. Returns false, and does nothing, unless its task is waiting.
    pub fn adopt(&mut self, attempt: Attempt) -> bool {
        let (tasks, task) = (self.tasks(attempt), attempt.task);
        let mut remove = |is_first_try| tasks.waiting.remove(&Waiting { is_first_try, task });
        (remove(true) || remove(false)) && tasks.running.insert(attempt)
    }

    /// Takes a running attempt, or one that an earlier run finished if its task has not started.
    pub fn map_succeeded(&mut self, attempt: Attempt, host: &str, run_time: Duration) {
        if self.maps.finish(attempt) {
            let output = Output { attempt, host: self.hosts.number(host), reports: 0 };
            self.outputs[attempt.task as usize] = Some(output);
            let host = host.to_owned();
            self.log.push(Completion::Succeeded { attempt, rank: attempt.task, host, run_time });
        }
    }

    /// Takes a running attempt, or one that an earlier run finished if its task has not started.
    pub fn reduce_succeeded(&mut self, attempt: Attempt) {
        self.forget(attempt);
        self.reduces.finish(attempt);
    }

    /// This reducer has all that it needs from the maps.
    pub fn copy_finished(&mut self, reducer: Attempt) {
        self.copying.retain(|&other| other != reducer);
    }

    pub fn failed(&mut self, attempt: Attempt) -> Verdict {
        if self.killed(attempt) {
            self.tasks(attempt).count_failure(attempt.task)
        } else {
            Verdict::Noted
        }
    }

    /// The attempt ended through no fault of its own. Returns whether it was running.
    pub fn killed(&mut self, attempt: Attempt) -> bool {
        self.forget(attempt);
        let was_running = self.tasks(attempt).running.remove(&attempt);
        if was_running {
            self.tasks(attempt).enqueue(attempt.task);
            if attempt.side == Side::Map {
                self.log.push(Completion::Failed(attempt));
            }
        }
        was_running
    }

    /// A reducer could not fetch this map's output, which may yet be there.
    pub fn fetch_failed(&mut self, attempt: Attempt) -> Verdict {
        let output = self.outputs.get_mut(attempt.task as usize).and_then(Option::as_mut);
        let Some(output) = output.filter(|output| output.attempt == attempt) else {
            return Verdict::Noted;
        };
        output.reports += 1;
        let needed = self.rules.share_to_rerun * self.copying.len() as f32;
        if output.reports < self.rules.reports_to_rerun || (output.reports as f32) < needed {
            return Verdict::Noted;
        }
        self.output_lost(attempt)
    }

    /// This map's output is known to be damaged or gone. That uses up one of its attempts.
    pub fn output_lost(&mut self, attempt: Attempt) -> Verdict {
        if self.output_of(attempt.task) != Some(attempt) {
            return Verdict::Noted;
        }
        self.withdraw(attempt);
        self.maps.count_failure(attempt.task)
    }

    /// The maps whose outputs were on `host` run again, at no cost in attempts. Returns them.
    pub fn host_lost(&mut self, host: &str) -> Vec<Attempt> {
        let host = self.hosts.number(host);
        let there = self.outputs.iter().flatten().filter(|output| output.host == host);
        let lost: Vec<_> = there.map(|output| output.attempt).collect();
        lost.iter().for_each(|&attempt| self.withdraw(attempt));
        lost
    }

    /// The attempt whose output reducers are now offered.
    pub fn output_of(&self, map: u32) -> Option<Attempt> {
        self.outputs.get(map as usize)?.map(|output| output.attempt)
    }

    fn withdraw(&mut self, attempt: Attempt) {
        self.outputs[attempt.task as usize] = None;
        self.maps.enqueue(attempt.task);
        self.log.push(Completion::Obsolete(attempt));
    }

    fn forget(&mut self, reducer: Attempt) {
        self.copy_finished(reducer);
        self.stopping.remove(&reducer);
    }

    fn tasks(&mut self, of: Attempt) -> &mut Tasks {
        match of.side {
            Side::Map => &mut self.maps,
            Side::Reduce => &mut self.reduces,
        }
    }
}

/// The tasks of one side. Each is waiting, running or done.
struct Tasks {
    side: Side,
    max_failures: u32,
    history: Vec<History>,
    waiting: BTreeSet<Waiting>,
    running: BTreeSet<Attempt>,
}

#[derive(Clone, Default)]
struct History {
    attempts: u32,
    failures: u32,
}

/// Ordered so that a task that has run before goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    is_first_try: bool,
    task: u32,
}

impl Tasks {
    fn new(side: Side, count: u32, max_failures: u32) -> Self {
        Self {
            side,
            max_failures,
            history: vec![History::default(); count as usize],
            waiting: (0..count).map(|task| Waiting { is_first_try: true, task }).collect(),
            running: BTreeSet::new(),
        }
    }

    fn tally(&self) -> Tally {
        let (waiting, running) = (self.waiting.len(), self.running.len());
        Tally { waiting, running, done: self.history.len() - waiting - running }
    }

    fn start(&mut self) -> Option<Attempt> {
        let task = self.waiting.pop_first()?.task;
        let history = &mut self.history[task as usize];
        let attempt = Attempt { side: self.side, task, number: history.attempts };
        history.attempts += 1;
        self.running.insert(attempt);
        Some(attempt)
    }

    /// Returns false for an attempt that was given up for dead.
    fn finish(&mut self, attempt: Attempt) -> bool {
        if self.waiting.remove(&Waiting { is_first_try: true, task: attempt.task }) {
            self.history[attempt.task as usize].attempts = attempt.number + 1;
            return true;
        }
        self.running.remove(&attempt)
    }

    fn enqueue(&mut self, task: u32) {
        self.waiting.insert(Waiting { is_first_try: false, task });
    }

    fn count_failure(&mut self, task: u32) -> Verdict {
        let failures = &mut self.history[task as usize].failures;
        *failures += 1;
        if *failures < self.max_failures { Verdict::RunAgain } else { Verdict::Exhausted }
    }
}
