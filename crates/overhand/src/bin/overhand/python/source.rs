//! A user's files as batches: lines as strings, and a text table's records as JSON.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use anyhow::{anyhow, bail};
use overhand::__private::untyped::{self, task_error};
use overhand::Dataset;
use overhand_job::input::{self, InputFormat, Piece, TextInput};
use overhand_job::{Settings, Task};
use overhand_python::frames::OpenFrame;
use overhand_python::value::Token;
use overhand_storage::Disk;
use overhand_tables::typed::ParquetDecoder;
use overhand_tables::{Format, ReadOptions, TableInput};
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::encoded::Encoded;
use crate::tables::options::{parse_delimiter, parse_format};

/// A failing record further into its file than this is named by its offset, which takes no reading.
const FURTHEST_COUNTED: u64 = 1 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    pub paths: Vec<OsString>,
    pub options: ReadOptions,
}

/// The arguments of `overhand.read`.
#[derive(Deserialize)]
pub struct SourceRequest {
    paths: Vec<OsString>,
    format: Option<String>,
    delimiter: Option<String>,
    header: bool,
}

impl SourceRequest {
    /// Finds the format, if need be by the names of the files.
    pub fn resolve(self, settings: &Settings, disk: &Disk) -> anyhow::Result<Source> {
        // To a table command that is standard input, which here is the caller's socket.
        if self.paths.iter().any(|path| path == "-") {
            bail!("cannot read standard input; name a file, as \"./-\" if that is its name");
        }
        let format = match &self.format {
            Some(name) => parse_format(name).map_err(|problem| anyhow!(problem))?,
            None => match format_by_names(&self.paths, settings, disk)? {
                Some(format) => format,
                None => {
                    let options = ReadOptions::new(Format::Lines, Vec::new());
                    return Ok(Source { paths: self.paths, options });
                }
            },
        };
        let delimiter = self.delimiter.as_deref().map(parse_delimiter).transpose();
        let delimiter = delimiter.map_err(|problem| anyhow!(problem))?;
        if !matches!(format, Format::Csv | Format::Tsv) && (delimiter.is_some() || !self.header) {
            bail!(
                "delimiter= and header= are for CSV, but the input is read as {format}; see format="
            );
        }
        let plain = ReadOptions::new(format, Vec::new());
        let options = ReadOptions { delimiter, no_header: !self.header, ..plain };
        Ok(Source { paths: self.paths, options })
    }
}

/// `None` if no file has any bytes.
fn format_by_names(
    paths: &[OsString],
    settings: &Settings,
    disk: &Disk,
) -> anyhow::Result<Option<Format>> {
    let mut files = input::list(paths, settings, disk)?;
    // An empty file has no records and no fields, whatever its name.
    files.retain(|file| file.stamp.len > 0);
    let format = |path: &Path| Format::from_path(path).unwrap_or(Format::Lines);
    let Some(first) = files.first().map(|file| &file.path) else { return Ok(None) };
    match files.iter().find(|other| format(&other.path) != format(first)) {
        None => Ok(Some(format(first))),
        Some(other) => bail!(
            "by their names, {} and {} have different formats; leave one out, or give format=",
            first.display(),
            other.path.display()
        ),
    }
}

impl Source {
    fn input_format(&self, settings: &Settings, has_own_rows: bool) -> Arc<dyn InputFormat> {
        match self.options.format {
            Format::Lines => Arc::new(TextInput::new(settings)),
            Format::Csv | Format::Tsv => Arc::new(TableInput::csv_with(self.options.clone())),
            Format::JsonLines => Arc::new(TableInput::json_lines()),
            Format::Parquet if has_own_rows => {
                Arc::new(TableInput::parquet(settings).with_own_rows())
            }
            Format::Parquet => Arc::new(TableInput::parquet(settings)),
        }
    }

    /// Unless `is_for_worker` the records go straight to an output, which takes only text.
    pub fn read(&self, is_for_worker: bool) -> Dataset<Batch> {
        let (source, for_format) = (Arc::new(self.clone()), self.clone());
        let is_lines = self.options.format == Format::Lines;
        let has_own_rows = is_for_worker && self.options.format == Format::Parquet;
        let format = move |settings: &Settings| for_format.input_format(settings, has_own_rows);
        untyped::read(self.paths.clone(), format, move |reader, out| {
            let mut batch =
                Batch { frames: Vec::new(), origin: Some((source.clone(), Vec::new())) };
            let decoder = has_own_rows.then(|| ParquetDecoder::<Encoded>::new(reader));
            let mut decoder = decoder.transpose().map_err(task_error)?;
            while let Some((position, row)) = reader.next().map_err(task_error)? {
                let frame = OpenFrame::begin(&mut batch.frames);
                match &mut decoder {
                    Some(decoder) => batch.frames.extend(decoder.decode(row)?.0),
                    None if is_lines => Token::Str(row).append(&mut batch.frames),
                    None => Token::Json(row).append(&mut batch.frames),
                }
                frame.end(&mut batch.frames).ok_or("a record has 4 GiB or more")?;
                if let Some((_, positions)) = &mut batch.origin {
                    positions.push(u64::from_be_bytes(position.try_into()?));
                }
                batch.pass_on_if_full(out)?;
            }
            batch.finish(out)
        })
    }

    /// Names the record at `position` of the task's file, as in "a.txt, line 7".
    pub fn place(&self, task: &Task, position: u64) -> Option<String> {
        let piece = task.piece()?;
        let found = self.find(task, piece, position).unwrap_or_else(|| format!("byte {position}"));
        Some(format!("{}, {found}", piece.path.display()))
    }

    /// Reads up to the record again, since no reader counts lines as it goes.
    fn find(&self, task: &Task, piece: &Piece, position: u64) -> Option<String> {
        let piece = match self.options.format {
            Format::Lines if position > FURTHEST_COUNTED => return None,
            Format::Lines => Piece { start: 0, len: piece.end(), ..piece.clone() },
            _ => piece.clone(),
        };
        let format = self.input_format(task.settings(), false);
        let mut reader = format.open(&piece.into(), &task.read_context()).ok()?;
        while reader.next().ok()??.0 != position.to_be_bytes() {}
        Some(reader.place().unwrap_or_else(|| format!("line {}", reader.records_read())))
    }
}
