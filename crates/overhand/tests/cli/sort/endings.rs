//! How a sort ends when it is interrupted, and what it leaves.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "a line of text\n".repeat(100_000));
    for mode in ["-S1M", "-m"] {
        let mut command = ours(&sandbox);
        command.args([mode, "-T.", "data"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_signal_removes_the_scratch_of_a_sort_that_waits_for_input() {
    let sandbox = Sandbox::new();
    let mut child = ours(&sandbox).args(["-S1M", "-T."]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut stdin, started) = (child.stdin.take().unwrap(), Instant::now());
    while sandbox.path("").read_dir().unwrap().count() == 0 {
        assert!(started.elapsed() < Duration::from_secs(60), "it never spilled");
        stdin.write_all("a line of text\n".repeat(5000).as_bytes()).unwrap();
    }
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn the_next_sort_clears_the_scratch_of_a_killed_one_but_not_of_a_live_one() {
    let sandbox = Sandbox::new();
    let entries = || sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut child = ours(&sandbox).args(["-S1M", "-T."]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    // The sort takes this much only once it has spilled.
    stdin.write_all("a line of text\n".repeat(300_000).as_bytes()).unwrap();
    let folder = entries().next().expect("it never spilled");
    sandbox.overhand(&["sort", "-T.", "/dev/null"]).ok();
    assert_eq!(folder.read_dir().unwrap().count(), 1);
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.overhand(&["sort", "-T.", "/dev/null"]).ok();
    assert_eq!(entries().count(), 0);
}

#[test]
fn the_next_sort_clears_the_draft_of_a_killed_one_but_not_of_a_live_one() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "b\na\n");
    let entries = || sandbox.path("").read_dir().unwrap().count();
    let mut child =
        ours(&sandbox).args(["-odata", "data", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the sort has begun to read.
    child.stdin.as_mut().unwrap().write_all(&[b'x'; 2 << 20]).unwrap();
    sandbox.overhand(&["sort", "-odata", "data"]).ok();
    assert_eq!(entries(), 2);
    child.kill().unwrap();
    child.wait().unwrap();
    // An empty draft is spared while it is new, since its writer may be about to lock it.
    for entry in sandbox.path("").read_dir().unwrap() {
        let file = File::open(entry.unwrap().path()).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    sandbox.overhand(&["sort", "-odata", "data"]).ok();
    assert_eq!((entries(), &*sandbox.read("data")), (1, "a\nb\n"));
}
