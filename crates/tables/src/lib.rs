//! Tables for overhand's jobs: files of records with named fields.
//!
//! A format implements [`Table`]. The commands see only that trait, and keys only as bytes.
//!
//! Programs should use the `overhand` crate: this one's API may change in any release.

pub mod command;
pub mod csv;
mod field;
mod format;
mod frames;
mod job;
mod json;
mod json_text;
mod key;
mod lines;
pub mod names;
#[cfg(feature = "parquet")]
mod parquet;
mod table;
mod table_input;
mod text;
pub mod typed;

#[cfg(feature = "parquet")]
pub use self::parquet::ParquetTable;
pub use csv::CsvTable;
pub use field::{FieldKind, FieldSpec};
pub use format::Format;
pub use job::{PartRules, RecordOutput, job};
pub use json::JsonTable;
pub use key::{KeyField, Notation, Value};
pub use lines::LineTable;
pub use table::{
    Encoding, JoinKind, Joined, Joiner, Layout, OutputStream, ReadOptions, Row, Rows, Table,
    TableWriter, WriterResources,
};
pub use table_input::TableInput;
