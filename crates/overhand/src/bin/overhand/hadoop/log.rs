//! A job's events as the log lines that Hadoop prints, which mrjob and luigi parse.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use overhand_job::{Attempt, Event, Observer, Plan, Progress, Side, invitation};
use regex::Regex;

use crate::console;

const TICK: Duration = Duration::from_secs(1);

pub enum Level {
    Info,
    Warn,
    Error,
}

/// Logs one message, which may have several lines.
pub fn line(level: Level, message: fmt::Arguments) {
    let time = chrono::Local::now().format("%Y-%m-%d %H:%M:%S,%3f");
    let level = match level {
        Level::Info => "INFO",
        Level::Warn => "WARN",
        Level::Error => "ERROR",
    };
    let message = message.to_string();
    let (first, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
    console::say(format_args!("{time} {level} mapreduce.Job: {first}{}", as_continuation(rest)));
}

pub fn warning(text: &str) {
    line(Level::Warn, format_args!("warning: {text}"));
}

/// mrjob ends a message at the next line that looks like `... LEVEL logger: text`, as a script's
/// own logging often does. A colon after the level keeps such a line from matching.
fn as_continuation(lines: &str) -> String {
    static LOG_LINE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(\s[A-Z]+)((\s+\[.*\])?\s+\S+(\s+\(.*\))?( - |: ))";
        Regex::new(&pattern.replace(r"\s", r"[^\S\n]")).expect("the pattern is valid")
    });
    let mut lines = lines.to_owned();
    while LOG_LINE.is_match(&lines) {
        lines = LOG_LINE.replace_all(&lines, "$1:$2").into_owned();
    }
    lines
}

/// Observes a job, and logs its id, progress, warnings and failed attempts.
#[derive(Clone, Default)]
pub struct JobLog(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    plan: Option<Arc<Plan>>,
    running: HashMap<Attempt, Arc<Progress>>,
    /// The numbers of the maps, and of the reducers, that have succeeded.
    done: [HashSet<u32>; 2],
    /// The percentages last logged.
    logged: Option<[u32; 2]>,
}

impl JobLog {
    /// Runs `job`, and meanwhile logs its progress whenever that has changed.
    pub fn while_ticking<T>(&self, job: impl FnOnce() -> T) -> T {
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let _running = running;
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    self.state().tick();
                }
            });
            job()
        })
    }

    /// Logs the last progress of a job that has succeeded.
    pub fn finish(&self) {
        let mut state = self.state();
        let has_reducers = state.plan.as_ref().is_some_and(|plan| plan.reduces() > 0);
        state.log_progress([100, if has_reducers { 100 } else { 0 }]);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn tick(&mut self) {
        let Some(plan) = &self.plan else { return };
        let mut finished = self.done.each_ref().map(|done| done.len() as f64);
        for (attempt, progress) in &self.running {
            let (done, total) = progress.bytes();
            finished[side(*attempt)] += done as f64 / total.max(1) as f64;
        }
        let tasks = [plan.maps(), plan.reduces()].map(f64::from);
        self.log_progress(
            [0, 1].map(|side| (100.0 * finished[side] / tasks[side].max(1.0)).min(100.0) as u32),
        );
    }

    fn log_progress(&mut self, percent @ [map, reduce]: [u32; 2]) {
        if self.logged.replace(percent) != Some(percent) {
            line(Level::Info, format_args!(" map {map}% reduce {reduce}%"));
        }
    }
}

fn side(attempt: Attempt) -> usize {
    usize::from(attempt.side == Side::Reduce)
}

impl Observer for JobLog {
    fn observe(&self, event: Event) {
        match event {
            Event::JobStarted(plan) => {
                line(Level::Info, format_args!("Running job: {}", plan.id));
                let mut state = self.state();
                state.plan = Some(plan.clone());
                state.tick();
            }
            Event::TaskStarted { attempt, progress } => {
                self.state().running.insert(attempt, progress.clone());
            }
            Event::TaskEnded { attempt, outcome } => {
                let mut state = self.state();
                state.running.remove(&attempt);
                match (outcome, &state.plan) {
                    (Ok(_), _) => _ = state.done[side(attempt)].insert(attempt.task),
                    (Err(error), Some(plan)) if !error.is_cancelled() => {
                        let id = plan.id.attempt(attempt);
                        // A retry may yet succeed, and then there is nothing to replay.
                        let error = error.to_string();
                        let why = invitation::split(&error).0;
                        line(Level::Info, format_args!("Task Id : {id}, Status : FAILED\n{why}"));
                    }
                    _ => {}
                }
            }
            Event::Warning(text) => warning(text),
            Event::Notice(text) => line(Level::Info, format_args!("{text}")),
            _ => {}
        }
    }
}
