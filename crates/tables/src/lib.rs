//! Tables for overhand's jobs: files of records with named fields.
//!
//! A format implements [`Table`]. The commands see only that trait, and keys only as bytes.
//!
//! Programs should use the `overhand` crate: this one's API may change in any release.

mod field;
mod format;
mod key;
pub mod names;
mod table;

pub use field::{FieldKind, FieldSpec};
pub use format::Format;
pub use key::{KeyField, Notation, Value, looks_numeric};
pub use table::{
    Encoding, JoinKind, Joined, Joiner, Layout, OutputStream, ReadOptions, Row, Rows, Table,
    TableWriter, WriterResources,
};
