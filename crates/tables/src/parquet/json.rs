//! Puts a nested value together from its leaf columns' cells, as JSON.

use std::ops::Range;

use super::cell::{self, Cell};
use super::scalar::Scalar;
use super::schema::{Kind, Node, Schema, Shape};
use crate::json_text::append_string;

/// What serves one row after another, so that none allocates.
#[derive(Default)]
pub struct Buffers {
    /// For an [`Assembler`].
    pub cells: Vec<Range<usize>>,
    /// For the text of one value.
    pub text: Vec<u8>,
}

/// A place in each leaf column of one row.
pub struct Assembler<'a> {
    schema: &'a Schema,
    row: &'a [u8],
    /// The cells that each leaf has left.
    cells: &'a mut Vec<Range<usize>>,
}

impl<'a> Assembler<'a> {
    pub fn new(schema: &'a Schema, row: &'a [u8], cells: &'a mut Vec<Range<usize>>) -> Self {
        let mut end = 0;
        cells.clear();
        cells.extend((0..schema.leaves.num_columns()).map(|_| {
            let start = end;
            end = cell::column_end(row, start);
            start..end
        }));
        Self { schema, row, cells }
    }

    pub fn is_null(&self, node: &Node) -> bool {
        self.definition(node).is_none_or(|level| level < node.definition)
    }

    /// Takes the next value of `node`, unless that is null or nested.
    pub fn scalar(&mut self, node: &Node) -> Option<Scalar<'a>> {
        let Shape::Value(kind) = node.shape else { return None };
        let (Cell::Value(range), end) = self.peek(node.leaves.start)? else { return None };
        self.cells[node.leaves.start].start = end;
        Some(Scalar { kind, row: self.row, range })
    }

    /// Takes the next value of `node`. A map becomes an object, with its keys as strings.
    pub fn append(&mut self, node: &Node, out: &mut Vec<u8>) {
        if let Some(scalar) = self.scalar(node) {
            return append_scalar(&scalar, !scalar.is_json_literal(), out);
        }
        match &node.shape {
            Shape::Struct(fields) if !self.is_null(node) => self.append_object(fields, out),
            Shape::List { repetition, item } if !self.is_null(node) => {
                self.append_items(node, *repetition, *b"[]", out, |this, out| {
                    this.append(item, out)
                });
            }
            Shape::Map { repetition, key, value } if !self.is_null(node) => {
                self.append_items(node, *repetition, *b"{}", out, |this, out| {
                    this.append_key(key, out);
                    out.push(b':');
                    this.append(value, out);
                });
            }
            _ => {
                self.skip_cells(node);
                out.extend_from_slice(b"null");
            }
        }
    }

    pub fn append_object(&mut self, fields: &[Node], out: &mut Vec<u8>) {
        out.push(b'{');
        for (number, field) in fields.iter().enumerate() {
            out.extend((number > 0).then_some(b','));
            append_string(field.name.as_bytes(), out);
            out.push(b':');
            self.append(field, out);
        }
        out.push(b'}');
    }

    fn append_items(
        &mut self,
        node: &Node,
        repetition: u8,
        [open, close]: [u8; 2],
        out: &mut Vec<u8>,
        append_item: impl Fn(&mut Self, &mut Vec<u8>),
    ) {
        out.push(open);
        let mut is_first = true;
        while self.has_item(node, repetition, is_first) {
            out.extend((!is_first).then_some(b','));
            append_item(self, out);
            is_first = false;
        }
        out.push(close);
    }

    /// Whether the list or map at `node`, which is not null, goes on. An empty one is taken.
    pub fn has_item(&mut self, node: &Node, repetition: u8, is_first: bool) -> bool {
        if !is_first {
            return self.next_repetition(node.leaves.start) == Some(repetition);
        }
        let is_empty = self.definition(node) == Some(node.definition);
        if is_empty {
            self.skip_cells(node);
        }
        !is_empty
    }

    fn append_key(&mut self, key: &Node, out: &mut Vec<u8>) {
        if let Some(scalar) = self.scalar(key) {
            return append_scalar(&scalar, true, out);
        }
        let start = out.len();
        self.append(key, out);
        let text = out.split_off(start);
        append_string(&text, out);
    }

    /// The definition level of the next cell under `node`.
    fn definition(&self, node: &Node) -> Option<u8> {
        let leaf = node.leaves.clone().next()?;
        Some(match self.peek(leaf)?.0 {
            Cell::Value(_) => self.schema.max_level(leaf),
            Cell::Null { depth } => self.schema.max_level(leaf) - depth,
        })
    }

    /// A null or an empty list has one cell in each of its leaves.
    pub fn skip_cells(&mut self, node: &Node) {
        for leaf in node.leaves.clone() {
            if let Some((_, end)) = self.peek(leaf) {
                self.cells[leaf].start = end;
            }
        }
    }

    fn next_repetition(&self, leaf: usize) -> Option<u8> {
        let cells = &self.cells[leaf];
        cell::repetition(&self.row[..cells.end], cells.start).map(|(level, _)| level)
    }

    /// A leaf runs out of cells only in a damaged file, whose columns disagree.
    fn peek(&self, leaf: usize) -> Option<(Cell, usize)> {
        let cells = Some(&self.cells[leaf]).filter(|cells| cells.start < cells.end)?;
        let at = cell::repetition(self.row, cells.start).map_or(cells.start, |(_, at)| at);
        Some(cell::read(self.row, at))
    }
}

fn append_scalar(scalar: &Scalar, is_quoted: bool, out: &mut Vec<u8>) {
    if scalar.kind == Kind::Text {
        return append_string(scalar.bytes(), out);
    }
    // No other type's text needs an escape.
    out.extend(is_quoted.then_some(b'"'));
    scalar.append_text(out);
    out.extend(is_quoted.then_some(b'"'));
}
