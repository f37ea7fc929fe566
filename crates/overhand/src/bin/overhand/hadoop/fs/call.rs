//! One `hadoop fs` command as it was given, and whether any part of it has failed.

use std::cell::Cell;
use std::{fmt, io};

use anyhow::Result;

use crate::hadoop::namespace::{Namespace, Plain};
use crate::hadoop::place::Entry;

/// A mistake in the command line, which has an exit status of its own.
#[derive(Debug)]
pub struct BadUsage(pub String);

impl fmt::Display for BadUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadUsage {}

pub struct Call<'a> {
    pub name: &'a str,
    /// Each flag, with its value if it takes one.
    pub flags: Vec<[&'a str; 2]>,
    pub operands: &'a [String],
    pub namespace: &'a Namespace,
    failed: Cell<bool>,
}

impl<'a> Call<'a> {
    pub fn new(
        name: &'a str,
        flags: Vec<[&'a str; 2]>,
        operands: &'a [String],
        namespace: &'a Namespace,
    ) -> Self {
        Self { name, flags, operands, namespace, failed: Cell::new(false) }
    }

    pub fn value(&self, flag: &str) -> Option<&str> {
        self.flags.iter().find(|[name, _]| *name == flag).map(|[_, value]| *value)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.value(flag).is_some()
    }

    pub fn operands_or_here(&self) -> Vec<String> {
        if self.operands.is_empty() { vec![".".into()] } else { self.operands.to_vec() }
    }

    /// Acts on each match. As in Hadoop, a failure is reported and the rest still get their turn.
    pub fn each(&self, patterns: &[String], mut act: impl FnMut(&Entry) -> io::Result<()>) {
        for pattern in patterns {
            for entry in self.existing(pattern, Plain::OnDefault) {
                self.check(act(&entry).map_err(|cause| entry.place.blame(cause)));
            }
        }
    }

    /// What `pattern` matches. If that is nothing, the failure is reported.
    pub fn existing(&self, pattern: &str, plain: Plain) -> Vec<Entry> {
        self.namespace.existing(pattern, plain).unwrap_or_else(|error| {
            self.check(Err(error));
            Vec::new()
        })
    }

    /// Reports a failure, and lets the command go on.
    pub fn check(&self, outcome: Result<(), impl Into<anyhow::Error>>) {
        let Err(error) = outcome.map_err(Into::into) else { return };
        let kind = error.downcast_ref().map(io::Error::kind);
        if kind != Some(io::ErrorKind::BrokenPipe) {
            eprintln!("{}: {error:#}", self.name);
        }
        self.fail();
    }

    pub fn fail(&self) {
        self.failed.set(true);
    }

    pub fn has_failed(&self) -> bool {
        self.failed.get()
    }
}
