//! The schema of a join, and its rows: the left row's cells, then the right row's.

use std::cell::RefCell;
use std::ops::Range;

use overhand_storage::Result;

use super::cell;
use super::json::Buffers;
use super::schema::{JoinedField, Kind, Node, Schema, Shape};
use super::text::TextFormat;
use crate::{JoinKind, Joiner, names};

/// One side of a join.
pub struct Side<'a> {
    pub schema: &'a Schema,
    pub keys: Vec<&'a Node>,
}

impl Side<'_> {
    /// The number of a key field among the top-level fields, if it is one.
    fn top_level(&self, key: &Node) -> Option<usize> {
        self.schema.fields.iter().position(|field| std::ptr::eq(field, key))
    }
}

pub struct RowJoiner {
    pub schema: Schema,
    /// For each left leaf, the right leaf that stands in for it where there is no left row.
    stand_ins: Vec<Option<usize>>,
    /// The right leaves that are left out, in order.
    dropped: Vec<Range<usize>>,
    text: Option<TextFormat>,
}

impl RowJoiner {
    pub fn new(left: &Side, right: &Side, kind: JoinKind, text: Option<TextFormat>) -> Self {
        let (may_lack_left, may_lack_right) = (kind == JoinKind::Outer, kind != JoinKind::Inner);
        let field = |schema, may_be_absent| {
            move |(index, name)| JoinedField { schema, index, name, may_be_absent }
        };
        let left_names: Vec<_> = left.schema.fields.iter().map(|it| it.name.as_str()).collect();
        let fields = left_names.iter().copied().enumerate().map(field(left.schema, may_lack_left));
        let mut fields: Vec<_> = fields.collect();
        let mut stand_ins = vec![None; left.schema.leaves.num_columns()];
        let mut is_kept = vec![true; right.schema.fields.len()];

        for (&ours, &theirs) in left.keys.iter().zip(&right.keys) {
            let Some((at, other)) = left.top_level(ours).zip(right.top_level(theirs)) else {
                continue;
            };
            if names::fold(&ours.name) != names::fold(&theirs.name) {
                continue;
            }
            if may_lack_left {
                match holds_both(ours, theirs) {
                    Some(Holder::Left) => {}
                    Some(Holder::Right) => {
                        (fields[at].schema, fields[at].index) = (right.schema, other)
                    }
                    // Neither column could hold the other's values, so both stay.
                    None => continue,
                }
                stand_ins[ours.leaves.start] = Some(theirs.leaves.start);
            }
            is_kept[other] = false;
        }

        let (kept, dropped): (Vec<_>, Vec<_>) =
            right.schema.fields.iter().enumerate().partition(|&(index, _)| is_kept[index]);
        let right_names: Vec<_> = kept.iter().map(|(_, field)| &field.name).collect();
        let right_names = names::without_clashes(&left_names, &right_names);
        let kept = kept.iter().map(|&(index, _)| index).zip(right_names.iter().map(String::as_str));
        fields.extend(kept.map(field(right.schema, may_lack_right)));
        let dropped = dropped.iter().map(|(_, field)| field.leaves.clone()).collect();
        Self {
            schema: Schema::joined(left.schema, right.schema, &fields),
            stand_ins,
            dropped,
            text,
        }
    }

    fn join_cells(&self, left: Option<&[u8]>, right: Option<&[u8]>, out: &mut Vec<u8>) {
        let push_absent =
            |out: &mut Vec<u8>, leaf| cell::push_null(out, self.schema.max_level(leaf));
        match left {
            Some(left) => out.extend_from_slice(left),
            None => {
                for (leaf, stand_in) in self.stand_ins.iter().enumerate() {
                    match right.zip(*stand_in) {
                        Some((right, other)) => {
                            let start = skip_columns(right, 0, other);
                            out.extend_from_slice(&right[start..cell::column_end(right, start)]);
                        }
                        None => push_absent(out, leaf),
                    }
                }
            }
        }
        let Some(right) = right else {
            let leaves = self.stand_ins.len()..self.schema.leaves.num_columns();
            return leaves.for_each(|leaf| push_absent(out, leaf));
        };
        let (mut leaf, mut at) = (0, 0);
        for dropped in &self.dropped {
            let end = skip_columns(right, at, dropped.start - leaf);
            out.extend_from_slice(&right[at..end]);
            (leaf, at) = (dropped.end, skip_columns(right, end, dropped.len()));
        }
        out.extend_from_slice(&right[at..]);
    }
}

impl Joiner for RowJoiner {
    fn join(&self, left: Option<&[u8]>, right: Option<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
        thread_local!(static BUFFERS: RefCell<(Vec<u8>, Buffers)> = RefCell::default());
        match self.text {
            None => self.join_cells(left, right, out),
            Some(text) => BUFFERS.with_borrow_mut(|(row, buffers)| {
                self.join_cells(left, right, row);
                text.append(&self.schema, row, buffers, out);
                row.clear();
                row.shrink_to(256 << 10);
            }),
        }
        Ok(())
    }
}

fn skip_columns(row: &[u8], at: usize, columns: usize) -> usize {
    (0..columns).fold(at, |at, _| cell::column_end(row, at))
}

enum Holder {
    Left,
    Right,
}

/// Which side's type can hold the cells of both.
fn holds_both(left: &Node, right: &Node) -> Option<Holder> {
    let (&Shape::Value(left), &Shape::Value(right)) = (&left.shape, &right.shape) else {
        return None;
    };
    let holds = |wide, narrow| match (wide, narrow) {
        (_, Kind::Null) => true,
        (Kind::Int { bits, signed: true }, Kind::Int { bits: less, signed: true }) => bits >= less,
        (Kind::Decimal { precision, scale }, Kind::Decimal { precision: less, scale: same }) => {
            precision >= less && scale == same
        }
        _ => wide == narrow,
    };
    holds(left, right).then_some(Holder::Left).or(holds(right, left).then_some(Holder::Right))
}
