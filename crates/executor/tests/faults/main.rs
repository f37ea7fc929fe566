//! Jobs on a file system that fails.

mod faulty;
mod one_file;
mod resume;
mod scratch;
#[allow(dead_code, reason = "the other test binary uses the rest")]
#[path = "../local/support.rs"]
mod support;
mod sweep;

use std::fs;
use std::sync::{Arc, Mutex};

use overhand_job::{Control, Counters, Event, Job};
use overhand_shuffle::{Disk, Result};
use support::Case;

/// Each map of [`small_case`] spills a few times, and merges take passes.
const SPILLING: &str = "mapreduce.task.io.sort.mb=1 mapreduce.map.sort.spill.percent=0.001 \
    mapreduce.task.io.sort.factor=2 mapreduce.job.reduces=2 overhand.threads=1 ";

fn small_case() -> Case {
    Case::new(5, 2, 70, 40)
}

struct Ended {
    outcome: Result<Counters>,
    /// The warnings and notices.
    said: String,
}

/// Runs the job, which must give the model's bytes, or an error and no output. Removes the output.
fn run(case: &Case, job: &Job, disk: Disk) -> Ended {
    let said = Arc::new(Mutex::new(String::new()));
    let heard = said.clone();
    let mut control = Control::default().observed_by(move |event: Event| {
        if let Event::Warning(text) | Event::Notice(text) = event {
            *heard.lock().unwrap() += &format!("{text}\n");
        }
    });
    control.disk = disk;
    let control = overhand_report::recording(control);
    let (outcome, out) = (overhand_executor::run(job, &control), &job.output.folder);
    assert_eq!(out.exists(), outcome.is_ok(), "{outcome:?}");
    if let Ok(outcome) = &outcome {
        let part = |n| fs::read_to_string(out.join(format!("part-r-{n:05}"))).unwrap();
        let parts: Vec<_> = (0..outcome.plan.reduces()).map(part).collect();
        assert_eq!(parts, case.model(parts.len()));
        assert!(out.join("_SUCCESS").exists());
        fs::remove_dir_all(out).unwrap();
    }
    let said = said.lock().unwrap().clone();
    Ended { outcome: outcome.map(|outcome| outcome.counters), said }
}
