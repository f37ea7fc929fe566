//! Joining CSV records: the left one's bytes, then the right one's.

use std::sync::Arc;

use overhand_storage::Result;

use super::{CsvTable, Dialect, LineEnd};
use crate::text::{BOM, without_line_end};
use crate::{Joined, Joiner, Layout, names};

pub(super) fn prepare(left: &CsvTable, right: &mut CsvTable) -> Joined {
    if !left.columns.is_empty() {
        right.dialect = left.dialect;
    }
    let mut shared: Vec<_> = left.key.iter().copied().zip(right.key.iter().copied()).collect();
    shared.retain(|&(l, r)| names::fold(&left.columns[l]) == names::fold(&right.columns[r]));
    let joiner = CsvJoiner {
        dialect: right.dialect,
        left_width: left.columns.len(),
        right_kept: (0..right.columns.len()).filter(|at| !is_shared(&shared, *at)).count(),
        shared_end: shared.iter().map(|(_, right)| right + 1).max().unwrap_or(0),
        shared,
    };

    let mut header = if left.has_bom { BOM.to_vec() } else { Vec::new() };
    if !(left.header.is_empty() && right.header.is_empty()) {
        let mut kept = right.columns.iter().enumerate().collect::<Vec<_>>();
        kept.retain(|(at, _)| !is_shared(&joiner.shared, *at));
        let kept: Vec<_> = kept.into_iter().map(|(_, name)| name).collect();
        joiner.append_left(Some(&left.header), None, &mut header);
        for name in names::without_clashes(&left.columns, &kept) {
            joiner.dialect.append_text(name.as_bytes(), &mut header);
            header.push(joiner.dialect.delimiter);
        }
        joiner.end_record(&mut header);
    }
    Joined { joiner: Arc::new(joiner), layout: Layout::Text { header } }
}

fn is_shared(shared: &[(usize, usize)], right_column: usize) -> bool {
    shared.iter().any(|&(_, right)| right == right_column)
}

/// Each part that it appends ends with a delimiter, and the last of those becomes the line's end.
struct CsvJoiner {
    dialect: Dialect,
    left_width: usize,
    /// The left and right column of each key field that has one name on both sides.
    shared: Vec<(usize, usize)>,
    /// The right columns from this one on are all kept.
    shared_end: usize,
    right_kept: usize,
}

impl CsvJoiner {
    #[inline]
    fn append_left(&self, left: Option<&[u8]>, right: Option<&[u8]>, out: &mut Vec<u8>) {
        if let Some(left) = left.filter(|_| self.left_width > 0) {
            return self.append(without_line_end(left), out);
        }
        for column in 0..self.left_width {
            let source = self.shared.iter().find(|&&(left, _)| left == column).zip(right);
            let field = source.and_then(|(&(_, at), right)| self.dialect.fields(right).nth(at));
            self.append(field.unwrap_or_default(), out);
        }
    }

    #[inline]
    fn append_right(&self, right: Option<&[u8]>, out: &mut Vec<u8>) {
        let Some(right) = right else {
            return out.resize(out.len() + self.right_kept, self.dialect.delimiter);
        };
        let mut fields = self.dialect.fields(right);
        for (column, field) in fields.by_ref().take(self.shared_end).enumerate() {
            if !is_shared(&self.shared, column) {
                self.append(field, out);
            }
        }
        if let Some(rest) = fields.rest() {
            self.append(rest, out);
        }
    }

    #[inline]
    fn append(&self, fields: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(fields);
        out.push(self.dialect.delimiter);
    }

    #[inline]
    fn end_record(&self, out: &mut Vec<u8>) {
        out.pop();
        if self.dialect.line_end == LineEnd::CrLf {
            out.push(b'\r');
        }
        out.push(self.dialect.line_end.last_byte());
    }
}

impl Joiner for CsvJoiner {
    fn join(&self, left: Option<&[u8]>, right: Option<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
        self.append_left(left, right, out);
        self.append_right(right, out);
        self.end_record(out);
        Ok(())
    }
}
