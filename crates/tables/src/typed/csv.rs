//! CSV records from and to serde types.

use std::marker::PhantomData;

use csv::ByteRecord;
use overhand_job::input::RecordReader;
use overhand_storage::{Error, Result, quote};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::content::Content;
use super::data_type::column_names;
use crate::csv::{Dialect, LineEnd};
use crate::{CsvTable, names};

/// Decodes the rows of one file.
pub struct CsvDecoder<T> {
    dialect: Dialect,
    header: ByteRecord,
    fields: ByteRecord,
    unquoted: Vec<u8>,
    record: PhantomData<T>,
}

impl<T: DeserializeOwned> CsvDecoder<T> {
    pub fn new(reader: &dyn RecordReader) -> Result<Self> {
        let table: CsvTable = super::table_of(reader)?;
        Ok(Self {
            dialect: table.dialect(),
            header: super::spelled_as_fields::<T>(table.columns())?.into(),
            fields: ByteRecord::new(),
            unquoted: Vec::new(),
            record: PhantomData,
        })
    }

    pub fn decode(&mut self, row: &[u8]) -> Result<T, String> {
        self.fields.clear();
        for field in self.dialect.fields(row) {
            self.fields.push_field(self.dialect.unquote(field, &mut self.unquoted));
        }
        self.fields.deserialize(Some(&self.header)).map_err(|error| self.describe(&error))
    }

    fn describe(&self, error: &csv::Error) -> String {
        let csv::ErrorKind::Deserialize { err, .. } = error.kind() else {
            return error.to_string();
        };
        let Some(at) = err.field().map(|at| at as usize).filter(|&at| at < self.fields.len())
        else {
            let columns: Vec<_> = self.header.iter().map(String::from_utf8_lossy).collect();
            return format!("{}; the file's fields are {}", err.kind(), names::list(&columns));
        };
        format!(
            "the field {} is {}: {}",
            quote(&self.header[at]),
            quote(&self.fields[at]),
            err.kind()
        )
    }
}

/// Makes the lines of a CSV file that has these columns.
pub struct CsvRows {
    columns: Vec<String>,
    dialect: Dialect,
}

impl CsvRows {
    pub fn new(columns: Vec<String>, delimiter: u8) -> Self {
        Self { columns, dialect: Dialect { delimiter, has_quotes: true, line_end: LineEnd::Lf } }
    }

    /// A column for each field of the struct `T`.
    pub fn of<T: DeserializeOwned>() -> Result<Self> {
        let fields = column_names::<T>().map_err(Error::invalid)?;
        Ok(Self::new(fields.iter().map(|&name| name.to_owned()).collect(), b','))
    }

    pub fn header(&self) -> Vec<u8> {
        let mut line = Vec::new();
        for name in &self.columns {
            self.dialect.append_text(name.as_bytes(), &mut line);
            line.push(self.dialect.delimiter);
        }
        end_line(&mut line);
        line
    }

    pub fn append(&self, record: &impl Serialize, out: &mut Vec<u8>) -> Result<(), String> {
        let record = Content::serialize(record)?;
        let values = Content::of(&record).fields(&self.columns)?;
        let start = out.len();
        for (name, value) in self.columns.iter().zip(values) {
            let mut append = |text: &str| self.dialect.append_text(text.as_bytes(), out);
            match value {
                Content::Null => {}
                Content::Text(text) => append(text),
                Content::Char(character) => append(character.encode_utf8(&mut [0; 4])),
                Content::Bool(truth) => append(if truth { "true" } else { "false" }),
                Content::Int(number) => append(itoa::Buffer::new().format(number)),
                Content::Float32(number) => append(&format!("{number:?}")),
                Content::Float64(number) => append(&format!("{number:?}")),
                nested => {
                    let nested = nested.description();
                    return Err(format!("the field {name:?} is {nested}, which CSV cannot hold"));
                }
            }
            out.push(self.dialect.delimiter);
        }
        // Readers skip a row that looks blank, so its first field is put in quotes.
        // With one column, the header shows them no delimiter, so a value must not seem to have one.
        let field = &out[start..out.len() - 1];
        let has_false_delimiter = self.columns.len() == 1
            && !field.starts_with(b"\"")
            && field.iter().any(|byte| b",;\t|".contains(byte));
        if has_false_delimiter || self.dialect.is_blank(&out[start..]) {
            let first = out[start..].iter().take_while(|&&byte| byte != self.dialect.delimiter);
            out.insert(start + first.count(), b'"');
            out.insert(start, b'"');
        }
        end_line(out);
        Ok(())
    }
}

/// Replaces the delimiter after the last field.
fn end_line(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'\n');
}
