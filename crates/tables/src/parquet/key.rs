//! Finds key fields in a schema, and reads them from rows.

use overhand_storage::Result;
use parquet::file::metadata::SortingColumn;

use super::cell::{self, Cell};
use super::json::{Assembler, Buffers};
use super::read::RowCells;
use super::scalar::Scalar;
use super::schema::{Kind, Node, Schema, Shape};
use crate::{FieldKind, KeyField, ReadOptions, Value, names};

/// The field that `name` means among `fields`: one with that very name, dots and all, or else one
/// inside a struct.
pub fn find<'a>(name: &str, fields: &'a [Node]) -> Result<Option<&'a Node>> {
    let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
    if let Some(index) = names::find(name, &names)? {
        return Ok(Some(&fields[index]));
    }
    for (dot, _) in name.match_indices('.') {
        if let Some(index) = names::find(&name[..dot], &names)?
            && let Shape::Struct(inner) = &fields[index].shape
            && let Some(found) = find(&name[dot + 1..], inner)?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The fields that `options` ask for. `table` names the input in an error.
pub fn find_all<'a>(
    schema: &'a Schema,
    options: &ReadOptions,
    table: &str,
) -> Result<Vec<&'a Node>> {
    let unknown = |name| names::unknown(name, &paths(&schema.fields), table);
    let find = |name| find(name, &schema.fields)?.ok_or_else(|| unknown(name));
    options.fields.iter().map(|spec| find(&spec.name)).collect()
}

/// The names by which fields can be asked for.
fn paths(fields: &[Node]) -> Vec<String> {
    let of_field = |field: &Node| match &field.shape {
        Shape::Struct(inner) => {
            paths(inner).iter().map(|it| format!("{}.{it}", field.name)).collect()
        }
        _ => vec![field.name.clone()],
    };
    fields.iter().flat_map(of_field).collect()
}

/// The leading key fields whose order is the one that Parquet defines for their column.
pub fn sorting_columns(keys: &[&Node], options: &ReadOptions) -> Vec<SortingColumn> {
    let columns = keys.iter().zip(&options.fields).map_while(|(node, spec)| {
        let Shape::Value(kind) = node.shape else { return None };
        let own_kind = match kind {
            Kind::Int { .. } | Kind::Decimal { .. } | Kind::Float { .. } => FieldKind::Number,
            Kind::Date | Kind::Timestamp { .. } | Kind::Int96 => FieldKind::Date(None),
            Kind::Bool => FieldKind::Own,
            // Text that is taken for a null goes last, where Parquet's order does not put it.
            Kind::Text | Kind::Bytes { .. } | Kind::Uuid | Kind::Time(_) => {
                options.notation.nulls.is_empty().then_some(FieldKind::Text)?
            }
            Kind::Null | Kind::Interval => return None,
        };
        (spec.kind == FieldKind::Own || spec.kind == own_kind).then_some(SortingColumn {
            column_idx: node.leaves.start as i32,
            descending: spec.descending,
            nulls_first: false,
        })
    });
    columns.collect()
}

pub struct KeyReader {
    fields: Vec<(Node, KeyField)>,
    buffers: Buffers,
}

impl KeyReader {
    pub fn new(keys: &[&Node], options: &ReadOptions) -> Result<Self> {
        let field = |(&node, spec): (&&Node, _)| {
            Ok((node.clone(), KeyField::new(spec, &options.notation)?))
        };
        let fields = keys.iter().zip(&options.fields).map(field).collect::<Result<_>>()?;
        Ok(Self { fields, buffers: Buffers::default() })
    }

    /// Returns whether any field is null, or why one cannot be read as the user asked.
    #[inline]
    pub fn append(
        &mut self,
        schema: &Schema,
        row: RowCells,
        key: &mut Vec<u8>,
    ) -> Result<bool, String> {
        let (mut has_null, Buffers { cells, text }) = (false, &mut self.buffers);
        for (node, field) in &self.fields {
            let value = match node.shape {
                Shape::Value(kind) => {
                    match cell::read(row.bytes, row.starts[node.leaves.start]).0 {
                        Cell::Value(range) => {
                            Scalar { kind, row: row.bytes, range }.key_value(text)
                        }
                        Cell::Null { .. } => Value::Null,
                    }
                }
                _ => nested(Assembler::new(schema, row.bytes, cells), node, text),
            };
            has_null |= field.append(value, key)?;
        }
        Ok(has_null)
    }
}

fn nested<'a>(mut values: Assembler, node: &Node, json: &'a mut Vec<u8>) -> Value<'a> {
    if values.is_null(node) {
        return Value::Null;
    }
    json.clear();
    values.append(node, json);
    Value::Nested(json)
}
