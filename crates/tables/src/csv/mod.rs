//! CSV and TSV. The first file gives the table its columns and its dialect.

mod boundary;
mod dialect;
mod header;
mod join;
mod rows;

use std::path::Path;

use overhand_job::input::{InputFile, Piece, ReadContext};
use overhand_storage::{Error, Result, quote};
use serde::{Deserialize, Serialize};

use crate::key::looks_numeric;
use crate::text::{self, TextStream};
use crate::{FieldKind, JoinKind, Joined, KeyField, Layout, ReadOptions, Rows, Table, names};
use boundary::Boundaries;
pub use dialect::{Dialect, Fields, LineEnd, RecordShape};
use header::Header;
use rows::{CsvRows, Rewriter};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CsvTable {
    options: ReadOptions,
    /// Records come in this dialect, with these columns, whichever file they are from.
    dialect: Dialect,
    columns: Vec<String>,
    /// The column of each key field.
    key: Vec<usize>,
    header: Vec<u8>,
    has_bom: bool,
}

impl CsvTable {
    /// None, if every file is empty.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// It takes a record apart: see [`Dialect::fields`] and [`Dialect::unquote`].
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn new(header: &Header, path: &Path, options: &ReadOptions) -> Result<Self> {
        let column = |name: &str| {
            let unknown = || names::unknown(name, &header.columns, path.display());
            names::find(name, &header.columns)?.ok_or_else(unknown)
        };
        Ok(Self {
            options: options.clone(),
            dialect: header.dialect,
            columns: header.columns.clone(),
            key: options.fields.iter().map(|field| column(&field.name)).collect::<Result<_>>()?,
            header: header.bytes.clone(),
            has_bom: header.had_bom,
        })
    }

    fn empty(options: &ReadOptions) -> Self {
        Self {
            options: options.clone(),
            dialect: Dialect { delimiter: b',', has_quotes: true, line_end: LineEnd::Lf },
            columns: Vec::new(),
            key: Vec::new(),
            header: Vec::new(),
            has_bom: false,
        }
    }

    /// Where each of the table's columns is in a file with this header.
    fn column_order(&self, header: &Header, path: &Path) -> Result<Vec<usize>> {
        let (mut order, mut left) = (Vec::new(), Vec::from_iter(0..header.columns.len()));
        for name in &self.columns {
            let exact = left.iter().position(|&at| header.columns[at] == *name);
            let fits = |&at: &usize| names::fold(&header.columns[at]) == names::fold(name);
            order.extend(exact.or_else(|| left.iter().position(fits)).map(|at| left.remove(at)));
        }
        if order.len() == self.columns.len() && left.is_empty() {
            return Ok(order);
        }
        Err(Error::invalid(format!(
            "{} has the fields {}, but the files before it have {}",
            path.display(),
            names::list(&header.columns),
            names::list(&self.columns)
        )))
    }

    fn warn_of_numbers(&self, sample: &[Vec<String>], context: &ReadContext) {
        let looks_numeric = |column: usize| {
            let values = sample.iter().filter_map(|row| row.get(column));
            let is_null = |it: &String| it.is_empty() || self.options.notation.nulls.contains(it);
            let mut values = values.filter(|value| !is_null(value)).peekable();
            values.peek().is_some() && values.all(|value| looks_numeric(value.as_bytes()))
        };
        let mut fields = self.options.fields.iter().zip(&self.key);
        let suspect =
            fields.find(|(it, column)| it.kind == FieldKind::Own && looks_numeric(**column));
        if let Some((field, _)) = suspect {
            let text = format!(
                "the field {:?} looks numeric but is compared as text, where 10 comes before 9 and 1.0 \
                 is not 1; add :num to its name, or :text if that is meant",
                field.name
            );
            (context.warn)("numeric text", text);
        }
    }
}

impl Table for CsvTable {
    fn inspect(files: &[InputFile], options: &ReadOptions, context: &ReadContext) -> Result<Self> {
        let mut table = None::<Self>;
        for file in files {
            let Some(header) = Header::read(file, options, context)? else { continue };
            match &table {
                Some(table) => drop(table.column_order(&header, &file.path)?),
                None => table
                    .insert(Self::new(&header, &file.path, options)?)
                    .warn_of_numbers(&header.sample, context),
            }
            if let Some((first, rows)) = header.title {
                let (path, first) = (file.path.display(), quote(text::without_line_end(&first)));
                let rows = if rows == 1 { "a row".to_owned() } else { format!("{rows} rows") };
                let text = format!(
                    "{path} has a title of {rows} above its header, which is left out: {first}"
                );
                (context.warn)("title", text);
            }
        }
        Ok(table.unwrap_or_else(|| Self::empty(options)))
    }

    fn pieces(&self, file: &InputFile, size: u64, context: &ReadContext) -> Result<Vec<Piece>> {
        let may_be_cut = file.stamp.len > size;
        let header = may_be_cut.then(|| Header::read(file, &self.options, context)).transpose()?;
        let Some(Header { dialect, records_start, .. }) = header.flatten() else {
            return Ok(vec![Piece::whole(file)]);
        };
        let boundaries = Boundaries { file, dialect, context };
        text::cut(file, size, context, |known, wanted| {
            let records_start = records_start.min(file.stamp.len);
            boundaries.record_start(known.max(records_start), wanted.max(records_start))
        })
    }

    fn open(&self, piece: &Piece, context: &ReadContext) -> Result<Box<dyn Rows>> {
        let file = InputFile { path: piece.path.clone(), stamp: piece.stamp };
        let progress = context.progress.clone();
        let uncounted = std::sync::Arc::new(move |_| progress(0));
        let uncounted = ReadContext { progress: uncounted, ..context.clone() };
        let header = Header::read(&file, &self.options, &uncounted)?;
        let mut text = TextStream::open(piece, context)?;
        let Some(header) = header else {
            text.skip_to(u64::MAX)?;
            return Ok(Box::new(CsvRows::new(text, self.dialect, 0, Vec::new(), None)));
        };
        text.skip_to(header.records_start)?;
        let order = self.column_order(&header, &piece.path)?;
        let key = self.options.fields.iter().zip(&self.key);
        let key = key.map(|(it, &at)| Ok((order[at], KeyField::new(it, &self.options.notation)?)));
        let key = key.collect::<Result<_>>()?;
        let rewriter = Rewriter::if_needed(header.dialect, self.dialect, order);
        Ok(Box::new(CsvRows::new(text, header.dialect, self.columns.len(), key, rewriter)))
    }

    fn reader_memory(&self, piece: &Piece) -> usize {
        text::reader_memory(piece)
    }

    fn layout(&self, _: bool) -> Result<Layout> {
        let bom = if self.has_bom { text::BOM } else { &[] };
        Ok(Layout::Text { header: [bom, &self.header].concat() })
    }

    fn join(left: &mut Self, right: &mut Self, _: JoinKind) -> Result<Joined> {
        Ok(join::prepare(left, right))
    }
}
