//! Broken records. Maps emit them under the empty key, which sorts first and goes to one reducer.
//! So they are counted for the whole job, and kept in input order, wherever the maps ran.

use std::ffi::{OsStr, OsString};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use overhand_job::Task;
use overhand_shuffle::{Groups, Sink};
use overhand_storage::{Disk, Error, Replacement, Result};
use serde::{Deserialize, Serialize};

use super::output::begin_file;
use super::{COUNTER_GROUP, JobSpec};
use crate::{OutputStream, Table, TableWriter};

/// The counter for a job's only input, and those for a join's first and second.
pub(crate) const SKIPPED_COUNTER: [&str; 3] =
    ["Skipped records", "Skipped right records", "Skipped left records"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SkipRules {
    /// One more broken record than this fails the job.
    pub limit: u64,
    /// Where they are kept.
    pub file: OsString,
}

/// The file for the broken records of one of a job's `inputs`. A join's first is its right side.
pub(crate) fn skipped_file(file: &OsStr, input: usize, inputs: usize) -> PathBuf {
    let side = if inputs == 1 { "" } else { ["-right", "-left"][input] };
    OsString::from_iter([file, side.as_ref()]).into()
}

pub(super) struct BadRecord<'a> {
    pub map: u32,
    pub position: u64,
    pub problem: &'a [u8],
    pub bytes: &'a [u8],
}

impl<'a> BadRecord<'a> {
    pub fn emit(&self, out: &mut dyn Sink) -> Result<()> {
        let numbers = [self.map.into(), self.position, self.problem.len() as u64];
        let numbers = numbers.map(u64::to_le_bytes);
        out.emit(&[], &[numbers.as_flattened(), self.problem, self.bytes].concat())
    }

    fn from_value(value: &'a [u8]) -> Option<Self> {
        let (&[map, position, problem_len], _) = value.as_chunks().0.split_first_chunk()?;
        let (problem, bytes) =
            value[24..].split_at_checked(u64::from_le_bytes(problem_len) as usize)?;
        let (map, position) = (u64::from_le_bytes(map) as u32, u64::from_le_bytes(position));
        Some(Self { map, position, problem, bytes })
    }

    /// The error for the record that is one more than `limit` allows.
    #[cold]
    pub fn error(&self, task: &Task, table: &dyn Table, limit: u64) -> Error {
        let piece = &task.plan().splits.get(self.map as usize).pieces[0];
        let place = match table.open(piece, &task.read_context()) {
            Ok(rows) => rows.place(self.position),
            Err(error) => return error,
        };
        let advice = match limit {
            0 => "--skip-bad N would set such records aside".to_owned(),
            _ => format!("there are more bad records than the {limit} that --skip-bad allows"),
        };
        let (path, problem) = (piece.path.display(), String::from_utf8_lossy(self.problem));
        Error::invalid(format!("{path}, {place}: {problem} ({advice})"))
    }
}

/// The reducer's side.
pub(super) struct SkippedRecords {
    rules: SkipRules,
    /// One for each of the job's inputs.
    tables: Vec<Arc<dyn Table>>,
}

impl SkippedRecords {
    pub fn new(spec: &JobSpec, tables: Vec<Arc<dyn Table>>) -> Self {
        Self { rules: spec.skipping.clone(), tables }
    }

    /// If the current group is the broken records, puts them in their file and returns true.
    #[inline]
    pub fn take(&self, task: &Task, groups: &mut Groups) -> Result<bool> {
        if groups.key().is_empty() { self.keep(task, groups).map(|()| true) } else { Ok(false) }
    }

    #[cold]
    fn keep(&self, task: &Task, groups: &mut Groups) -> Result<()> {
        let mut writers: Vec<Option<Box<dyn TableWriter>>> =
            self.tables.iter().map(|_| None).collect();
        let mut counts = vec![0; self.tables.len()];
        while let Some((_, value)) = groups.next_value()? {
            let bad = BadRecord::from_value(value).filter(|bad| bad.map < task.plan().maps());
            let bad =
                bad.ok_or_else(|| Error::failed("a skipped record was damaged in the shuffle"))?;
            let input = task.plan().splits.get(bad.map as usize).input;
            counts[input] += 1;
            if counts.iter().sum::<u64>() > self.rules.limit {
                return Err(bad.error(task, &*self.tables[input], self.rules.limit));
            }
            match &mut writers[input] {
                Some(writer) => writer,
                none => none.insert(self.begin(task, input)?),
            }
            .write(bad.bytes)?;
        }
        writers.into_iter().flatten().try_for_each(TableWriter::finish)?;
        let mut counters = SKIPPED_COUNTER[counts.len() - 1..].iter().zip(counts);
        counters.try_for_each(|(name, count)| task.count_user(COUNTER_GROUP, name, count as i64))
    }

    fn begin(&self, task: &Task, input: usize) -> Result<Box<dyn TableWriter>> {
        let path = skipped_file(&self.rules.file, input, self.tables.len());
        // A cluster that serves a task's files does not rename them, so our own client must.
        let disk = match task.control().disk.takes_uris() {
            true => Disk::default().with_settings(task.settings().iter(), task.cancel()),
            false => task.control().disk.clone(),
        };
        let file = SkippedFile(BufWriter::new(disk.replace(&path)?));
        // A broken record is not rewritten to fit the table's header, so its file gets none.
        begin_file(&self.tables[input].layout(false)?.without_header(), Box::new(file), 1)
    }
}

struct SkippedFile(BufWriter<Replacement>);

impl Write for SkippedFile {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write(bytes).map_err(|cause| std::io::Error::other(self.0.get_ref().error(cause)))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush().map_err(|cause| std::io::Error::other(self.0.get_ref().error(cause)))
    }
}

impl OutputStream for SkippedFile {
    fn finish(mut self: Box<Self>) -> std::io::Result<()> {
        self.flush()?;
        self.0.into_parts().0.commit().map_err(std::io::Error::other)
    }
}
