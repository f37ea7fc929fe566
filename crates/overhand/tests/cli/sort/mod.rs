//! `overhand sort`. `tests/gnu-sort/run` also compares it with GNU sort.

mod endings;
mod flags;
mod limits;
mod modes;
mod output;

use std::fs::{self, File};
use std::process::Command;

use fastrand::Rng;

use crate::sandbox::{BINARY, Ran, Sandbox};

fn ours(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(BINARY);
    command.arg("sort");
    command
}

/// Runs a shell script, in which `sort` is ours.
fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    let script = format!(r#"sort() {{ "$0" sort "$@"; }}; {script}"#);
    Ran::of(sandbox.command("sh").args(["-c", &script, BINARY]))
}

fn joined<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}
