//! Jobs that fail, are signalled, or meet another run.

use super::*;

/// A mapper that says it has started, and passes its input on once the file `go-NAME` exists.
fn gated(sandbox: &Sandbox, name: &str) -> String {
    let gate = "touch \"$HOME/started-$1\"; until [ -e \"$HOME/go-$1\" ]; do sleep 0.01; done; cat";
    if !sandbox.path("gate.sh").exists() {
        sandbox.write("gate.sh", gate);
    }
    format!("-mapper 'sh gate.sh {name}'")
}

fn start_gated(sandbox: &Sandbox, name: &str) -> Child {
    let job = sandbox.start_job(&gated(sandbox, name));
    sandbox.wait_for_file(&format!("started-{name}"));
    job
}

fn finish(job: Child) -> Ran {
    let output = job.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Ran { code: output.status.code(), stdout: String::new(), stderr }
}

#[test]
fn only_the_successful_attempt_counts() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "a\t1\n");
    let third_time =
        "cat; echo reporter:counter:g,runs,1 >&2; [ ${mapreduce_task_attempt_id##*_} = 2 ]";
    sandbox.write("flaky.sh", third_time);
    let scripts = "-mapper 'sh flaky.sh' -reducer 'sh flaky.sh'";
    let ran = sandbox.job(scripts).ok();
    assert_eq!(sandbox.take_output(), "a\t1\n");
    let names = ["runs", "Map output records", "Failed map tasks", "Failed reduce tasks"];
    assert_eq!(names.map(|name| counter(&ran, name)), [2, 1, 2, 2]);
    sandbox.job(&format!("-D mapreduce.map.maxattempts=2 {scripts}")).fails_with("m_000000_1");
}

#[test]
fn a_job_that_has_failed_stops_its_other_tasks() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "wait\n");
    sandbox.write("in/b", "fail\n");
    sandbox.write("map.sh", "grep -q wait && sleep 100 && touch \"$HOME/waited\"");
    sandbox.job("-D overhand.threads=2 -mapper 'sh map.sh'").fails_with("in/b");
    assert!(!sandbox.path("waited").exists());
}

#[test]
fn a_signal_leaves_nothing_behind() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let sandbox = Sandbox::new();
        sandbox.write("in/a", "a\n");
        let job = start_gated(&sandbox, "a");
        Ran::of(sandbox.command("sh").args(["-c", &format!("kill -{signal} {}", job.id())])).ok();
        assert_eq!(finish(job).code, Some(code));
        assert!(!sandbox.path("out").exists());
        sandbox.assert_nothing_is_left();
    }
}

#[test]
fn a_dead_run_is_cleared_and_a_live_one_loses_the_race_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "a\t1\n");
    let live = start_gated(&sandbox, "live");
    let left = || [sandbox.names_in("tmp"), sandbox.names_in(".out.overhand")];
    let of_live = left();
    let mut dead = start_gated(&sandbox, "dead");
    dead.kill().unwrap();
    dead.wait().unwrap();
    assert_eq!(left().map(|names| names.len()), [2, 2]);

    sandbox.job("-mapper 'tr a b'").ok();
    assert_eq!(left(), of_live);
    sandbox.write("go-live", "");
    finish(live).fails_with("another job published");
    assert_eq!(sandbox.take_output(), "b\t1\n");
    sandbox.assert_nothing_is_left();
}

#[test]
fn an_input_that_changes_under_the_job_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "a\n");
    sandbox.write("in/b", "b\n");
    let job = sandbox.start_job(&format!("-D overhand.threads=1 {}", gated(&sandbox, "a")));
    sandbox.wait_for_file("started-a");
    sandbox.write("in/b", "more\n");
    sandbox.write("go-a", "");
    finish(job).fails_with("in/b changed while the job was running");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_limit_on_file_size_and_an_unusable_folder_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", shuffled_lines(0..2000, 1000));
    let ran = Ran::of(&mut sandbox.job_after("ulimit -f 500; exec", "-mapper cat"));
    ran.fails_with("part-00000: File too large");
    // Not even root can write there.
    sandbox
        .job("-mapper cat -D mapreduce.cluster.local.dir=/proc/scratch")
        .fails_with("/proc/scratch: ");
    assert!(!sandbox.path("out").exists());
}

#[test]
fn an_error_at_the_close_of_redirected_output_fails_any_command() {
    let sandbox = Sandbox::new();
    let mut settings = sandbox.command("sh");
    settings.args(["-c", "exec \"$0\" settings >out", BINARY]);
    Ran::of(&mut settings).ok();
    settings.env("LD_PRELOAD", sandbox.failing_close_library());
    Ran::of(&mut settings).fails_with("cannot write standard output");
}
