//! `OVERHAND_LOG`.

use crate::sandbox::{BINARY, Ran, Sandbox};

/// What a quiet job prints on stderr with this value of the variable.
fn log(filter: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("in", "b\na\n");
    let mut command = sandbox.command(BINARY);
    command.args(["--quiet", "example", "wordcount", "in", "out"]).env("OVERHAND_LOG", filter);
    let ran = Ran::of(&mut command).ok();
    assert_eq!((&*ran.stdout, &*sandbox.read("out/part-r-00000")), ("", "a\t1\nb\t1\n"));
    ran.stderr
}

#[test]
fn each_level_adds_detail() {
    assert_eq!(log(""), "");
    let info = log("info");
    assert!(info.contains("planned maps=1 reduces=1") && info.contains("committed"), "{info}");
    assert!(!info.contains("attempt"), "{info}");
    assert!(log("debug").contains("attempt succeeded attempt=r_000000_0"));
}

#[test]
fn a_filter_can_name_a_crate() {
    assert_eq!(log("overhand_formats=trace"), "");
    assert!(log("overhand_executor=trace").contains("phase=Reduce"));
}

#[test]
fn a_filter_that_cannot_be_read_is_warned_of() {
    assert!(log("overhand=loud").contains("warning: OVERHAND_LOG is ignored"));
}
