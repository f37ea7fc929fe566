//! A job's output as an iterator.

use std::ffi::OsStr;
use std::marker::PhantomData;
use std::path::PathBuf;

use overhand_job::input::{
    InputFile, InputFormat, Piece, ReadContext, RecordReader, SequenceInput,
};
use overhand_job::{Settings, input, keys};
use overhand_shuffle::{self as engine, Disk, Result};
use tempfile::TempDir;

use super::counters::Counters;
use super::options::Options;
use super::output::Output;
use super::run;
use super::schema::RecordSchema;
use super::schema::decode_pair;
use super::step::{Deferred, PendingOutput, Step};
use crate::{Error, Key, Value};

/// The records that a job gave, from [`Job::results`](super::Job::results). Their files are removed
/// when this is dropped. After an error there are no more records.
pub struct Results<K, V> {
    counters: Counters,
    parts: std::vec::IntoIter<InputFile>,
    part: Option<Box<dyn RecordReader>>,
    _folder: TempDir,
    types: PhantomData<fn() -> (K, V)>,
}

impl<K: Key, V: Value> Results<K, V> {
    /// Writes `outputs`, and then the records of the step that `plan` gives.
    pub(crate) fn of(
        mut outputs: Vec<PendingOutput>,
        plan: Deferred<Step>,
        options: Options,
    ) -> Result<Self> {
        let is_local = overhand_executor::placement(&options.settings).is_in_process;
        let parent = match options.settings.value(&keys::LOCAL_DIR).unwrap_or_default().first() {
            // Other machines must reach it, and they start in this folder.
            _ if !is_local => PathBuf::from("."),
            Some(folder) => input::local_path(folder)?,
            None => std::env::temp_dir(),
        };
        let folder = std::fs::create_dir_all(&parent)
            .and_then(|()| tempfile::TempDir::with_prefix_in("overhand-results-", &parent))
            .map_err(|cause| engine::Error::io("create a folder in", &parent, cause))?;
        let output = folder.path().join("out");
        let destination = Output::records(&output).into_destination(RecordSchema::of::<K, V>());
        outputs.push(PendingOutput { destination, plan });
        let counters = run::run(outputs, options)?;

        let mut parts =
            input::list(&[input::escape_glob(&output)], &Settings::new(), &Disk::default())?;
        // Tasks may have left files of their own.
        let is_part = |name: &OsStr| name.as_encoded_bytes().starts_with(b"part-");
        parts.retain(|file| file.path.file_name().is_some_and(is_part));
        let parts = parts.into_iter();
        Ok(Self { counters, parts, part: None, _folder: folder, types: PhantomData })
    }

    /// The job's counters.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    fn read(&mut self) -> Result<Option<(K, V)>> {
        loop {
            if let Some(part) = &mut self.part
                && let Some((key, value)) = part.next()?
            {
                return decode_pair(key, value, None).map(Some);
            }
            let Some(file) = self.parts.next() else { return Ok(None) };
            // The job has had its own limit on the size of records.
            let context = ReadContext { record_max: usize::MAX, ..ReadContext::default() };
            self.part = Some(SequenceInput::Typed.open(&Piece::whole(&file).into(), &context)?);
        }
    }
}

impl<K: Key, V: Value> Iterator for Results<K, V> {
    type Item = Result<(K, V), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let record = self.read();
        if record.is_err() {
            (self.part, self.parts) = Default::default();
        }
        record.map_err(Error::new).transpose()
    }
}

opaque_debug!(Results<K, V>);
