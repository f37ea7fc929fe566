//! The commands as jobs. A [`JobSpec`] in the settings is all that a worker needs to build one.

mod dedup;
mod input;
mod join;
mod output;
mod shuffle;
mod skipped;
mod sort;
mod spec;

use std::sync::Arc;

use overhand_formats::Writable;
use overhand_formats::ifile::RecordTypes;
use overhand_job::input::{InputFile, ReadContext};
use overhand_job::output::OutputFormat;
use overhand_job::{Code, Facts, Input, Job, KeyText, Output, Settings};
use overhand_storage::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CsvTable, Format, JsonTable, LineTable, ReadOptions, Table};
pub(crate) use dedup::{SPLITS_FILE, costliest_piece, even_cuts};
pub use output::{PartRules, RecordOutput};
pub(crate) use skipped::{SKIPPED_COUNTER, SkipRules, skipped_file};
pub(crate) use spec::{JobSpec, Step};

/// The group of the counters that table jobs add.
pub(crate) const COUNTER_GROUP: &str = "Tables";
pub(crate) const NULL_KEYS_COUNTER: &str = "Records with a null key";
pub(crate) const MATCHED_COUNTER: &str = "Matched join keys";

/// What is done with a table of one format, before and after it is stored in a [`JobSpec`].
pub(crate) struct FormatFunctions {
    pub inspect: fn(&[InputFile], &ReadOptions, &ReadContext) -> Result<serde_json::Value>,
    build: fn(&JobSpec, &Settings) -> Result<Job>,
}

impl FormatFunctions {
    pub fn of(format: Format) -> Result<Self> {
        match format {
            Format::Csv | Format::Tsv => Ok(Self::of_type::<CsvTable>()),
            Format::JsonLines => Ok(Self::of_type::<JsonTable>()),
            Format::Lines => Ok(Self::of_type::<LineTable>()),
            #[cfg(feature = "parquet")]
            Format::Parquet => Ok(Self::of_type::<crate::ParquetTable>()),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => Err(Error::invalid("this build of overhand has no Parquet")),
        }
    }

    fn of_type<T: Table + Serialize + DeserializeOwned>() -> Self {
        Self {
            inspect: |files, options, context| {
                serde_json::to_value(T::inspect(files, options, context)?).map_err(Error::user)
            },
            build: build::<T>,
        }
    }
}

/// The job that `settings` describe, but for its paths, which a worker finds in the plan.
pub fn job(settings: &Settings) -> Result<Job> {
    let spec = JobSpec::from_settings(settings)?;
    let job = (FormatFunctions::of(spec.format)?.build)(&spec, settings)?;
    Ok(Job { key_text: Some(key_text(spec)), ..job })
}

fn key_text(JobSpec { step, key_names, .. }: JobSpec) -> KeyText {
    Arc::new(move |key| {
        Some(match step {
            _ if key.is_empty() => b"(skipped records)".into(),
            Step::Sort | Step::Join(_) => crate::key::key_text(&key_names, key),
            // These jobs sort hashes and numbers, from which no field can be told.
            _ => format!("(hash {:08x})", u32::from_be_bytes(*key.last_chunk()?)).into(),
        })
    })
}

fn build<T: Table + DeserializeOwned>(spec: &JobSpec, settings: &Settings) -> Result<Job> {
    let table = || Ok::<_, Error>(Arc::new(spec.table::<T>(0)?));
    match &spec.step {
        Step::Sort => sort::job(spec, settings, table()?),
        Step::Shuffle { seed } => shuffle::job(spec, settings, table()?, *seed),
        Step::Join(kind) => join::job::<T>(spec, settings, *kind),
        Step::ChooseRecords { keep_last, hash_key } => {
            Ok(dedup::choosing_job(spec, settings, table()?, *keep_last, *hash_key))
        }
        Step::CopyRecords { splits_file, cuts, costliest } => {
            dedup::copying_job(spec, settings, table()?, splits_file.as_ref(), cuts, costliest)
        }
    }
}

/// A job that sorts its records by their keys' bytes.
fn new_job(settings: &Settings, inputs: Vec<Input>, format: OutputFormat) -> Job {
    // `Text` takes any bytes, and has the shorter length in a spill.
    let types = RecordTypes { key: Writable::Text, value: Writable::Text };
    let output = Output { folder: Default::default(), format, lazy: false };
    Job { code: Arc::new(ProgramAlone), ..Job::new(settings.clone(), inputs, types, output) }
}

/// All that the command line means is in the settings, so a job may resume with another `-S`.
struct ProgramAlone;

impl Code for ProgramAlone {
    fn describe(&self, _: &Settings, all: &mut Facts, _: &mut Facts) {
        all.add_file("the program", "/proc/self/exe".as_ref());
    }
}
