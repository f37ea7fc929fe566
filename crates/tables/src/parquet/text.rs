//! Rows as lines of CSV, TSV or JSON Lines.

use super::json::{Assembler, Buffers};
use super::schema::Schema;
use crate::csv::{Dialect, LineEnd};
use crate::{Format, Layout};

#[derive(Clone, Copy)]
pub enum TextFormat {
    Csv(Dialect),
    JsonLines,
}

impl TextFormat {
    /// `None` for Parquet itself.
    pub fn of(output: Format) -> Option<Self> {
        let csv =
            |delimiter| Self::Csv(Dialect { delimiter, has_quotes: true, line_end: LineEnd::Lf });
        match output {
            Format::Csv => Some(csv(b',')),
            Format::Tsv => Some(csv(b'\t')),
            Format::JsonLines | Format::Lines => Some(Self::JsonLines),
            Format::Parquet => None,
        }
    }

    pub fn layout(self, schema: &Schema) -> Layout {
        let mut header = Vec::new();
        if let Self::Csv(dialect) = self {
            for field in &schema.fields {
                append_field(dialect, field.name.as_bytes(), &mut header);
                header.push(dialect.delimiter);
            }
            end_line(&mut header);
        }
        Layout::Text { header }
    }

    /// Appends `row` with its line's end.
    pub fn append(self, schema: &Schema, row: &[u8], buffers: &mut Buffers, out: &mut Vec<u8>) {
        let (mut values, text) =
            (Assembler::new(schema, row, &mut buffers.cells), &mut buffers.text);
        let Self::Csv(dialect) = self else {
            values.append_object(&schema.fields, out);
            return out.push(b'\n');
        };
        for field in &schema.fields {
            let is_null = values.is_null(field);
            text.clear();
            if let Some(scalar) = values.scalar(field) {
                scalar.append_text(text);
            } else if !is_null {
                values.append(field, text);
            }
            // A null is an empty field, unless that would make an empty line, which readers skip.
            if !is_null || schema.fields.len() == 1 {
                append_field(dialect, text, out);
            }
            out.push(dialect.delimiter);
        }
        end_line(out);
    }
}

/// Empty text is quoted, to tell it from a null.
fn append_field(dialect: Dialect, text: &[u8], out: &mut Vec<u8>) {
    if text.is_empty() { out.extend_from_slice(b"\"\"") } else { dialect.append_text(text, out) }
}

/// Replaces the delimiter after the last field.
fn end_line(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'\n');
}
