//! Hadoop Streaming for overhand: scripts, options and Hadoop's classes.
//!
//! [`parse`] turns a command line into settings, and [`job`] builds a job from settings alone, so
//! that a worker on another machine can build the same one.

mod build;
mod check;
mod classes;
pub mod keyfield;
mod library;
mod options;
mod replay;
mod script;
mod ship;
mod uri;

use overhand_formats::Writable;

pub use build::{job, key_order};
pub use check::{Promises, Verdict, check};
pub use library::translate_regex;
pub use options::{
    EXAMPLES, Invocation, OPTIONS, Request, escape_invisible, help, parse, read_conf, visible,
};
pub use replay::{Culprit, Replay, keep_plan_on_failure};
pub use script::{Process, command};
pub use uri::file_uri;

/// The types of a record's key and value.
type Types = (Writable, Writable);

const TEXT: Types = (Writable::Text, Writable::Text);

fn describe((key, value): Types) -> String {
    let name = |writable: Writable| writable.class().rsplit('.').next().unwrap_or_default();
    format!("{} keys and {} values", name(key), name(value))
}
