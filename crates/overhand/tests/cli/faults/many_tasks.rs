//! Memory that could grow with the number of tasks, counters or threads.

use std::fmt::Write;

use super::budgets::{CAT, NATIVE, within_budget};
use super::*;

/// Writes `count` files of `lines` each, whose keys repeat from file to file. Returns all the lines
/// in input order.
fn write_files(sandbox: &Sandbox, count: usize, lines: usize) -> String {
    let mut all = String::new();
    for file in 0..count {
        let start = all.len();
        for line in file * lines..(file + 1) * lines {
            writeln!(all, "k{}\t{line}", line % 997).unwrap();
        }
        sandbox.write(&format!("in/{file:06}"), &all[start..]);
    }
    all
}

/// A stable sort by key, which shows whether each key's values kept their order.
fn by_key(lines: &str) -> Vec<&str> {
    let mut lines: Vec<_> = lines.lines().collect();
    lines.sort_by_cached_key(|line| line.split('\t').next());
    lines
}

#[test]
fn tiny_files_stay_within_the_budget_and_off_the_disk() {
    let sandbox = Sandbox::new();
    let input = write_files(&sandbox, 20_000, 2);
    let options = format!("{NATIVE} -D overhand.threads=16 -numReduceTasks 2000");
    let ran = within_budget(&sandbox, &options).ok();
    assert!(by_key(&sandbox.take_output()) == by_key(&input));
    assert_eq!(counter(&ran, "Launched map tasks"), 20_000);
    assert!(counter(&ran, "Spills") < 200, "{}", ran.stderr);
}

#[test]
fn many_map_output_files_stay_within_the_budget() {
    let sandbox = Sandbox::new();
    let input = write_files(&sandbox, 8000, 1);
    for option in ["overhand.shuffle.transport=http", "overhand.resume=true"] {
        let options = format!("{NATIVE} -D overhand.threads=4 -numReduceTasks 4 -D {option}");
        within_budget(&sandbox, &options).ok();
        assert!(by_key(&sandbox.take_output()) == by_key(&input), "{option}");
        sandbox.assert_nothing_is_left();
    }
}

#[test]
fn losing_a_merged_run_runs_all_of_its_maps_again() {
    let sandbox = Sandbox::new();
    let input = write_files(&sandbox, 600, 400);
    // The ring leaves no memory to hold merged runs. The first reducer removes their files.
    let folder = sandbox.path("").display().to_string();
    sandbox.write(
        "reduce.sh",
        format!("cat; cd {folder}; [ -e once ] || rm tmp/*/*spill.out; touch once"),
    );
    let options = format!(
        "{NATIVE} -D overhand.memory=32m -D overhand.threads=1 -D mapreduce.task.io.sort.mb=512 \
         -numReduceTasks 2 -reducer 'sh {folder}/reduce.sh'"
    );
    let ran = sandbox.job(&options).ok();
    assert!(by_key(&sandbox.take_output()) == by_key(&input));
    assert!(counter(&ran, "Launched map tasks") >= 600 + 32, "{}", ran.stderr);
    assert_eq!(counter(&ran, "Map input records"), 600 * 400);
}

#[test]
fn tens_of_thousands_of_reducers_stay_within_the_budget() {
    let (sandbox, input) = (Sandbox::new(), shuffled_lines(0..3000, 10));
    sandbox.write("in/a", &input);
    let options = format!("{NATIVE} -D overhand.threads=8 -numReduceTasks 30000");
    let ran = within_budget(&sandbox, &options).ok();
    assert_eq!(counter(&ran, "Launched reduce tasks"), 30_000);
    assert!(sorted(&sandbox.take_output()) == sorted(&input));
}

#[test]
fn thousands_of_counters_in_every_map_stay_within_the_budget() {
    let sandbox = Sandbox::new();
    // Each counter has a group of its own.
    let lines: String = (0..9000).map(|n| format!("reporter:counter:group {n},name,2\n")).collect();
    (0..24).for_each(|map| sandbox.write(&format!("in/{map}"), &lines));
    let options = "-D overhand.threads=8 -reducer NONE -mapper 'sh -c \"cat >&2\"'";
    let ran = within_budget(&sandbox, options).ok();
    assert_eq!(ran.stderr.matches("\t\tname=48\n").count(), 9000);
}

#[test]
fn many_threads_fit_a_limit_on_address_space() {
    let (sandbox, input) = (Sandbox::new(), shuffled_lines(0..20_000, 1000));
    sandbox.write("in/a", &input);
    let expected = sorted(&input);
    // As many arenas as glibc allows on a machine with 32 cores.
    let limited = "ulimit -v 1000000; MALLOC_ARENA_MAX=256 exec";
    let strict = "-D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1";
    for (threads, transport) in [(32, "auto"), (64, "http")] {
        let options = format!(
            "{CAT} {strict} -numReduceTasks 64 -D mapreduce.job.maps=64 \
             -D overhand.threads={threads} -D overhand.shuffle.transport={transport}"
        );
        Ran::of(&mut sandbox.job_after(limited, &options)).ok();
        assert!(sorted(&sandbox.take_output()) == expected, "{transport}");
    }
    let sort = format!("{limited} \"$0\" sort --parallel 32 -o sorted in/a");
    Ran::of(sandbox.command("sh").args(["-c", &sort, BINARY])).ok();
    assert!(sandbox.read("sorted") == expected);
}
