//! Choosing the formats of a command's input and output. Only names and options count.

use std::path::Path;

use overhand_formats::codec::FileCodec;
use overhand_job::Control;
use overhand_job::input::InputFile;
use overhand_storage::{Error, Result};

use super::{OutputRequest, Request, Shards};
use crate::Format;
use crate::job::PartRules;

/// An output with one of these is meant to be in a format that we do not write.
const FOREIGN_EXTENSIONS: &[&str] = &[
    "7z", "arrow", "avro", "br", "feather", "lz", "lzma", "lzo", "ods", "orc", "sqlite", "tar",
    "xls", "xlsx", "zip",
];

/// The format of one input's `files`. A copy of a pipe has no name that could tell.
pub(super) fn of_input(
    files: &[InputFile],
    request: &Request,
    is_copy: impl Fn(&Path) -> bool,
) -> Result<Option<Format>> {
    if request.format.is_some() {
        return Ok(request.format);
    }
    let mut named = files.iter().map(|file| file.path.as_path()).filter(|path| !is_copy(path));
    let Some(first) = named.next() else { return Ok(None) };
    let kind = |path| Format::from_path(path).map(family);
    match named.find(|other| kind(other) != kind(first)) {
        None => Ok(Format::from_path(first)),
        Some(other) => Err(Error::invalid(format!(
            "by their names, {} and {} have different formats; leave one out, or give --format",
            first.display(),
            other.display()
        ))),
    }
}

/// A format for each input, from those that [`of_input`] found.
pub(super) fn settle(found: &[Option<Format>], request: &Request) -> Result<Vec<Format>> {
    let has_fields = request.inputs.iter().any(|input| !input.fields.is_empty());
    let fallback = found.iter().flatten().copied().next().or(asked_output(&request.output));
    let fallback = fallback.or((!has_fields).then_some(Format::Lines)).ok_or_else(|| {
        Error::invalid("no name tells the input's format; give --format csv, tsv, jsonl or parquet")
    })?;
    let formats: Vec<_> = found.iter().map(|format| format.unwrap_or(fallback)).collect();
    match formats[..] {
        [left, right] if family(left) != family(right) => Err(Error::invalid(format!(
            "cannot join {left} with {right}; both sides must have one format"
        ))),
        _ => Ok(formats),
    }
}

/// How to write records that have the format `input`.
pub fn of_output(input: Format, first_file: &Path, request: &OutputRequest) -> Result<PartRules> {
    let format = asked_output(request).unwrap_or(input);
    let converts =
        input == Format::Parquet && matches!(format, Format::Csv | Format::Tsv | Format::JsonLines);
    // `--format lines` treats any text as lines, whatever its name.
    let is_any_text = input == Format::Lines && format != Format::Parquet;
    if format != input && !converts && !(is_any_text && request.format.is_none()) {
        return Err(Error::invalid(format!(
            "cannot convert {input} to {format}: the output has the input's format, and only \
             Parquet can also become CSV or JSON Lines"
        )));
    }
    let (path, shards) = (request.path.as_deref(), request.shards);
    let extension = path.and_then(Path::extension).unwrap_or_default();
    if FOREIGN_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)) {
        return Err(Error::invalid(format!(
            "cannot write a .{} file: the output has the input's format, which is {input}",
            extension.display()
        )));
    }
    let named = path.and_then(FileCodec::from_path);
    let inherited =
        FileCodec::from_path(first_file).filter(|_| shards.is_some() && input != Format::Parquet);
    let codec = match request.codec {
        Some(asked) if named.is_some() && asked != named => {
            return Err(Error::invalid(
                "--compress and the output's extension name different codecs",
            ));
        }
        asked => asked.unwrap_or(named.or(inherited)),
    };
    if let (Format::Parquet, Some(codec)) = (format, codec) {
        return Err(Error::invalid(format!(
            "Parquet compresses its own pages, and no reader would open it inside {}",
            codec.name()
        )));
    }
    let size = if let Some(Shards::Size(size)) = shards { Some(size) } else { None };
    Ok(PartRules { format, codec, size })
}

/// Hive and Spark keep a partition's field in its folder's name, `year=2024`, and not in its files.
pub(super) fn warn_of_partitions(files: &[InputFile], control: &Control) {
    let shared = files[0].path.parent().unwrap_or(Path::new(""));
    let folders = files.iter().filter_map(|file| file.path.parent()).flat_map(Path::ancestors);
    let mut names =
        folders.filter(|folder| !shared.starts_with(folder)).filter_map(Path::file_name);
    if let Some((field, _)) = names.find_map(|name| name.to_str()?.split_once('=')) {
        let text = format!(
            "the input's folders are named after a field {field:?}, but only the fields inside the \
             files are read, compared and written"
        );
        control.warn("partitions", &text);
    }
}

fn asked_output(request: &OutputRequest) -> Option<Format> {
    request.format.or(request.path.as_deref().and_then(Format::from_path))
}

/// CSV and TSV differ only in the delimiter, which each file's header gives.
fn family(format: Format) -> Format {
    if format == Format::Tsv { Format::Csv } else { format }
}
