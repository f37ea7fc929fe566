//! Memory and open files. `bench/budgets` tries larger inputs on the release build.

use super::*;
use crate::sandbox::PEAK_MEMORY;

pub(super) const NATIVE: &str = "-inputformat KeyValueTextInputFormat";
pub(super) const CAT: &str = "-mapper cat -reducer cat";

/// Runs a job with a budget of 32 MiB, which it must keep.
#[track_caller]
pub(super) fn within_budget(sandbox: &Sandbox, options: &str) -> Ran {
    let measure = format!("exec python3 '{PEAK_MEMORY}'");
    let ran =
        Ran::of(&mut sandbox.job_after(&measure, &format!("-D overhand.memory=32m {options}")));
    let kibibytes: u32 = ran.stdout.trim().parse().unwrap();
    assert!(kibibytes <= (32 << 10) * 11 / 10 + (16 << 10), "{kibibytes} KiB for {options}");
    ran
}

#[test]
fn more_data_than_the_budget_stays_within_it() {
    let (sandbox, input) = (Sandbox::new(), shuffled_lines(0..70_000, 1000));
    sandbox.write("in/a", &input);
    let expected = sorted(&input);
    for options in [
        "-D overhand.threads=64",
        "-D overhand.threads=8 -D overhand.shuffle.transport=files",
        "-D overhand.shuffle.transport=http -D mapreduce.task.io.sort.mb=512",
        "-D mapreduce.map.output.compress=true -D mapreduce.map.output.compress.codec=ZStandardCodec",
    ] {
        within_budget(&sandbox, &format!("{options} {NATIVE}")).ok();
        assert!(sandbox.take_output() == expected, "{options}");
    }
}

#[test]
fn one_key_may_outgrow_the_budget() {
    let (sandbox, line) = (Sandbox::new(), format!("key\t{}\n", "v".repeat(995)));
    sandbox.write("in/a", line.repeat(70_000));
    within_budget(&sandbox, "-mapper cat -reducer 'wc -c'").ok();
    assert_eq!(sandbox.take_output(), "70000000\t\n");
}

#[test]
fn long_keys_and_values_among_short_ones_stay_within_the_budget() {
    let sandbox = Sandbox::new();
    let long = |text: &str| text.repeat(14 << 20);
    let files = [
        shuffled_lines(0..12_000, 1000),
        format!("k\t{}\n", long("a")),
        format!("{}\tv\n", long("b")),
        format!("{}\tv\n{}", long("b"), shuffled_lines(12_000..13_000, 1000)),
    ];
    files.iter().enumerate().for_each(|(n, text)| sandbox.write(&format!("in/{n}"), text));
    let expected = sorted(&files.concat());
    for (transport, job) in [("auto", NATIVE), ("auto", CAT), ("files", CAT)] {
        let options =
            format!("-D overhand.threads=4 -D overhand.shuffle.transport={transport} {job}");
        let ran = within_budget(&sandbox, &options).ok();
        assert!(sandbox.take_output() == expected, "{options}");
        assert_eq!(counter(&ran, "Map input records"), 13_003);
        assert_eq!(counter(&ran, "Reduce input groups"), 13_002);
    }
}

#[test]
fn an_endless_line_is_refused_within_the_budget() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "");
    within_budget(&sandbox, "-mapper 'cat /dev/zero'").fails_with("overhand.record.max");
    fs::File::create(sandbox.path("in/a")).unwrap().set_len(1 << 30).unwrap();
    within_budget(&sandbox, NATIVE).fails_with("overhand.record.max").fails_with("byte 0 of");
}

#[test]
fn a_hundred_reducers_and_hundreds_of_spills_need_only_48_descriptors() {
    let (sandbox, input) = (Sandbox::new(), shuffled_lines(0..2400, 100));
    for (n, piece) in input.as_bytes().chunks(input.len() / 120).enumerate() {
        sandbox.write(&format!("in/{n}"), piece);
    }
    let spilling = "-D mapreduce.task.io.sort.mb=1 -D mapreduce.map.sort.spill.percent=0.001 -numReduceTasks 100";
    let strict =
        "-D overhand.threads=32 -D mapreduce.map.maxattempts=1 -D mapreduce.reduce.maxattempts=1";
    for (transport, job) in [("auto", CAT), ("files", NATIVE), ("http", NATIVE)] {
        let options =
            format!("{spilling} {strict} -D overhand.shuffle.transport={transport} {job}");
        let ran = Ran::of(&mut sandbox.job_after("ulimit -n 48; exec", &options)).ok();
        assert!(sorted(&sandbox.take_output()) == sorted(&input));
        assert!(counter(&ran, "Spills") >= 200, "{}", ran.stderr);
        assert_eq!(counter(&ran, "Failed Shuffles"), 0);
    }
}

#[test]
fn tmpfs_is_warned_of_only_when_a_job_spills_there() {
    let (sandbox, memory) = (Sandbox::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    sandbox.write("in/a", shuffled_lines(0..2000, 1000));
    let scratch = format!("-D mapreduce.cluster.local.dir={} {CAT}", memory.path().display());
    for (ring, warnings) in [(16, 0), (1, 1)] {
        let ran = sandbox.job(&format!("{scratch} -D mapreduce.task.io.sort.mb={ring}")).ok();
        assert_eq!(ran.stderr.matches("is a tmpfs").count(), warnings);
        sandbox.take_output();
    }
}
