//! A Python pipeline's output, in the files that a table command would make.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use overhand::__private::untyped::{self, task_error};
use overhand::{Dataset, Pipeline};
use overhand_job::output::OutputFormat;
use overhand_job::{Settings, Staging, keys};
use overhand_python::frames;
use overhand_storage::{Disk, Error};
use overhand_tables::command::{OutputRequest, Shards, locate, part_rules};
use overhand_tables::typed::{CsvRows, DataType, ParquetRows};
use overhand_tables::{Format, Layout, PartRules, RecordOutput};
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::columns::Values;
use super::text_output::TextOutput;
use super::verbs;
use crate::tables::options::{parse_codec, parse_format, parse_shard_size};

/// The arguments of `Dataset.write`.
#[derive(Deserialize)]
pub struct WriteRequest {
    path: OsString,
    shards: Option<u32>,
    shard_size: Option<String>,
    compress: Option<String>,
    format: Option<String>,
}

impl WriteRequest {
    pub fn parse(self) -> Result<Output> {
        fn parsed<T>(
            text: Option<String>,
            parse: fn(&str) -> Result<T, &'static str>,
        ) -> Result<Option<T>> {
            text.map(|text| parse(&text).map_err(|hint| anyhow!("{text:?}: {hint}"))).transpose()
        }
        let shards = match (self.shards, parsed(self.shard_size, parse_shard_size)?) {
            (Some(_), Some(_)) => bail!("give shards= or shard_size=, and not both"),
            (count, size) => count.map(Shards::Count).or(size.map(Shards::Size)),
        };
        let is_folder = shards.is_some() || self.path.as_encoded_bytes().ends_with(b"/");
        let path = PathBuf::from(self.path);
        let request = OutputRequest {
            shards,
            format: parsed(self.format, parse_format)?.or(Format::from_path(&path)),
            codec: parsed(self.compress, parse_codec)?.map(|codec| codec.0),
            path: Some(path),
        };
        let rules = part_rules(request.format.unwrap_or(Format::Lines), "".as_ref(), &request)?;
        Ok(Output { request, is_folder, rules })
    }
}

pub struct Output {
    pub request: OutputRequest,
    pub is_folder: bool,
    pub rules: PartRules,
}

impl Output {
    pub fn path(&self) -> &Path {
        self.request.path.as_deref().expect("`write` needs a path")
    }

    /// Refuses now what only the last job would find in its way.
    pub fn check(&self, settings: &Settings, disk: &Disk) -> Result<()> {
        let path = self.path();
        match disk.status(&locate(path, settings, disk)?) {
            Ok(_) if self.is_folder => Err(Staging::output_exists(path).into()),
            Ok(status) if status.is_folder => {
                bail!(
                    "the output {} is a folder; name a file, or a new folder with \"/\" at its end",
                    path.display()
                )
            }
            Ok(status) if !status.is_file => {
                bail!("the output {} is a device or a pipe; name a file", path.display())
            }
            _ => Ok(()),
        }
    }

    /// The request for a table command that reads `input`. A folder has a part for each reducer.
    pub fn for_command(&self, input: Format, reducers: u32) -> OutputRequest {
        let of_records = if input == Format::Lines { input } else { Format::JsonLines };
        OutputRequest {
            path: Some(self.path().to_owned()),
            shards: self.request.shards.or(self.is_folder.then_some(Shards::Count(reducers))),
            format: self.request.format.or(Some(of_records)),
            codec: Some(self.rules.codec),
        }
    }

    /// How to write a table whose records have all been of the type `record`.
    pub fn rows(&self, record: DataType) -> Result<Rows> {
        ensure!(!matches!(record, DataType::Map(_)), "cannot write a table: no record has a field");
        let is_psv = self.path().to_string_lossy().to_lowercase().split('.').any(|it| it == "psv");
        let delimiter = match self.rules.format {
            Format::Parquet => {
                let has_fields = matches!(record, DataType::Struct(_));
                // Readers refuse a file with no column, even if it has no rows.
                let lone = vec![("1".to_owned(), DataType::Optional(DataType::Text.into()))];
                let record = if has_fields { record } else { DataType::Struct(lone) };
                return Ok(ParquetRows::new(&record).map(|_| Rows::Parquet(record))?);
            }
            Format::Tsv => b'\t',
            _ if is_psv => b'|',
            _ => b',',
        };
        match record {
            DataType::Struct(fields) => {
                Ok(Rows::Csv { columns: fields.into_iter().map(|it| it.0).collect(), delimiter })
            }
            // There are no records, or they are lines that the user has formatted.
            _ => Ok(Rows::Text),
        }
    }

    pub fn files(&self, rows: Rows) -> Files {
        let writers = match self.request.shards {
            Some(Shards::Count(count)) => Some(count),
            None if self.is_folder => None,
            Some(Shards::Size(_)) | None => Some(1),
        };
        let (path, is_folder) = (self.path().into(), self.is_folder);
        Files { path, is_folder, writers, rules: self.rules.clone(), rows }
    }
}

/// What the last step of a pipeline writes.
#[derive(Serialize, Deserialize)]
pub struct Files {
    path: OsString,
    is_folder: bool,
    /// The number of reducers that must write, if it matters.
    writers: Option<u32>,
    rules: PartRules,
    rows: Rows,
}

#[derive(Serialize, Deserialize)]
pub enum Rows {
    /// Each record is a line, or JSON.
    Text,
    Csv {
        columns: Vec<String>,
        delimiter: u8,
    },
    Parquet(DataType),
}

type AppendRow = Box<dyn Fn(&[u8], &mut Vec<u8>) -> Result<(), String> + Send + Sync>;

impl Files {
    pub fn write(self, mut records: Dataset<Batch>, ends_in_reducers: bool) -> Pipeline {
        let mut settings = Settings::new();
        if !self.is_folder {
            settings.set(keys::OUTPUT_LAYOUT.name(), "file").set(keys::OUTPUT_REPLACE.name(), true);
        }
        // The maps' parts of plain text can be joined into one file with no shuffle.
        let is_joinable = !self.is_folder && matches!(self.rows, Rows::Text);
        if let Some(writers) = self.writers {
            settings.set(keys::REDUCES.name(), writers);
            if !ends_in_reducers && !is_joinable {
                records = verbs::gather(records);
            }
        }
        let (format, append) = self.rows.writer(&self.rules);
        untyped::write(records, (self.path.into(), format), settings, move |batch, out| {
            let mut row = Vec::new();
            frames::split(&batch.frames).try_for_each(|record| {
                row.clear();
                append(record, &mut row).map_err(|problem| task_error(Error::invalid(problem)))?;
                out.emit((), &row[..])
            })
        })
    }
}

impl Rows {
    fn writer(self, rules: &PartRules) -> (OutputFormat, AppendRow) {
        match self {
            Self::Text => {
                let as_it_is = |record: &[u8], row: &mut Vec<u8>| {
                    row.extend_from_slice(record);
                    Ok(())
                };
                (TextOutput::format(rules), Box::new(as_it_is))
            }
            Self::Csv { columns, delimiter } => {
                let rows = CsvRows::new(columns, delimiter);
                let format = RecordOutput::format(Layout::Text { header: rows.header() }, rules);
                (format, Box::new(move |record, row| rows.append(&Values(record.into()), row)))
            }
            Self::Parquet(record) => {
                let rows = ParquetRows::new(&record).expect("the columns have been checked");
                let format = RecordOutput::format(rows.layout(), rules);
                (format, Box::new(move |record, row| rows.append(&Values(record.into()), row)))
            }
        }
    }
}
