//! How a pipeline runs: its steps, its files, its failures and its resume.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use overhand::{Budget, Dataset, ErrorKind, Executor, Input, Output, Pipeline, Sorter};

use crate::Folder;

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Runs `pipeline`, and returns how many steps ran.
fn steps(pipeline: Pipeline) -> u32 {
    let last = Arc::new(Mutex::new(0));
    let seen = last.clone();
    let count_start = move |now: &overhand::JobProgress| {
        *seen.lock().unwrap() += u32::from(now.maps_done + now.reducers_done == 0);
    };
    pipeline.on_progress(count_start).run().unwrap();
    *last.lock().unwrap()
}

fn counting(calls: &Arc<AtomicUsize>) -> impl Fn(String) -> String + use<> {
    let calls = calls.clone();
    move |line| {
        calls.fetch_add(1, Relaxed);
        line
    }
}

#[test]
fn verbs_without_a_shuffle_add_no_step() {
    let folder = Folder::new();
    let lines = Dataset::lines(folder.write("in", "b\na\nb\n"));
    let around = |lines: Dataset<String>| lines.map(|it| it + "!").filter(|it| !it.is_empty());
    assert_eq!(steps(around(lines.clone()).write_lines(folder.path("mapped"))), 1);
    assert_eq!(steps(around(around(lines.clone()).distinct()).write_lines(folder.path("one"))), 1);
    assert_eq!(folder.read("one/part-r-00000"), "a!!\nb!!\n");
    let twice = around(lines.distinct()).sort_by_key(|it| std::cmp::Reverse(it.clone()));
    assert_eq!(steps(twice.write_lines(folder.path("two"))), 2);
    assert_eq!(folder.read("two/part-r-00000"), "b!\na!\n");
}

#[test]
fn a_result_that_feeds_two_steps_is_computed_once() {
    let (folder, calls) = (Folder::new(), Arc::default());
    let lines = Dataset::lines(folder.write("in", "b\na\nb\n")).map(counting(&calls));
    let lengths = lines.clone().map(|it| it.len()).write_json_lines(folder.path("lengths"));
    lengths.and(lines.distinct().write_lines(folder.path("lines"))).run().unwrap();
    assert_eq!(calls.load(Relaxed), 3);
    assert_eq!(folder.read("lengths/part-m-00000.jsonl"), "1\n1\n1\n");
    assert_eq!(folder.read("lines/part-r-00000"), "a\nb\n");
}

#[test]
fn a_loop_keeps_only_the_round_that_it_reads_and_leaves_nothing() {
    let folder = Folder::new();
    let (scratch, most) = (folder.path("scratch [1], {2}"), Arc::new(AtomicUsize::new(0)));
    let (watched, seen) = (scratch.clone(), most.clone());
    let count_steps = move || {
        let is_work = |path: &std::path::PathBuf| path.to_string_lossy().ends_with("steps");
        let mut folders = vec![watched.clone()];
        while let Some(path) = folders.pop() {
            if is_work(&path) {
                seen.fetch_max(
                    names(&path).iter().filter(|it| !it.starts_with('.')).count(),
                    Relaxed,
                );
            } else if let Ok(entries) = fs::read_dir(path) {
                folders.extend(entries.flatten().map(|it| it.path()));
            }
        }
    };
    let count_steps = Arc::new(count_steps);
    let counted = Dataset::from_iter([0u32]).repeat_until(
        move |numbers, round| {
            let (count_steps, sum) = (count_steps.clone(), round.counters().get("Loop", "Sum"));
            numbers.process(move |n, out| {
                count_steps();
                assert_eq!(sum, i64::from(n), "the body sees the last round's counters");
                out.count("Loop", "Sum", i64::from(n + 1))?;
                out.emit(n + 1)
            })
        },
        |round| round.number() == 6,
    );
    let local_dir = folder.path("scratch [1]");
    std::os::unix::fs::symlink(&scratch, &local_dir).unwrap();
    fs::create_dir(&scratch).unwrap();
    let pipeline = counted
        .write_lines(folder.path("out"))
        .set("mapreduce.cluster.local.dir", local_dir.display());
    assert_eq!(pipeline.run().unwrap().get("Loop", "Sum"), 21);
    assert_eq!(folder.read("out/part-m-00000"), "6\n");
    assert_eq!(most.load(Relaxed), 1);
    assert_eq!(names(&scratch), [""; 0]);
}

#[test]
fn a_users_error_in_a_late_step_comes_back_whole_and_nothing_is_published() {
    let folder = Folder::new();
    let parsed = Dataset::lines(folder.write("in", "1\nx\n"))
        .distinct()
        .sort_by_key(String::clone)
        .process(|line, out| {
            // Ignoring a later closure's failure must not lose the record.
            let _ = out.emit(line);
            Ok(())
        })
        .process(|line, out| out.emit(line.parse::<u8>()?));
    let error = parsed.write_lines(folder.path("out")).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::User);
    assert!(error.downcast_ref::<std::num::ParseIntError>().is_some(), "{error}");
    assert!(!folder.path("out").exists());
}

#[test]
fn the_record_of_a_failed_middle_step_is_found_by_the_output_until_a_run_succeeds() {
    let folder = Folder::new();
    let run = |text| {
        let parsed = Dataset::lines(folder.write("in", text)).distinct().distinct();
        let parsed = parsed.process(|line, out| out.emit(line.parse::<u8>()?));
        parsed.distinct().distinct().write_lines(folder.path("out")).run()
    };
    run("x\n").unwrap_err();
    let record = overhand_report::Record::find(&folder.path("out")).unwrap();
    assert!(record.failure.unwrap().contains("invalid digit") && !record.earlier_steps.is_empty());
    run("1\n").unwrap();
    assert_eq!(names(&folder.path("")), ["in", "out"]);
}

#[test]
fn mistakes_are_refused_before_the_first_step() {
    let (folder, calls) = (Folder::new(), Arc::default());
    let input = folder.write("in", "a\n");
    let two_steps = || Dataset::lines(&input).map(counting(&calls)).distinct().distinct();
    let out = || two_steps().write_lines(folder.path("out"));
    for (pipeline, words) in [
        (two_steps().write_lines(&input), "exists"),
        (out().and(out()), "exists"),
        (out().reducers(0), "no reducers"),
        (out().executor(Executor::Slurm), "Program::pipeline"),
    ] {
        let error = pipeline.run().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!((calls.load(Relaxed), names(&folder.path(""))), (0, vec!["in".to_owned()]));
}

#[test]
fn a_resume_skips_finished_steps_unless_their_files_have_changed() {
    type Change = fn(&Folder);
    let spoil: Change =
        |folder| drop(folder.write(".out.steps.overhand/kept/step-1/part-r-00000", "x"));
    let changes: [(Change, _, _); 3] = [
        (|_| (), 1, "a\nb\n"),
        (|folder| drop(folder.write("in", "c\n")), 3, "c\n"),
        (spoil, 3, "a\nb\n"),
    ];
    for (change, steps_run, output) in changes {
        let (folder, is_broken) = (Folder::new(), Arc::new(AtomicBool::new(true)));
        let input = folder.write("in", "b\na\nb\n");
        let pipeline = || {
            let is_broken = is_broken.clone();
            let lines = Dataset::lines(&input).distinct().distinct().distinct();
            let checked = lines.process(move |line, out| match is_broken.load(Relaxed) {
                true => Err("broken".into()),
                false => out.emit(line),
            });
            checked.write_lines(folder.path("out")).resume(true)
        };
        pipeline().run().unwrap_err();
        is_broken.store(false, Relaxed);
        change(&folder);
        assert_eq!(steps(pipeline()), steps_run);
        assert_eq!(folder.read("out/part-r-00000"), output);
        assert_eq!(names(&folder.path("")), ["in", "out"]);

        let record = overhand_report::Record::find(&folder.path("out")).unwrap();
        let reused: Vec<_> = record.earlier_steps.iter().map(|step| step.reused).collect();
        assert_eq!(reused, [steps_run == 1; 2]);
        assert!(overhand_report::Report::new(record).to_string().contains("Steps"));
    }
}

#[test]
fn a_resume_replaces_an_earlier_output_of_its_own_but_not_one_that_was_edited() {
    let folder = Folder::new();
    let run = |text: &str| {
        let lines = || Dataset::lines(folder.write("in", text));
        let checked = lines().process(|line, out| out.emit(line.parse::<u8>()?));
        let first = lines().write_lines(folder.path("first"));
        first.and(checked.write_lines(folder.path("second"))).resume(true).run()
    };
    run("one").unwrap_err();
    folder.write("first/notes", "mine");
    assert!(run("two").unwrap_err().to_string().contains("already exists"));
    std::fs::remove_file(folder.path("first/notes")).unwrap();
    std::fs::remove_dir_all(folder.path("first")).unwrap();
    run("three").unwrap_err();
    run("4").unwrap();
    assert_eq!(folder.read("first/part-m-00000"), "4\n");
}

#[test]
fn a_job_takes_its_memory_from_a_shared_budget_and_gives_it_back() {
    let budget = Budget::new(96 << 20);
    let mut sorter = Sorter::<u8, ()>::builder().budget(&budget).build();
    sorter.extend([(2, ()), (1, ())]).unwrap();
    let (free, shared) = (budget.available(), budget.clone());
    let job = Input::numbers(1).map(move |_, out| {
        let memory: usize = out.task().setting("overhand.memory").unwrap().parse()?;
        out.emit(memory, shared.available())
    });
    let [(memory, left)] = crate::results(job.unsorted().budget(&budget))[..] else { panic!() };
    assert!(memory.abs_diff(free / 2) < 2 && memory + left == free, "{memory} of {free}");
    assert_eq!(budget.available(), free);
    assert_eq!(Vec::from_iter(sorter.finish().unwrap().map(|it| it.unwrap().0)), [1, 2]);
}

#[test]
fn one_reducer_with_a_capturing_closure_groups_and_writes_records_on_several_threads() {
    let folder = Folder::new();
    let run = |threads: u8, is_total: bool| {
        let seen = Arc::new(Mutex::new(std::collections::HashSet::new()));
        let (noted, output) = (seen.clone(), folder.path(&format!("{threads}-{is_total}")));
        let mapped = Input::numbers(60_000).map(|n, out| {
            let user = if n % 3 == 0 { String::new() } else { format!("u\0{}", n % 5000) };
            out.emit((user, n * 7919 % 60_000), "x".repeat(40))
        });
        let mapped = if is_total { mapped.total_order() } else { mapped };
        let job = mapped.group_by_leading(1).reduce_parallel(move |key, values, out| {
            noted.lock().unwrap().insert(std::thread::current().id());
            out.emit(&key.0, values.with_keys().map(|(key, _)| key.1).collect::<Vec<_>>())
        });
        let job =
            job.set("overhand.threads", threads).set("mapreduce.job.maps", 4).memory(64 << 20);
        job.run(Output::records(&output)).unwrap();
        let groups = Dataset::<(String, Vec<u64>)>::records(&output).collect().unwrap();
        assert!(groups.len() == 5001 && groups.iter().all(|(_, numbers)| numbers.is_sorted()));
        (fs::read(output.join("part-r-00000")).unwrap(), seen.lock().unwrap().len())
    };
    let (expected, _) = run(1, false);
    for is_total in [false, true] {
        let (bytes, threads) = run(4, is_total);
        assert!(bytes == expected && threads > 1, "{threads} threads");
    }
}
