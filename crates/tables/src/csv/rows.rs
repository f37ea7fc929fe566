//! The records of a piece of a CSV file.

use overhand_storage::{Result, quote};

use super::dialect::{Dialect, QUOTE, RecordShape};
use crate::text::{TextStream, without_line_end};
use crate::{KeyField, Row, Rows, Value};

pub(super) struct CsvRows {
    text: TextStream,
    dialect: Dialect,
    width: usize,
    /// Each key field, with its column in this file.
    key: Vec<(usize, KeyField)>,
    /// Where the record's fields end, as far as any is needed.
    ends: Vec<usize>,
    unquoted: Vec<u8>,
    rewriter: Option<Rewriter>,
}

impl CsvRows {
    pub fn new(
        text: TextStream,
        dialect: Dialect,
        width: usize,
        key: Vec<(usize, KeyField)>,
        rewriter: Option<Rewriter>,
    ) -> Self {
        let in_key = key.iter().map(|(column, _)| column + 1).max().unwrap_or(0);
        let ends = vec![0; if rewriter.is_some() { width } else { in_key }];
        Self { text, dialect, width, key, ends, unquoted: Vec::new(), rewriter }
    }

    /// The text has ended inside quotes. Only the first line is blamed, so that `--skip-bad` does not
    /// drop all the records after it.
    #[cold]
    fn unclosed_record(&mut self) -> Option<Row<'_>> {
        let position = self.text.offset();
        let end = memchr::memchr(self.dialect.line_end.last_byte(), self.text.unread())?;
        let bytes = self.text.take(end + 1);
        let problem = format!("a quote is never closed in {}; {NO_QUOTES}", show(bytes));
        Some(Row { bytes, position, has_null: false, problem: Some(problem) })
    }
}

const NO_QUOTES: &str = "if quotes are ordinary characters in this file, give --no-quotes";

impl Rows for CsvRows {
    fn next(&mut self, key: Option<&mut Vec<u8>>) -> Result<Option<Row<'_>>> {
        let shape = loop {
            match self.dialect.scan(self.text.unread(), &mut self.ends) {
                Some(shape) if !self.dialect.is_blank(&self.text.unread()[..shape.len]) => {
                    break shape;
                }
                Some(blank) => _ = self.text.take(blank.len),
                None if self.text.fill_record(self.dialect.line_end.bytes())? => {}
                None => return Ok(self.unclosed_record()),
            }
        };
        let position = self.text.offset();
        let bytes = self.text.take(shape.len);
        let mut row = Row { bytes, position, has_null: false, problem: None };
        if shape.fields != self.width || shape.has_text_after_quote {
            row.problem = Some(describe(bytes, shape, self.width));
            return Ok(Some(row));
        }
        if let Some(key) = key {
            for (column, encoder) in &self.key {
                let text =
                    self.dialect.unquote(field(bytes, &self.ends, *column), &mut self.unquoted);
                let value = if text.is_empty() { Value::Null } else { Value::Text(text) };
                match encoder.append(value, key) {
                    Ok(is_null) => row.has_null |= is_null,
                    Err(problem) => return Ok(Some(Row { problem: Some(problem), ..row })),
                }
            }
        }
        if let Some(rewriter) = &mut self.rewriter {
            match rewriter.rewrite(bytes, &self.ends) {
                Ok(bytes) => row.bytes = bytes,
                Err(problem) => row.problem = Some(problem),
            }
        }
        Ok(Some(row))
    }

    fn place(&self, position: u64) -> String {
        self.text.place(position, self.dialect.line_end.last_byte())
    }
}

#[inline]
fn field<'a>(record: &'a [u8], ends: &[usize], column: usize) -> &'a [u8] {
    &record[column.checked_sub(1).map_or(0, |before| ends[before] + 1)..ends[column]]
}

#[cold]
fn describe(record: &[u8], shape: RecordShape, width: usize) -> String {
    if shape.has_text_after_quote {
        return format!("text follows a closing quote in {}; {NO_QUOTES}", show(record));
    }
    let fields = if shape.fields == 1 { "field" } else { "fields" };
    format!("the record has {} {fields} and not {width}: {}", shape.fields, show(record))
}

fn show(record: &[u8]) -> String {
    quote(without_line_end(record))
}

/// Turns a file's records into the table's, when its delimiter or its order of columns is another.
pub(super) struct Rewriter {
    to: Dialect,
    /// The file's column for each of the table's.
    order: Vec<usize>,
    record: Vec<u8>,
}

impl Rewriter {
    pub fn if_needed(from: Dialect, to: Dialect, order: Vec<usize>) -> Option<Self> {
        let is_same = from.delimiter == to.delimiter
            && from.line_end.last_byte() == to.line_end.last_byte()
            && order.is_sorted();
        (!is_same).then_some(Self { to, order, record: Vec::new() })
    }

    fn rewrite(&mut self, record: &[u8], ends: &[usize]) -> Result<&[u8], String> {
        self.record.clear();
        for &column in &self.order {
            let field = field(record, ends, column);
            let is_quoted = self.to.has_quotes && field.first() == Some(&QUOTE);
            let is_special =
                |&byte: &u8| byte == self.to.delimiter || matches!(byte, b'\r' | b'\n');
            if is_quoted || !field.iter().any(is_special) {
                self.record.extend_from_slice(field);
            } else if self.to.has_quotes {
                self.to.append_text(field, &mut self.record);
            } else {
                return Err(format!("{} needs quotes in the first file's dialect", quote(field)));
            }
            self.record.push(self.to.delimiter);
        }
        self.record.pop();
        self.record.extend_from_slice(self.to.line_end.bytes());
        Ok(&self.record)
    }
}
