//! Plain lines. They have no fields, and every byte but the LF is part of the line.

use overhand_job::input::{InputFile, Piece, ReadContext};
use overhand_storage::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::text::{self, TextStream};
use crate::{JoinKind, Joined, Layout, ReadOptions, Row, Rows, Table};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineTable {
    has_bom: bool,
}

impl Table for LineTable {
    fn inspect(files: &[InputFile], options: &ReadOptions, context: &ReadContext) -> Result<Self> {
        if !options.fields.is_empty() {
            return Err(no_fields());
        }
        Ok(Self { has_bom: TextStream::probe(&Piece::whole(&files[0]), context)?.had_bom })
    }

    fn pieces(&self, file: &InputFile, size: u64, context: &ReadContext) -> Result<Vec<Piece>> {
        text::cut(file, size, context, |_, from| text::next_line_start(file, from, b'\n', context))
    }

    fn open(&self, piece: &Piece, context: &ReadContext) -> Result<Box<dyn Rows>> {
        Ok(Box::new(Lines(TextStream::open(piece, context)?)))
    }

    fn reader_memory(&self, piece: &Piece) -> usize {
        text::reader_memory(piece)
    }

    fn layout(&self, _: bool) -> Result<Layout> {
        Ok(Layout::Text { header: if self.has_bom { text::BOM.to_vec() } else { Vec::new() } })
    }

    fn join(_: &mut Self, _: &mut Self, _: JoinKind) -> Result<Joined> {
        Err(no_fields())
    }
}

fn no_fields() -> Error {
    Error::invalid("plain lines have no fields; give --format csv, tsv, jsonl or parquet")
}

struct Lines(TextStream);

impl Rows for Lines {
    fn next(&mut self, _: Option<&mut Vec<u8>>) -> Result<Option<Row<'_>>> {
        let Some(len) = self.0.peek_line()? else { return Ok(None) };
        let position = self.0.offset();
        Ok(Some(Row { bytes: self.0.take(len), position, has_null: false, problem: None }))
    }

    fn place(&self, position: u64) -> String {
        self.0.place(position, b'\n')
    }
}
