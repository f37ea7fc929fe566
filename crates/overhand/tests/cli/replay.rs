//! `overhand replay`

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::hadoop::{HOME, hadoop, with_home};
use crate::sandbox::{BINARY, Ran, Sandbox};

/// Passes lines on until it reads a bad one.
const PICKY: &str = r#"/bad/ { print "cannot take " $0 > "/dev/stderr"; exit 3 } { print }"#;

fn sandbox(input: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in", input);
    sandbox.write("picky.awk", PICKY);
    sandbox
}

/// Runs a job that fails, and returns the command that its message ends with.
fn fail(sandbox: &Sandbox, options: &[&str]) -> String {
    let start = ["streaming", "-input", "in", "-files", "picky.awk"];
    // The first -output counts.
    let args = [&start, options, &["-output", "out"]];
    let ran = sandbox.overhand(&args.concat()).fails_with("overhand replay");
    ran.stderr.lines().last().unwrap().to_owned()
}

/// Gives `command` to a shell, in another folder.
fn paste(sandbox: &Sandbox, command: &str) -> Ran {
    let folder = Path::new(BINARY).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    Ran::of(sandbox.command("sh").args(["-c", command]).env("PATH", path).current_dir("/"))
}

fn numbers(count: usize, bad: &[usize]) -> String {
    (1..=count).map(|n| format!("{n}{}\n", if bad.contains(&n) { " bad" } else { "" })).collect()
}

#[test]
fn the_message_ends_with_a_command_that_runs_the_mapper_again() {
    let sandbox = sandbox("one\ntwo bad\nthree\n");
    let output = "it's $(touch x) a `name`";
    let command = fail(&sandbox, &["-mapper", "awk -f picky.awk", "-output", output]);
    let ran = paste(&sandbox, &command).fails_with("cannot take two bad");
    assert_eq!((ran.code, &*ran.stdout), (Some(3), "one\n"));

    sandbox.write("picky.awk", "{ print toupper($0) }");
    assert_eq!(paste(&sandbox, &command).ok().stdout, "ONE\nTWO BAD\nTHREE\n");
    assert!(!sandbox.path(output).exists());
}

#[test]
fn a_job_that_ran_through_the_hadoop_link_can_be_replayed() {
    let sandbox = with_home();
    sandbox.write(&format!("{HOME}/hdfs/in"), "one\ntwo bad\n");
    sandbox.write(&format!("{HOME}/hdfs/picky.awk"), PICKY);
    let job = "streaming -files hdfs:///picky.awk -input hdfs:///in -output hdfs:///out -mapper";
    let args = Vec::from_iter(job.split(' ').chain(["awk -f picky.awk"]));
    let log = hadoop(&sandbox, &args).fails_with("overhand replay").stderr;
    let ran = paste(&sandbox, log.lines().last().unwrap()).fails_with("cannot take two bad");
    assert_eq!((ran.code, &*ran.stdout), (Some(3), "one\n"));
}

#[test]
fn the_script_gets_its_folder_and_variables_over_the_callers() {
    let sandbox = sandbox("line\n");
    sandbox.write(
        "tell.sh",
        "ls; echo $A $B $my_key $mapreduce_task_partition ${map_input_file##*/}; false",
    );
    fail(&sandbox, &["-mapper", "sh tell.sh", "-cmdenv", "A=secret", "-D", "my.key=set"]);
    let mut replay = sandbox.command(BINARY);
    let ran = Ran::of(replay.args(["replay", "out/", "m_0"]).env("A", "lost").env("B", "mine"));
    assert_eq!(ran.stdout, "picky.awk\ntell.sh\nsecret mine set 0 in\n");
    let plan = fs::metadata(sandbox.path(".out.overhand/plan")).unwrap();
    assert_eq!(plan.permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_input_can_be_written_to_a_file_but_not_over_the_jobs_own() {
    let sandbox = sandbox("\u{feff}a\r\nbad");
    fail(&sandbox, &["-mapper", "awk -f picky.awk"]);
    let ran = sandbox.overhand(&["replay", "out", "m_000000", "--write-input", "copy"]).ok();
    assert_eq!((ran.stdout, sandbox.read("copy")), ("".into(), "a\nbad\n".into()));
    sandbox.overhand(&["replay", "out", "m_000000", "-o", "./in"]).fails_with("is an input");
    assert_eq!(sandbox.read("in"), "\u{feff}a\r\nbad");
}

#[test]
fn an_error_at_close_leaves_the_old_file() {
    let sandbox = sandbox("a\nbad\n");
    fail(&sandbox, &["-mapper", "awk -f picky.awk"]);
    sandbox.write("copy", "old");
    let mut replay = sandbox.command(BINARY);
    replay.env("LD_PRELOAD", sandbox.failing_close_library());
    Ran::of(replay.args(["replay", "out", "m_0", "-o", "copy"])).fails_with("copy: Disk quota");
    assert_eq!(sandbox.read("copy"), "old");
}

#[test]
fn a_reducer_gets_its_partition_from_kept_maps_or_new_ones() {
    let resume = "-Doverhand.resume=true";
    let keep = "-Doverhand.keep.intermediate=kept";
    for (option, maps_run) in [("-Dx=y", 6), (resume, 3), (keep, 3)] {
        let sandbox = sandbox(&numbers(300, &[77]));
        let folder = sandbox.path("").display().to_string();
        sandbox.write("map.sh", format!("echo >> '{folder}/runs'; cat"));
        sandbox.write(
            "reduce.sh",
            format!("cat > part; grep -q bad part || exit 0; cp part '{folder}/seen'; false"),
        );
        let steps = ["-mapper", "sh map.sh", "-reducer", "sh reduce.sh", "-numReduceTasks", "3"];
        let options = ["-Dmapreduce.job.maps=3", "-Dmapreduce.map.output.compress=true", option];
        let command = fail(&sandbox, &[&steps[..], &options].concat());
        let write = format!("{command} --write-input '{folder}/again'");
        paste(&sandbox, &write).ok();
        assert!(sandbox.read("seen").contains("77 bad\t\n"));
        assert_eq!(sandbox.read("again"), sandbox.read("seen"), "{option}");
        assert_eq!(sandbox.read("runs").len(), maps_run, "{option}");

        if option == keep {
            let map = fs::read_dir(sandbox.path("kept")).unwrap().next().unwrap().unwrap().path();
            let len = fs::metadata(map.join("file.out")).unwrap().len();
            fs::write(map.join("file.out"), vec![1; len as usize]).unwrap();
            paste(&sandbox, &write).ok();
            assert_eq!(sandbox.read("again"), sandbox.read("seen"));
            assert_eq!(sandbox.read("runs").len(), maps_run + 1);
        }
        assert_eq!(paste(&sandbox, &command).code, Some(1));
    }
}

#[test]
fn a_combiner_gets_the_input_of_the_run_that_failed() {
    // With two reducers, the partition of "a" comes first.
    let sandbox = sandbox("b\tbad\na\t1\nb\t2\n");
    let options = ["-mapper", "cat", "-combiner", "awk -f picky.awk", "-numReduceTasks", "2"];
    let command = fail(&sandbox, &options);
    paste(&sandbox, &command).fails_with("cannot take b\tbad");
    assert_eq!(paste(&sandbox, &format!("{command} -o /dev/stdout")).ok().stdout, "b\tbad\nb\t2\n");

    sandbox.write("picky.awk", "{ print }");
    assert_eq!(paste(&sandbox, &command).ok().stdout, "a\t1\n");
}

#[test]
fn a_mapper_that_fails_while_keys_are_sampled_can_be_replayed() {
    let sandbox = sandbox(&numbers(9, &[4]));
    let total_order = ["-partitioner", "TotalOrderPartitioner", "-numReduceTasks", "2"];
    let command = fail(&sandbox, &[&total_order[..], &["-mapper", "awk -f picky.awk"]].concat());
    paste(&sandbox, &command).fails_with("cannot take 4 bad");
}

#[test]
fn bisecting_finds_the_first_bad_line_and_its_number_in_the_file() {
    let sandbox = sandbox(&numbers(1000, &[777, 801]));
    let command = fail(&sandbox, &["-mapper", "awk -f picky.awk", "-Dmapreduce.job.maps=2"]);
    let ran = paste(&sandbox, &format!("{command} --bisect")).ok();
    assert_eq!(ran.stdout, "777 bad\n");
    assert!(ran.stderr.contains("line 777 of") && ran.stderr.contains("even alone"), "{ran:?}");
    sandbox.overhand(&["replay", "out", "m_0", "--bisect"]).fails_with("does not fail");
}

#[test]
fn bisecting_says_when_one_line_is_not_the_whole_cause() {
    let sandbox = sandbox("a\nb\nc\nb\nd\ne\n");
    fail(&sandbox, &["-mapper", "awk 'seen[$0]++ { exit 1 }'"]);
    let ran = sandbox.overhand(&["replay", "out", "m_0", "--bisect"]).ok();
    assert!(ran.stderr.contains("line 4 of") && ran.stderr.contains("only after"), "{ran:?}");

    fail(&sandbox, &["-mapper", "false"]);
    sandbox.overhand(&["replay", "out", "m_0", "--bisect"]).fails_with("no input too");
}

#[test]
fn changed_input_is_refused() {
    let sandbox = sandbox("bad\n");
    fail(&sandbox, &["-mapper", "cat", "-reducer", "awk -f picky.awk"]);
    sandbox.write("in", "good\n");
    for task in ["m_0", "r_0"] {
        sandbox.overhand(&["replay", "out", task]).fails_with("/in has changed");
    }
    fs::remove_file(sandbox.path("in")).unwrap();
    sandbox.overhand(&["replay", "out", "r_0"]).fails_with("/in has gone");
}

#[test]
fn what_cannot_be_replayed_is_explained() {
    let sandbox = sandbox("bad\n");
    sandbox.overhand(&["replay", "out", "m_0"]).fails_with("no failed job");
    fail(&sandbox, &["-mapper", "cat", "-reducer", "awk -f picky.awk"]);
    sandbox.overhand(&["replay", "out", "first"]).fails_with("is not a task");
    sandbox.overhand(&["replay", "out", "m_1"]).fails_with("no task m_000001");
    sandbox.overhand(&["replay", "out", "m_0.combiner"]).fails_with("no script as its combiner");
    sandbox.overhand(&["replay", "out", "r_0", "--bisect"]).fails_with("only a mapper");

    sandbox.overhand(&["streaming", "-input", "in", "-output", "out", "-mapper", "cat"]).ok();
    assert!(!sandbox.path(".out.overhand").exists());
    sandbox.overhand(&["replay", "out", "m_0"]).fails_with("succeeds keeps no plan");
}
