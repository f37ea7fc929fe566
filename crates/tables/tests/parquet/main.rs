//! Parquet tables, checked against a model of shredded rows and the parquet crate's own writer and
//! reader.

mod files;
mod join;
mod model;
mod reference;
mod round_trip;
mod support;
mod values;
