//! The formats of tables, and the extensions that name them.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Csv,
    Tsv,
    JsonLines,
    Parquet,
    /// Plain lines, which have no fields.
    Lines,
}

impl Format {
    /// The format with this extension, in any case. `--format` takes the same words.
    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension.to_ascii_lowercase().as_str() {
            "csv" | "psv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "jsonl" | "ndjson" | "json" => Self::JsonLines,
            "parquet" | "parq" | "pq" => Self::Parquet,
            "lines" => Self::Lines,
            _ => return None,
        })
    }

    /// The format that a file's last extension names or, if that is a codec's, the one before it.
    pub fn from_path(path: &Path) -> Option<Self> {
        let has_codec = overhand_formats::codec::FileCodec::from_path(path).is_some();
        let name = if has_codec { Path::new(path.file_stem()?) } else { path };
        Self::from_extension(name.extension()?.to_str()?)
    }

    /// The extension of the files that we name, with its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => ".csv",
            Self::Tsv => ".tsv",
            Self::JsonLines => ".jsonl",
            Self::Parquet => ".parquet",
            Self::Lines => ".txt",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Csv => "CSV",
            Self::Tsv => "TSV",
            Self::JsonLines => "JSON Lines",
            Self::Parquet => "Parquet",
            Self::Lines => "plain lines",
        })
    }
}
