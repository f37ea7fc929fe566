//! Typed jobs that fail: each must say why, and leave no output.

use std::num::ParseIntError;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use overhand::{Cancel, Error, ErrorKind, Input, Job, Key, Mapped, Output, Value};
use serde::{Deserialize, Serialize};

use crate::{Folder, results};

#[track_caller]
fn failure<K: Key, V: Value>(job: Job<K, V>, kind: ErrorKind, words: &str) -> Error {
    let folder = Folder::new();
    let error = job.run(Output::text(folder.path("out"))).unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(words),
        "{:?}: {error}",
        error.kind()
    );
    assert!(!folder.path("out").exists());
    error
}

fn pairs() -> Mapped<u64, Box<u64>> {
    Input::numbers(10).map(|&n, out| out.emit(n % 5, Box::new(n)))
}

#[test]
fn a_mappers_error_comes_back_with_its_task_and_position() {
    let folder = Folder::new();
    let path = folder.write("in", "1\n22\nthree\n4\n");
    let job = Input::lines(&path).map(|line, out| out.emit(line.parse::<u8>()?, ())).sorted();
    let error = failure(job, ErrorKind::User, "invalid digit");
    assert!(error.task().unwrap().starts_with("map task m_000000"));
    assert_eq!(error.position(), Some((&*path, 5)));
    assert!(error.to_string().contains(&format!("at byte 5 of {}", path.display())));
    assert!(error.downcast_ref::<ParseIntError>().is_some());
}

#[test]
fn a_line_that_is_not_utf8_is_named() {
    let folder = Folder::new();
    let job =
        Input::lines(folder.write("in", b"ok\ncaf\xe9\n")).map(|line, out| out.emit(line, ()));
    let error = failure(job.sorted(), ErrorKind::Invalid, "is not UTF-8");
    assert!(error.to_string().contains("at byte 3 of"), "{error}");
}

#[test]
fn a_panic_in_any_closure_fails_the_job_and_not_the_process() {
    let mapper = Input::numbers(9).map(|&n, out| out.emit(n, Box::new(1 / (7 - n)))).sorted();
    let error = failure(mapper, ErrorKind::Panic, "divide by zero");
    assert_eq!(error.position().unwrap().1, 7);
    for transport in ["auto", "files"] {
        let jobs = [
            pairs().combine(|_, _| panic!("on purpose")).sorted(),
            pairs().partition_by(|_, _| panic!("on purpose")).sorted(),
            pairs().sort_by_key(|_| -> u8 { panic!("on purpose") }).sorted(),
            pairs().sort_by_key(|_| -> u8 { panic!("on purpose") }).total_order().sorted(),
            pairs().group_by(|_, _| panic!("on purpose")).reduce(|_, _, _| Ok(())),
            pairs().reduce(|_, _, _| panic!("on purpose")),
            pairs().sorted().on_progress(|now| assert!(now.maps_done == 0, "on purpose")),
        ];
        for job in jobs {
            let job = job.reducers(2).set("overhand.shuffle.transport", transport);
            failure(job, ErrorKind::Panic, "on purpose");
        }
    }
}

#[test]
fn a_task_that_fails_once_counts_once() {
    let has_failed = AtomicBool::new(false);
    let job = Input::numbers(4).map(move |&n, out| {
        out.count("seen", "numbers", 1)?;
        if n == 2 && !has_failed.swap(true, Relaxed) { Err("not yet")? } else { out.emit(n, ()) }
    });
    let found = job.sorted().results().unwrap();
    assert_eq!(found.counters().get("seen", "numbers"), 4);
    assert_eq!(found.count(), 4);
}

#[test]
fn an_error_that_a_closure_ignores_still_fails_the_job() {
    let job = Input::numbers(2).map(|&n, out| {
        let _ = out.emit(n, "x".repeat(n as usize * 5000));
        Ok(())
    });
    failure(
        job.sorted().set("overhand.record.max", 1000),
        ErrorKind::Invalid,
        "overhand.record.max",
    );

    let folder = Folder::new();
    let job = Input::lines(folder.write("in", b"\xff\n")).map_task(|lines, out| {
        while let Ok(Some(line)) = lines.next() {
            out.emit(line, ())?;
        }
        Ok(())
    });
    failure(job.sorted(), ErrorKind::Invalid, "is not UTF-8");
}

#[test]
fn a_value_that_the_encoding_cannot_carry_is_named() {
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Loose {
        Number(u8),
    }
    let job = Input::numbers(1)
        .map(|&n, out| out.emit(n, Loose::Number(1)))
        .reduce(|key, values, out| out.emit(key, values.count()));
    failure(job, ErrorKind::Invalid, "untagged");
}

#[test]
fn records_of_another_type_are_refused() {
    let folder = Folder::new();
    pairs().sorted().run(Output::records(folder.path("in"))).unwrap();
    let narrow = Input::<(u32, u64)>::records(folder.path("in")).map(|(k, v), out| out.emit(k, v));
    failure(
        narrow.sorted(),
        ErrorKind::Invalid,
        "keys were written as u64, and (u32, u64) would read them as u32",
    );
    let empty = Input::<(u64, ())>::records(folder.path("in")).map(|(k, v), out| out.emit(k, v));
    failure(empty.sorted(), ErrorKind::Invalid, "which are not (u64, ())");
}

#[test]
fn mistakes_in_the_job_are_refused() {
    let invalid = |job, words| drop(failure(job, ErrorKind::Invalid, words));
    invalid(pairs().sorted().set("overhand.threads", "many"), "overhand.threads");
    invalid(pairs().sorted().set("overhand.executor", "slurm"), "Program::job");
    invalid(pairs().partition_by(|_, n| n).sorted().reducers(2), "partition 2");
    invalid(pairs().total_order_at([1, 2]).sorted().reducers(2), "2 cuts need more");
    invalid(pairs().total_order_at([2, 1]).sorted().reducers(3), "out of order");

    let folder = Folder::new();
    let error = pairs().sorted().run(Output::text(folder.path(""))).unwrap_err();
    assert!(error.to_string().contains("exists"), "{error}");
    let error = pairs().sorted().run(Output::text("hdfs:///out")).unwrap_err();
    assert!(error.to_string().contains("the scheme hdfs:"), "{error}");
}

#[test]
fn a_job_can_be_cancelled() {
    let cancel = Cancel::new();
    let trigger = cancel.clone();
    let endless = Input::numbers(1 << 50).map(move |&n, out| {
        if n % 1000 == 999 {
            trigger.cancel();
        }
        out.emit(n, ())
    });
    failure(endless.sorted().cancel_on(&cancel), ErrorKind::Cancelled, "cancelled");
    assert_eq!(results(pairs().sorted().cancel_on(&Cancel::new())).len(), 10);
}
