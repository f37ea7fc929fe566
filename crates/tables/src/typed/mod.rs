//! A table's rows as serde types.

mod content;
mod csv;
mod data_type;

use overhand_job::input::RecordReader;
use overhand_storage::{Error, Result};
use serde::de::DeserializeOwned;

pub use self::csv::{CsvDecoder, CsvRows};
use crate::names;
#[cfg(feature = "parquet")]
pub use crate::parquet::typed::{ParquetDecoder, ParquetRows};
use crate::table_input::TABLE_METADATA;
#[cfg(feature = "parquet")]
pub(crate) use content::Content;
pub use data_type::DataType;

/// The table of a reader that [gives its own rows](crate::TableInput::with_own_rows).
pub(crate) fn table_of<T: DeserializeOwned>(reader: &dyn RecordReader) -> Result<T> {
    let description = reader.metadata(TABLE_METADATA).unwrap_or_default();
    serde_json::from_slice(description).map_err(Error::user)
}

/// The `columns`, each spelled as the field of `T` that it differs from only in case or spaces.
pub(crate) fn spelled_as_fields<T: DeserializeOwned>(columns: &[String]) -> Result<Vec<String>> {
    let (mut spelled, fields) =
        (columns.to_vec(), data_type::field_names::<T>().unwrap_or_default());
    for &field in fields {
        if let Some(at) = names::find(field, columns)?
            && !fields.contains(&spelled[at].as_str())
        {
            spelled[at] = field.to_owned();
        }
    }
    Ok(spelled)
}
