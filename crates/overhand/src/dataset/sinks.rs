//! Where a dataset's records go.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use overhand_job::output::{OutputFormat, RowFormat};
use serde::Serialize;

use super::branch::{Emit, EncodedBranch, RecordForm};
use super::formats::WriteFormat;
use super::node::{Dataset, encode_values};
use crate::job::{Destination, PendingOutput, RecordSchema, Runner};
use crate::{Error, Key, Output, Pipeline, Results, TaskResult, Value};

impl<K: Key, V: Value> Dataset<(K, V)> {
    /// A pipeline that writes these pairs as a job would.
    pub fn write(self, output: Output) -> Pipeline {
        let is_text = output.is_text();
        let form = move || if is_text { RecordForm::Text } else { RecordForm::Bytes };
        let emit: Emit<_, K, V> = Arc::new(|(key, value): (K, V), out| out.emit(key, value));
        self.write_encoded(output.into_destination(RecordSchema::of::<K, V>()), form, emit)
    }
}

impl<T: 'static> Dataset<T> {
    /// A pipeline that writes each record as a line. `folder` must not exist yet.
    pub fn write_lines(self, folder: impl Into<PathBuf>) -> Pipeline
    where
        T: Display,
    {
        self.write_as(folder, Lines)
    }

    /// A pipeline that writes each record as a line of JSON. `folder` must not exist yet.
    pub fn write_json_lines(self, folder: impl Into<PathBuf>) -> Pipeline
    where
        T: Serialize,
    {
        self.write_as(folder, JsonLines)
    }

    /// A pipeline that writes the records in a format of your own. `folder` must not exist yet.
    pub fn write_as(self, folder: impl Into<PathBuf>, format: impl WriteFormat<T>) -> Pipeline {
        let rows =
            FormattedRows { header: format.header(), extension: format.extension().to_owned() };
        let destination = Destination::new(folder.into(), move |settings| {
            OutputFormat::rows(rows.clone(), settings)
        });
        self.write_rows(destination, move |record, row| format.append(record, row))
    }

    /// A pipeline that gives `destination` the bytes that `append` makes of each record.
    pub(super) fn write_rows(
        self,
        destination: Destination,
        append: impl Fn(&T, &mut Vec<u8>) -> TaskResult + Send + Sync + 'static,
    ) -> Pipeline {
        thread_local!(static ROW: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        let emit: Emit<T, (), Vec<u8>> = Arc::new(move |record, out| {
            let mut row = ROW.take();
            row.clear();
            append(&record, &mut row)?;
            let emitted = out.emit((), &row[..]);
            ROW.set(row);
            emitted
        });
        self.write_encoded(destination, || RecordForm::Bytes, emit)
    }

    fn write_encoded<K: Key, V: Value>(
        self,
        destination: Destination,
        form: impl Fn() -> RecordForm<V> + Send + 'static,
        emit: Emit<T, K, V>,
    ) -> Pipeline {
        let plan = move |runner: &mut dyn Runner| {
            let branches = self.plan(runner)?.into_iter();
            Ok(EncodedBranch::into_step(
                branches.map(|it| it.encode(form(), emit.clone())).collect(),
            ))
        };
        Pipeline::new(PendingOutput { destination, plan: Box::new(plan) })
    }
}

impl<T: Value> Dataset<T> {
    /// Runs the steps with the default settings, and gives the records. For other settings, or for
    /// more records than fit in memory, see [`Pipeline::results`].
    pub fn collect(self) -> Result<Vec<T>, Error> {
        Pipeline::default().results(self)?.collect()
    }
}

impl Pipeline {
    /// Runs the pipeline, then the steps of `dataset` with the same settings, and gives that
    /// dataset's records. They wait in scratch files, so they may be more than fit in memory.
    ///
    /// ```
    /// use overhand::{Dataset, Pipeline};
    ///
    /// let descending = Dataset::from_iter(0..1000u32).sort_by_key(|&n| std::cmp::Reverse(n));
    /// let mut numbers = Pipeline::default().memory(64 << 20).results(descending)?;
    /// assert_eq!(numbers.next().transpose()?, Some(999));
    /// # Ok::<(), overhand::Error>(())
    /// ```
    pub fn results<T: Value>(self, dataset: Dataset<T>) -> Result<Items<T>, Error> {
        let (outputs, mut options) = self.into_parts();
        // A worker could build only the outputs again, and not `dataset`.
        options.recipe = None;
        let plan = |runner: &mut dyn Runner| {
            Ok(EncodedBranch::into_step(encode_values(dataset.plan(runner)?)))
        };
        Results::of(outputs, Box::new(plan), options).map(Items).map_err(Error::new)
    }
}

/// The records of a dataset, from [`Pipeline::results`]. Their files are removed when this is
/// dropped. After an error there are no more records.
pub struct Items<T>(Results<(), T>);

impl<T: Value> Items<T> {
    /// The counters of all the steps together.
    pub fn counters(&self) -> &crate::Counters {
        self.0.counters()
    }
}

impl<T: Value> Iterator for Items<T> {
    type Item = Result<T, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.0.next()?.map(|((), record)| record))
    }
}

opaque_debug!(Items<T>);

/// Rows that a [`WriteFormat`] has made already, each the value of a record.
#[derive(Clone)]
struct FormattedRows {
    header: Vec<u8>,
    extension: String,
}

impl RowFormat for FormattedRows {
    fn append(&self, _: &[u8], row: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(row);
    }

    fn header(&self) -> &[u8] {
        &self.header
    }

    fn extension(&self) -> &str {
        &self.extension
    }
}

struct Lines;

impl<T: Display> WriteFormat<T> for Lines {
    fn append(&self, record: &T, out: &mut Vec<u8>) -> TaskResult {
        Ok(writeln!(out, "{record}")?)
    }
}

struct JsonLines;

impl<T: Serialize> WriteFormat<T> for JsonLines {
    fn append(&self, record: &T, out: &mut Vec<u8>) -> TaskResult {
        serde_json::to_writer(&mut *out, record)?;
        out.push(b'\n');
        Ok(())
    }

    fn extension(&self) -> &str {
        ".jsonl"
    }
}
