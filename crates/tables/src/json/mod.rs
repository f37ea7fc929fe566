//! JSON Lines. Only a record's key fields are read; the rest is passed over.

mod join;
mod parser;
mod path;
mod rows;
mod survey;

use std::sync::Arc;

use overhand_job::input::{InputFile, Piece, ReadContext};
use overhand_storage::Result;
use serde::{Deserialize, Serialize};

use crate::text::{self, TextStream};
use crate::{JoinKind, Joined, KeyField, Layout, ReadOptions, Rows, Table};
use join::JsonJoiner;
use path::FieldPath;
use rows::JsonRows;
use survey::Survey;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JsonTable {
    options: ReadOptions,
    key: Vec<FieldPath>,
    /// The top-level names of the first records.
    names: Vec<String>,
}

impl Table for JsonTable {
    fn inspect(files: &[InputFile], options: &ReadOptions, context: &ReadContext) -> Result<Self> {
        let survey = Survey::of(files, options, context)?;
        let table = match files {
            [only] => only.path.display().to_string(),
            _ => "the input".to_owned(),
        };
        let key = options.fields.iter().map(|field| survey.resolve(&field.name, options, &table));
        Ok(Self {
            options: options.clone(),
            key: key.collect::<Result<_>>()?,
            names: survey.top_level_names(),
        })
    }

    fn pieces(&self, file: &InputFile, size: u64, context: &ReadContext) -> Result<Vec<Piece>> {
        text::cut(file, size, context, |_, from| text::next_line_start(file, from, b'\n', context))
    }

    fn open(&self, piece: &Piece, context: &ReadContext) -> Result<Box<dyn Rows>> {
        let key = self.key.iter().zip(&self.options.fields);
        let key =
            key.map(|(path, it)| Ok((path.clone(), KeyField::new(it, &self.options.notation)?)));
        Ok(Box::new(JsonRows {
            text: TextStream::open(piece, context)?,
            key: key.collect::<Result<_>>()?,
            buffer: Vec::new(),
        }))
    }

    fn reader_memory(&self, piece: &Piece) -> usize {
        text::reader_memory(piece)
    }

    fn layout(&self, _: bool) -> Result<Layout> {
        // JSON forbids a byte order mark, so none is passed on.
        Ok(Layout::Text { header: Vec::new() })
    }

    fn join(left: &mut Self, right: &mut Self, _: JoinKind) -> Result<Joined> {
        Ok(Joined { joiner: Arc::new(JsonJoiner::new(left, right)), layout: left.layout(true)? })
    }
}
