//! Tables for overhand's jobs: files of records with named fields.
//!
//! A format implements [`Table`]. The commands see only that trait, and keys only as bytes.
//!
//! Programs should use the `overhand` crate: this one's API may change in any release.

pub mod csv;
mod field;
mod format;
mod json;
mod key;
mod lines;
pub mod names;
mod table;
mod text;

pub use csv::CsvTable;
pub use field::{FieldKind, FieldSpec};
pub use format::Format;
pub use json::JsonTable;
pub use key::{KeyField, Notation, Value};
pub use lines::LineTable;
pub use table::{
    Encoding, JoinKind, Joined, Joiner, Layout, OutputStream, ReadOptions, Row, Rows, Table,
    TableWriter, WriterResources,
};
