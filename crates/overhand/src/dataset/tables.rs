//! CSV, JSON Lines and Parquet as a dataset's records.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_job::Settings;
use overhand_job::input::RecordReader;
use overhand_shuffle::{Error, Result};
use overhand_tables::TableInput;
use overhand_tables::typed::{CsvDecoder, CsvRows};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::branch::Branch;
use super::formats::WriteFormat;
use super::node::Dataset;
use crate::job::InputFiles;
use crate::{Pipeline, TaskError, TaskResult};

impl<T: DeserializeOwned + 'static> Dataset<T> {
    /// The records of CSV or TSV files, each with a header. It needs the feature `tables`.
    ///
    /// A struct's fields are found by name, whatever their case, and other columns are left out. An
    /// empty field is `None`. The delimiter is found from the file.
    ///
    /// ```no_run
    /// #[derive(serde::Deserialize)]
    /// struct Sale {
    ///     shop: String,
    ///     amount: f64,
    /// }
    ///
    /// let totals = overhand::Dataset::<Sale>::csv("sales/*.csv.gz")
    ///     .map(|sale| (sale.shop, sale.amount))
    ///     .reduce_by_key(|total, amount| *total += amount);
    /// ```
    pub fn csv(path: impl AsRef<Path>) -> Self {
        let input = |_: &Settings| TableInput::csv().with_own_rows();
        Self::table(path.as_ref(), input, CsvDecoder::new, CsvDecoder::decode)
    }

    /// The records of JSON Lines files. It needs the feature `tables`.
    pub fn json_lines(path: impl AsRef<Path>) -> Self {
        let decode = |(): &mut (), line: &[u8]| {
            // The error's own line number counts within the record, so it would mislead.
            serde_json::from_slice(line)
                .map_err(|it| it.to_string().replace(" line 1 column", " column"))
        };
        Self::table(path.as_ref(), |_| TableInput::json_lines(), |_| Ok(()), decode)
    }

    /// The rows of Parquet files. It needs the feature `parquet`.
    ///
    /// A struct's fields are found as in [`Self::csv`]. Dates and times come as text in ISO 8601, which
    /// chrono's types read. A decimal can be an `f64`, or a `String` with all its digits.
    #[cfg(feature = "parquet")]
    pub fn parquet(path: impl AsRef<Path>) -> Self {
        use overhand_tables::typed::ParquetDecoder;
        let input = |settings: &Settings| TableInput::parquet(settings).with_own_rows();
        Self::table(path.as_ref(), input, ParquetDecoder::new, ParquetDecoder::decode)
    }

    fn table<D: 'static>(
        path: &Path,
        input: fn(&Settings) -> TableInput,
        new_decoder: fn(&dyn RecordReader) -> Result<D>,
        decode: fn(&mut D, &[u8]) -> Result<T, String>,
    ) -> Self {
        let files = InputFiles::new(vec![path.into()], move |settings| Arc::new(input(settings)));
        Self::in_files(Branch::of_files(files, move |reader, _, next| {
            let mut decoder = new_decoder(reader).map_err(TaskError)?;
            while let Some((_, row)) = reader.next().map_err(TaskError)? {
                let record = decode(&mut decoder, row).map_err(|problem| {
                    let (path, place) = (reader.position().0.display(), reader.place());
                    TaskError(Error::invalid(format!(
                        "{path}, {}: {problem}",
                        place.unwrap_or_default()
                    )))
                });
                next(record?)?;
            }
            Ok(())
        }))
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Dataset<T> {
    /// A pipeline that writes a struct's fields as CSV, with a header in each part. `folder` must not
    /// exist yet. It needs the feature `tables`.
    pub fn write_csv(self, folder: impl Into<PathBuf>) -> Pipeline {
        match CsvRows::of::<T>() {
            Ok(rows) => self.write_as(folder, Csv(rows)),
            Err(error) => failing_pipeline(folder.into(), error),
        }
    }

    /// A pipeline that writes Parquet, with a column for each field of a struct. `folder` must not
    /// exist yet. It needs the feature `parquet`.
    ///
    /// A field may be a number, text, an enum without data, a struct, or an `Option`, a `Vec` or a map
    /// with text keys of those.
    #[cfg(feature = "parquet")]
    pub fn write_parquet(self, folder: impl Into<PathBuf>) -> Pipeline {
        use overhand_tables::typed::{DataType, ParquetRows};
        let rows = DataType::of::<T>().map_err(Error::invalid).and_then(|it| ParquetRows::new(&it));
        let rows = match rows {
            Ok(rows) => rows,
            Err(error) => return failing_pipeline(folder.into(), error),
        };
        let format = rows.output_format();
        let destination = crate::job::Destination::new(folder.into(), move |_| format.clone());
        self.write_rows(destination, move |record, row| Ok(rows.append(record, row)?))
    }
}

/// An output that fails before any of its steps runs.
fn failing_pipeline(folder: PathBuf, error: Error) -> Pipeline {
    Dataset::<String>::planned_by(|_| Err(error)).write_lines(folder)
}

struct Csv(CsvRows);

impl<T: Serialize> WriteFormat<T> for Csv {
    fn append(&self, record: &T, out: &mut Vec<u8>) -> TaskResult {
        Ok(self.0.append(record, out)?)
    }

    fn header(&self) -> Vec<u8> {
        self.0.header()
    }

    fn extension(&self) -> &str {
        ".csv"
    }
}
