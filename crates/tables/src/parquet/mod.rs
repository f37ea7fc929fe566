//! Parquet as a table format.
//!
//! A row is never put together as a value. It stays what Parquet stores, the levels and values of
//! its leaf columns, and goes through the shuffle as [`cell`]s. So any schema is written exactly as
//! it was read, and only keys and conversions to text need to know what a type means.

mod cell;
mod join;
mod json;
mod key;
mod read;
mod scalar;
mod schema;
mod table;
mod text;
pub mod typed;
mod write;

use std::io;

use overhand_storage::Error;
use parquet::errors::ParquetError;

pub use read::page_memory_within;
pub use table::ParquetTable;

const MAGIC: &[u8] = b"PAR1";

/// Lets our own error pass through the parquet crate.
fn external(error: Error) -> ParquetError {
    ParquetError::External(Box::new(error))
}

/// Takes back an error of ours, or else gives the crate's message.
fn own_error(error: ParquetError) -> Result<Error, String> {
    match error {
        ParquetError::External(cause) => match cause.downcast::<io::Error>() {
            Ok(cause) => cause.downcast().map_err(|cause| cause.to_string()),
            Err(cause) => cause.downcast().map(|own| *own).map_err(|cause| cause.to_string()),
        },
        ParquetError::General(message) | ParquetError::EOF(message) => Err(message),
        ParquetError::NYI(message) => Err(format!("not supported: {message}")),
        other => Err(other.to_string()),
    }
}
