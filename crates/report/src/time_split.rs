//! Where a job's time went: to its scripts, to the engine, or to waiting.
//!
//! The time in which maps were at work is shared out as their own time was, and so is the reducers'.
//! The parts therefore add up to the job's time, however many tasks ran at once.

use serde::Serialize;

use crate::Record;
use crate::record::{Face, Script};
use crate::text::{counted, micros, percent, ratio};

pub const UNBUFFERED: &str = "PYTHONUNBUFFERED is set, which makes Python write each line by itself, \
                              and can make a script several times as slow";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimePart {
    pub spender: Spender,
    /// Such as "Mapper map.py" or "Engine".
    pub name: String,
    pub time: u64,
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spender {
    Script,
    Engine,
    Waiting,
}

/// The parts of the job's time. There are none if its record has no attempts to tell from.
pub fn split(job: &Record) -> Vec<TimePart> {
    if job.maps.attempts + job.reduces.attempts == 0 {
        return Vec::new();
    }
    let mut parts: Vec<_> = job.scripts.iter().map(|script| script_part(job, script)).collect();
    let in_scripts: u64 = parts.iter().map(|part| part.time).sum();
    // After its last task, a job on one machine clears up, and one on a cluster waits for the news.
    let ending = job.elapsed.saturating_sub(job.maps.end.max(job.reduces.end));
    let outside_tasks = job.planned.saturating_add(if job.on_cluster { 0 } else { ending });
    let at_work = outside_tasks.saturating_add(covered(job).iter().sum()).min(job.elapsed);
    let (name, tasks) = match job.face {
        Face::Program => {
            ("Engine and program", "running the program's own code, sorting and merging")
        }
        Face::Streaming | Face::Table => ("Engine", "reading, sorting, merging and writing"),
    };
    let note = match ratio(outside_tasks, job.elapsed) >= 0.05 {
        true => format!("{tasks}; {} of it before and after the tasks", micros(outside_tasks)),
        false => tasks.to_owned(),
    };
    let time = at_work.saturating_sub(in_scripts);
    parts.push(TimePart { spender: Spender::Engine, name: name.to_owned(), time, note });
    let note = match job.on_cluster {
        true => "no task was at work: the cluster's queue, its start of tasks, and the commit",
        false => "between tasks, while none was at work",
    };
    let (name, time) = ("Waiting".to_owned(), job.elapsed - at_work);
    parts.push(TimePart { spender: Spender::Waiting, name, time, note: note.to_owned() });
    parts
}

/// The job's time in which maps were at work, and that in which reducers were. After a map has run
/// again the two overlap, and are scaled down to fit.
fn covered(job: &Record) -> [u64; 2] {
    let both = [job.maps.covered, job.reduces.covered];
    let room = job.elapsed.saturating_sub(job.planned);
    let scale = ratio(room, both[0].saturating_add(both[1])).min(1.0);
    both.map(|time| (time as f64 * scale) as u64)
}

/// The part of the job's time that went to `script`.
pub fn in_script(job: &Record, script: &Script) -> u64 {
    let stages = [&job.maps, &job.reduces].into_iter().zip(covered(job)).zip(script.held);
    stages
        .map(|((stage, covered), held)| covered as f64 * ratio(held, stage.busy).min(1.0))
        .sum::<f64>() as u64
}

/// The part of that in which the script had yet to read anything.
pub fn in_starting(job: &Record, script: &Script) -> u64 {
    let share = ratio(script.start_up.saturating_mul(script.runs), script.waited).min(1.0);
    (in_script(job, script) as f64 * share) as u64
}

fn script_part(job: &Record, script: &Script) -> TimePart {
    let time = in_script(job, script);
    let mut notes = vec![counted(script.runs, "run")];
    if script.timed_starts > 0 {
        notes.push(format!(
            "about {} of this before it first read",
            micros(in_starting(job, script))
        ));
    }
    let queued = 1.0 - ratio(script.needed, script.waited);
    if queued >= 0.2 && script.waited > 0 {
        notes.push(format!("it queued for a processor {} of the time", percent(queued)));
    }
    if script.is_unbuffered {
        notes.push(UNBUFFERED.to_owned());
    }
    let mut name = format!("{} {}", script.role, script.program);
    name.get_mut(..1).map(str::make_ascii_uppercase);
    TimePart { spender: Spender::Script, name, time, note: notes.join("; ") }
}
