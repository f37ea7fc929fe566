//! Memory, long lines and open files.

use super::*;
use crate::sandbox::PEAK_MEMORY;

/// Runs a sort with a budget of 32 MiB, which it must keep.
#[track_caller]
fn within_budget(sandbox: &Sandbox, arguments: &[&str]) {
    let mut command = sandbox.command("python3");
    command.args([PEAK_MEMORY, BINARY, "sort", "-S32M", "--parallel=64", "-T."]);
    let kibibytes: u32 = Ran::of(command.args(arguments)).ok().stdout.trim().parse().unwrap();
    assert!(kibibytes <= (32 << 10) * 11 / 10 + (16 << 10), "{kibibytes} KiB for {arguments:?}");
}

#[test]
fn a_line_may_be_longer_than_the_budget_but_not_endless() {
    let (sandbox, long) = (Sandbox::new(), "b".repeat(3 << 20));
    sandbox.write("in", format!("c\n{long}\na\n"));
    assert!(shell(&sandbox, "sort -S1M in").ok().stdout == format!("a\n{long}\nc\n"));
    for mode in ["-s", "-c", "-m"] {
        let ran = sandbox.overhand(&["sort", mode, "-S1M", "/dev/zero"]);
        ran.fails_with("/dev/zero has a line of over");
    }
}

#[test]
fn long_lines_among_short_ones_stay_within_the_budget() {
    let sandbox = Sandbox::new();
    let short = (0..16_000).map(|n| format!("{n}\t{}\n", "s".repeat(1000))).collect::<String>();
    let long = |key| format!("{key}\t{}\n", "v".repeat(16 << 20));
    let input = [long(5), short, long(3), long(4)].concat();
    sandbox.write("in", &input);
    for flags in ["-u", "-k1,1n", "-sk1,1"] {
        within_budget(&sandbox, &[flags, "-oout", "in"]);
        assert_eq!(sandbox.path("out").metadata().unwrap().len(), input.len() as u64);
        within_budget(&sandbox, &["-c", flags, "out"]);
    }
}

#[test]
fn a_merge_takes_fewer_files_at_once_if_their_lines_are_long() {
    let (sandbox, long) = (Sandbox::new(), format!("b{}\n", "v".repeat(12 << 20)));
    sandbox.write("in", format!("a\n{long}c\n"));
    within_budget(&sandbox, &["-m", "-oout", "in", "in", "in", "in", "in"]);
    assert!(sandbox.read("out") == ["a\n", &long, "c\n"].map(|line| line.repeat(5)).concat());
}

#[test]
fn hundreds_of_spills_need_few_open_files() {
    let sandbox = Sandbox::new();
    let line = |n: u32| format!("{n:04}{}\n", "x".repeat(5000));
    sandbox.write("data", (0..5000).rev().map(line).collect::<String>());
    let script = r#"ulimit -n 20; exec "$0" sort -S 1M -T . -o out data"#;
    Ran::of(sandbox.command("sh").args(["-c", script, BINARY])).ok();
    assert!(sandbox.read("out") == (0..5000).map(line).collect::<String>());
}
