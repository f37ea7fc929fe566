//! `sort --by`, `dedup`, `shuffle` and `join`, on the text formats.

mod csv_files;
mod fields;
mod jobs;
mod model;
mod output;

use std::io::Write;
use std::process::Stdio;

use crate::sandbox::{BINARY, Ran, Sandbox};

/// Runs a command line whose words have no spaces.
fn run(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.overhand(&line.split_whitespace().collect::<Vec<_>>())
}

/// Runs a command line in a new folder that holds `files`.
fn run_on(files: &[(&str, &str)], line: &str) -> Ran {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    run(&sandbox, line)
}

fn run_piped(sandbox: &Sandbox, line: &str, input: &[u8]) -> Ran {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input).unwrap();
    drop(writer);
    Ran::of(sandbox.command(BINARY).args(line.split_whitespace()).stdin(Stdio::from(reader)))
}

/// The names in a folder, hidden ones too.
fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = sandbox.path(folder).read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn parts_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let names = names_in(sandbox, folder).into_iter().filter(|name| name.starts_with("part-"));
    names.map(|name| sandbox.read(&format!("{folder}/{name}"))).collect()
}
