//! The commands of a folder that `hadoop-home` made.

mod home;
mod job;
mod trash;
mod verbs;

use crate::sandbox::{Ran, Sandbox};

/// A name that would go wrong in a glob, a list, a URI or XML.
pub const HOME: &str = "a [home], {1} & 50%";

pub fn with_home() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.overhand(&["hadoop-home", HOME]).ok();
    sandbox
}

pub fn hadoop(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(sandbox.command(sandbox.path(HOME).join("bin/hadoop")).args(args))
}

fn fs(sandbox: &Sandbox, words: &str) -> Ran {
    hadoop(sandbox, &Vec::from_iter(["fs"].into_iter().chain(words.split(' '))))
}

fn with_files() -> Sandbox {
    let sandbox = with_home();
    sandbox.write("data/a", "one\n");
    sandbox.write("data/b é", "two\n");
    sandbox.write("data/deep/c", "three\n");
    sandbox.write("data/.overhand-job.json", "{}");
    sandbox
}
