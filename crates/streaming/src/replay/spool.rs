//! Writing what a script would read to a file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use overhand_job::{Reducer, Task};
use overhand_shuffle::{Error, Groups, Result, Sink};
use overhand_storage::{Disk, Replacement};

use crate::Types;
use crate::script::Script;

/// Writes the records that `fill` emits to `path`, as `script` reads them.
pub fn write(
    script: &Script,
    types: Types,
    path: &Path,
    fill: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<()> {
    let file = Disk::default().replace(path)?;
    let mut spool = Spool { script, types, path, file: BufWriter::new(file), record: Vec::new() };
    fill(&mut spool)?;
    let file = spool.file.into_inner().map_err(io::Error::from);
    file.map_err(|cause| Error::io("write", path, cause))?.commit()
}

/// Copies a file's bytes. Unlike `fs::copy`, this leaves the permissions of `to` alone, as `to` may
/// be a device.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let mut copy = Disk::default().replace(to)?;
    let copied = File::open(from).and_then(|mut from| io::copy(&mut from, &mut copy));
    copied.map_err(|cause| copy.error(cause))?;
    copy.commit()
}

struct Spool<'a> {
    script: &'a Script,
    types: Types,
    path: &'a Path,
    file: BufWriter<Replacement>,
    record: Vec<u8>,
}

impl Sink for Spool<'_> {
    fn emit(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.record.clear();
        self.script.encoder().append(self.types, key, value, &mut self.record);
        self.file.write_all(&self.record).map_err(|cause| Error::io("write", self.path, cause))
    }
}

/// Takes a reducer's place, and only writes its input to `path`.
pub struct ReducerInput {
    pub script: Script,
    pub types: Types,
    pub path: PathBuf,
}

impl Reducer for ReducerInput {
    fn reduce(&self, task: &Task, groups: &mut Groups, _: &mut dyn Sink) -> Result<()> {
        write(&self.script, self.types, &self.path, |file| {
            overhand_job::Identity.reduce(task, groups, file)
        })
    }
}

/// Runs a combiner, and leaves at `path` the input of the run that fails, or else of the first.
pub struct CombinerInput {
    input: ReducerInput,
    seen: Mutex<Seen>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    NoRun,
    Successes,
    Failure,
}

impl CombinerInput {
    pub fn new(input: ReducerInput) -> Self {
        Self { input, seen: Mutex::new(Seen::NoRun) }
    }

    pub fn seen(&self) -> Seen {
        *self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reducer for CombinerInput {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let ReducerInput { script, types, path } = &self.input;
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let latest = task.job_dir()?.join("combiner-input");
        write(script, *types, &latest, |file| overhand_job::Identity.reduce(task, groups, file))?;
        let outcome = script.run_on(task, &latest, out);
        task.cancel().check()?;
        if *seen == Seen::NoRun || *seen == Seen::Successes && outcome.is_err() {
            copy(&latest, path)?;
            *seen = if outcome.is_err() { Seen::Failure } else { Seen::Successes };
        }
        outcome
    }
}
