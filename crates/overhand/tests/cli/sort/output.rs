//! `-o`: what is replaced, what is written in place, and what a failure leaves.

use std::io::read_to_string;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[test]
fn the_output_may_be_an_input() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "b\na\n");
    fs::set_permissions(sandbox.path("data"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("data", sandbox.path("link")).unwrap();
    sandbox.overhand(&["sort", "-o", "link", "data", "data"]).ok();
    assert_eq!(sandbox.read("data"), "a\na\nb\nb\n");
    assert_eq!(sandbox.path("data").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    Ran::of(ours(&sandbox).arg("-ruodata").stdin(File::open(sandbox.path("data")).unwrap())).ok();
    assert_eq!(sandbox.read("link"), "b\na\n");

    sandbox.write("longer", "what was here before");
    sandbox.overhand(&["sort", "data", "--output=longer"]).ok();
    assert_eq!(sandbox.read("longer"), "a\nb\n");
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 3);
}

#[test]
fn a_failure_leaves_the_input_as_it_was() {
    let sandbox = Sandbox::new();
    let lines = "b\na\n".repeat(5000);
    sandbox.write("data", &lines);
    let script = r#"ulimit -f 1; exec "$0" sort -o data data"#;
    Ran::of(sandbox.command("sh").args(["-c", script, BINARY])).fails_with("File too large");
    let ran = sandbox.overhand(&["sort", "-o", "data", "data", "absent"]);
    assert_eq!(ran.fails_with("cannot read absent").code, Some(2));
    assert_eq!(sandbox.read("data"), lines);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn an_output_that_is_full_is_named_and_a_second_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "a\n");
    sandbox.overhand(&["sort", "-o/dev/full", "data"]).fails_with("/dev/full: No space left");
    sandbox.overhand(&["sort", "-oa", "-ob", "data"]).fails_with("-o names two files");
}

#[test]
fn a_file_that_others_hold_is_written_in_place() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "b\na\n");
    sandbox.write("empty", "");
    let held = File::open(sandbox.path("empty")).unwrap();
    sandbox.write("linked", "what was here before");
    fs::hard_link(sandbox.path("linked"), sandbox.path("other")).unwrap();
    shell(&sandbox, "sort data -o empty && sort data -o linked").ok();
    assert_eq!((&*read_to_string(held).unwrap(), &*sandbox.read("other")), ("a\nb\n", "a\nb\n"));
}

#[test]
fn a_failure_leaves_no_part_of_an_output() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "a\n".repeat(50_000));
    sandbox.write("old", "old");
    sandbox.write("empty", "");
    for flags in ["-o old", "-o empty", "-o new", "-m -o old", "-m -o data"] {
        shell(&sandbox, &format!("ulimit -f 1; sort {flags} data")).fails_with("File too large");
    }
    assert_eq!([sandbox.read("old"), sandbox.read("empty")], ["old", ""]);
    assert_eq!(sandbox.read("data").len(), 100_000);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 3);
}

#[test]
fn an_error_at_close_fails_the_sort() {
    let sandbox = Sandbox::new();
    sandbox.failing_close_library();
    sandbox.write("data", "b\na\n");
    sandbox.write("empty", "");
    for flags in ["-o data", "-o new", "-o empty", ">out", "-m >out"] {
        let script = format!("export LD_PRELOAD=$PWD/quota.so; sort data {flags}");
        shell(&sandbox, &script).fails_with("quota");
    }
    assert_eq!(sandbox.read("data"), "b\na\n");
    assert!(!sandbox.path("new").exists());
}
