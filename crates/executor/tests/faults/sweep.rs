//! Each operation of a small spilling job goes wrong in turn.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use overhand_job::{Counter, Counters, Staging};
use overhand_shuffle::Disk;

use crate::faulty::{self, Fault};
use crate::support::{Case, names};
use crate::{Ended, SPILLING, run, small_case};

const TRANSPORTS: [&str; 2] = ["", "overhand.shuffle.transport=files"];

/// Runs the job once for each operation that `counts`. That one gets `fault` and, if it `lasts`, so
/// do all that follow.
fn sweep(
    settings: &str,
    counts: fn(&str, &Path) -> bool,
    (fault, lasts): (fn(usize) -> Fault, bool),
    mut check: impl FnMut(&Case, Ended),
) {
    let case = small_case();
    let job = case.job(&format!("{SPILLING} {settings}"));
    for victim in 0.. {
        let seen = Arc::new(AtomicUsize::new(0));
        let counter = seen.clone();
        let disk = faulty::disk(move |operation, path| {
            let number = counts(operation, path).then(|| counter.fetch_add(1, SeqCst))?;
            (number == victim || lasts && number > victim).then(|| fault(victim))
        });
        let ended = run(&case, &job, disk);
        if let Ok(counters) = &ended.outcome {
            assert_eq!(counters.get(Counter::MapOutputRecords), 140);
            assert_eq!(counters.get(Counter::ReduceInputRecords), 140);
        }
        check(&case, ended);
        if seen.load(SeqCst) <= victim {
            return assert!(victim > 5);
        }
    }
}

#[test]
fn one_error_is_survived_or_named() {
    for transport in TRANSPORTS {
        let (mut survived, mut named) = (0, 0);
        let settings = format!("overhand.output.sync=true {transport}");
        sweep(
            &settings,
            |_, _| true,
            (|_| Fault::Error, false),
            |case, ended| match ended.outcome {
                Ok(_) => survived += 1,
                Err(error) => {
                    let text = error.to_string();
                    assert!(text.contains(" /") && text.contains("no storage space"), "{text}");
                    assert!(!case.folder.path().join("out").exists());
                    named += 1;
                }
            },
        );
        assert!(survived > named && named > 0, "{survived} and {named}");
    }
}

#[test]
fn a_failed_close_or_sync_loses_nothing() {
    for transport in TRANSPORTS {
        let settings = format!("overhand.output.sync=true {transport}");
        let closes = |operation: &str, _: &Path| operation == "close";
        let mut retried = 0;
        sweep(&settings, closes, (|_| Fault::Error, false), |_, ended| {
            let failed =
                |it: Counters| it.get(Counter::FailedMaps) + it.get(Counter::FailedReduces);
            retried += ended.outcome.map_or(0, failed);
        });
        assert!(retried >= 4, "{retried}");

        let syncs = |operation: &str, _: &Path| operation == "sync";
        let mut successes = 0;
        sweep(&settings, syncs, (|_| Fault::Error, false), |_, ended| {
            successes += usize::from(ended.outcome.is_ok());
        });
        assert_eq!(successes, 1, "only the last run has no fault");
    }
}

#[test]
fn a_short_write_changes_nothing() {
    for transport in TRANSPORTS {
        let writes = |operation: &str, _: &Path| operation == "write";
        sweep(transport, writes, (|_| Fault::ShortWrite, false), |_, ended| {
            _ = ended.outcome.unwrap()
        });
    }
}

#[test]
fn a_flipped_bit_in_scratch_is_mended() {
    for transport in TRANSPORTS {
        for more in [
            "",
            "mapreduce.task.index.cache.limit.bytes=0 mapreduce.reduce.shuffle.memory.limit.percent=0",
            "mapreduce.map.output.compress=true",
        ] {
            let to_scratch = |operation: &str, path: &Path| {
                operation == "write" && path.iter().any(|name| name == "scratch")
            };
            let anywhere =
                |seed| Fault::FlippedBit(fastrand::Rng::with_seed(seed as u64).usize(..));
            let mut reruns = 0;
            sweep(&format!("{transport} {more}"), to_scratch, (anywhere, false), |_, ended| {
                reruns += ended.outcome.unwrap().get(Counter::FailedMaps);
            });
            assert!(reruns >= 4, "{transport} {more}: {reruns}");
        }
    }
}

/// From some operation on nothing reaches the disk, not even the cleaning up, as after a kill.
#[test]
fn a_job_that_dies_at_any_operation_is_resumed_and_cleared() {
    let settings =
        "overhand.resume=true mapreduce.map.maxattempts=1 mapreduce.reduce.maxattempts=1";
    let mut reuses = std::collections::BTreeSet::new();
    let changes =
        |operation: &str, _: &Path| !["open", "read", "status", "list"].contains(&operation);
    sweep(settings, changes, (|_| Fault::Error, true), |case, _| {
        let job = case.job(&format!("{SPILLING} {settings}"));
        let counters = run(case, &job, Disk::default()).outcome.unwrap();
        assert_eq!(counters.get(Counter::MapOutputRecords), 140);
        let reused = counters.get(Counter::ReusedMaps) + counters.get(Counter::ReusedReduces);
        let launched = counters.get(Counter::LaunchedMaps) + counters.get(Counter::LaunchedReduces);
        assert_eq!(reused + launched, 4);
        reuses.insert(reused);
        assert!(!Staging::hidden_folder(&job.output.folder).exists());
        assert_eq!(names(&case.folder.path().join("scratch")), [""; 0]);
    });
    assert_eq!(Vec::from_iter(reuses), [0, 1, 2, 3, 4]);
}
