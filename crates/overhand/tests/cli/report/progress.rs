//! What a job shows while it runs, and at its end.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{shell, with_lines};
use crate::sandbox::{BINARY, Ran, Sandbox};

/// A mapper that sets its status, and then waits until the file `go` exists.
fn with_waiting_mapper() -> (Sandbox, Vec<&'static str>) {
    let sandbox = with_lines(1, |_| "a".into());
    let go = sandbox.path("go").display().to_string();
    let wait = format!("for _ in $(seq 600); do [ -e '{go}' ] && exec cat; sleep 0.1; done");
    sandbox.write("wait.sh", format!("echo reporter:status:thinking >&2; {wait}"));
    let options = "streaming -input in -output out -D mapred.map.tasks=1 -files wait.sh -mapper";
    (sandbox, options.split(' ').chain(["sh wait.sh"]).collect())
}

/// What the job writes to a terminal, with `NO_COLOR` set to `no_colour`.
fn on_a_terminal(no_colour: &str, options: &[&str]) -> String {
    const WATCH: &str = "
import os, pty, sys
def read(terminal):
    seen = os.read(terminal, 65536)
    if b'thinking' in seen:
        open('go', 'w').close()
    return seen
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:], read)))";
    let (sandbox, arguments) = with_waiting_mapper();
    let mut python = sandbox.command("python3");
    python.args(["-c", WATCH, BINARY]).args(arguments).args(options).stdin(Stdio::piped());
    Ran::of(python.env("TERM", "xterm").env("NO_COLOR", no_colour)).ok().stdout
}

#[test]
fn a_terminal_gets_bars_that_are_cleared_before_the_summary() {
    for no_colour in ["", "1"] {
        let screen = on_a_terminal(no_colour, &[]);
        let (bars, end) = screen.rsplit_once("\x1b[J").unwrap();
        for words in ["map    ", "copy   ", "reduce ", "┈┈┈", "0/1", "m_000000_0: thinking"] {
            assert!(bars.contains(words), "no {words:?} in {bars:?}");
        }
        assert!(end.starts_with("Read 2 B"), "{end:?}");
        assert_eq!(screen.contains("\x1b[0m"), no_colour.is_empty());
    }
}

#[test]
fn a_terminal_gets_the_counters_only_if_it_asks() {
    let end = |options| on_a_terminal("1", options).rsplit_once("\x1b[J").unwrap().1.to_owned();
    let brief = end(&[]);
    assert!(brief.lines().count() <= 6 && brief.contains("`overhand report out`"), "{brief}");
    assert!(end(&["--counters"]).contains("\t\tMap input records=1"));
}

#[test]
fn a_pipe_gets_plain_lines_and_stdout_gets_nothing() {
    let (sandbox, arguments) = with_waiting_mapper();
    let mut command = sandbox.command(BINARY);
    let mut job =
        command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(job.stderr.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.find(|line| line.ends_with("m_000000_0: thinking")).unwrap();
    assert!(line.starts_with('[') && line.contains("%, copy 0%, reduce 0%"), "{line}");
    sandbox.write("go", "");
    assert!(lines.all(|line| !line.contains(['\x1b', '\r'])));
    let output = job.wait_with_output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty());
}

#[test]
fn the_summary_comes_before_the_counters() {
    let sandbox = with_lines(2, |_| "ab".into());
    let stderr = shell(&sandbox, "job -D mapred.map.tasks=1 -mapper cat -reducer uniq").ok().stderr;
    let out = sandbox.path("out").canonicalize().unwrap();
    let summary = format!(
        "Read 6 B (2 records) with 1 map and 1 reducer\nWrote 4 B (1 record) to {}\nFinished in ",
        out.display()
    );
    assert!(stderr.split_once("\nCounters: ").unwrap().0.contains(&summary), "{stderr}");
}

#[test]
fn quiet_leaves_only_warnings_and_errors() {
    let sandbox = with_lines(2, |_| "ab".into());
    for line in [
        "job -mapper cat --quiet",
        "job -quiet -mapper cat",
        "$0 --quiet streaming -input in -output a -mapper cat",
        "$0 streaming --quiet -input in -output b -mapper cat",
        "$0 example wordcount --quiet in c",
    ] {
        assert_eq!(shell(&sandbox, line).ok().stderr, "", "{line}");
    }
    let stderr = shell(&sandbox, "job --quiet -mapper cat -libjars a.jar").ok().stderr;
    assert!(stderr.starts_with("warning: ") && stderr.lines().count() == 1, "{stderr}");
    shell(&sandbox, "job --quiet -mapper false").fails_with("error: ");
}
