//! Watching a job: its progress, its record, `overhand report`, and the help.

mod counters;
mod findings;
mod help;
mod progress;
mod record;

use serde_json::Value;

use crate::sandbox::{BINARY, Ran, Sandbox};

/// A folder whose input, `in/0`, has these lines.
fn with_lines(count: usize, line: impl Fn(usize) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/0", (0..count).map(|number| line(number) + "\n").collect::<String>());
    sandbox
}

/// Runs a line of shell, in which `job` is a streaming job from `in` to a fresh `out`.
fn shell(sandbox: &Sandbox, line: &str) -> Ran {
    let job = r#"job() { rm -rf out; "$0" streaming -input in -output out "$@"; }"#;
    Ran::of(sandbox.command("sh").args(["-c", &format!("{job}; {line}"), BINARY]))
}

fn report(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.overhand(&["report", "out", "--json"]).ok().stdout).unwrap()
}

/// The report of a job that succeeds with these options.
fn report_of(sandbox: &Sandbox, options: &str) -> Value {
    shell(sandbox, &format!("job {options}")).ok();
    report(sandbox)
}
