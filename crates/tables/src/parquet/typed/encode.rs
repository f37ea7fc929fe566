//! Takes a serde value apart into the cells of its leaf columns.

use std::sync::Arc;

use overhand_job::output::OutputFormat;
use overhand_storage::{Error, Result};
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{Type, TypePtr};
use serde::Serialize;

use crate::job::{PartRules, RecordOutput};
use crate::parquet::cell;
use crate::parquet::schema::{Kind, Node, Schema, Shape};
use crate::parquet::write::ParquetEncoding;
use crate::typed::{Content, DataType};
use crate::{Format, Layout};

/// Makes the rows of Parquet files that have one schema.
#[derive(Clone)]
pub struct ParquetRows(Schema);

impl ParquetRows {
    /// `record` must be a struct.
    pub fn new(record: &DataType) -> Result<Self> {
        let DataType::Struct(fields) = record else {
            return Err(Error::invalid("a Parquet row must have named fields"));
        };
        let root = children(fields)
            .and_then(|it| Type::group_type_builder("schema").with_fields(it).build());
        Ok(Self(Schema::new(Arc::new(root.map_err(Error::user)?), Vec::new())))
    }

    pub fn layout(&self) -> Layout {
        Layout::Encoded(Arc::new(ParquetEncoding { schema: self.0.clone(), sorting: Vec::new() }))
    }

    /// The output of a job whose values are these rows.
    pub fn output_format(&self) -> OutputFormat {
        let rules = PartRules { format: Format::Parquet, codec: None, size: None };
        RecordOutput::format(self.layout(), &rules)
    }

    pub fn append(&self, record: &impl Serialize, out: &mut Vec<u8>) -> Result<(), String> {
        let record = Content::serialize(record)?;
        for (node, value) in self.0.fields.iter().zip(Content::of(&record).fields(&self.0.fields)?)
        {
            for leaf in node.leaves.clone() {
                let mut column = Column { leaf, max_level: self.0.max_level(leaf), out };
                let appended = column.append(node, value, 0);
                appended.map_err(|cause| format!("the field {:?}: {cause}", node.name))?;
            }
        }
        Ok(())
    }
}

impl AsRef<str> for Node {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

fn children(fields: &[(String, DataType)]) -> Result<Vec<TypePtr>, ParquetError> {
    fields.iter().map(|(name, data_type)| field(name, data_type, Repetition::REQUIRED)).collect()
}

fn field(
    name: &str,
    data_type: &DataType,
    repetition: Repetition,
) -> Result<TypePtr, ParquetError> {
    let leaf = |physical| Type::primitive_type_builder(name, physical).with_repetition(repetition);
    let group = |name, repetition| Type::group_type_builder(name).with_repetition(repetition);
    let collection = |logical, items_name, parts| {
        let items = group(items_name, Repetition::REPEATED).with_fields(parts).build()?;
        group(name, repetition)
            .with_logical_type(Some(logical))
            .with_fields(vec![items.into()])
            .build()
    };
    let part = |name, data_type| field(name, data_type, Repetition::REQUIRED);
    let built = match data_type {
        DataType::Optional(inner) => return field(name, inner, Repetition::OPTIONAL),
        DataType::Bool => leaf(Physical::BOOLEAN).build(),
        &DataType::Int { bits, signed } => {
            let physical = if bits > 32 { Physical::INT64 } else { Physical::INT32 };
            leaf(physical).with_converted_type(int_type(bits, signed)).build()
        }
        DataType::Float { bits: 32 } => leaf(Physical::FLOAT).build(),
        DataType::Float { .. } => leaf(Physical::DOUBLE).build(),
        DataType::Text => {
            leaf(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String)).build()
        }
        DataType::Bytes => leaf(Physical::BYTE_ARRAY).build(),
        DataType::List(item) => collection(LogicalType::List, "list", vec![part("element", item)?]),
        DataType::Map(value) => {
            let parts = vec![part("key", &DataType::Text)?, part("value", value)?];
            collection(LogicalType::Map, "key_value", parts)
        }
        DataType::Struct(fields) => group(name, repetition).with_fields(children(fields)?).build(),
    };
    built.map(Arc::new)
}

fn int_type(bits: u8, signed: bool) -> ConvertedType {
    match (bits, signed) {
        (8, true) => ConvertedType::INT_8,
        (16, true) => ConvertedType::INT_16,
        (_, true) => ConvertedType::NONE,
        (8, false) => ConvertedType::UINT_8,
        (16, false) => ConvertedType::UINT_16,
        (32, false) => ConvertedType::UINT_32,
        (_, false) => ConvertedType::UINT_64,
    }
}

/// The cells of one leaf column of one row.
struct Column<'a> {
    leaf: usize,
    max_level: u8,
    out: &'a mut Vec<u8>,
}

impl Column<'_> {
    /// Appends the part of `value` that lies in this column. `level` is the definition level around `node`.
    fn append(&mut self, node: &Node, value: Content, level: u8) -> Result<(), String> {
        match (&node.shape, value) {
            (_, Content::Null) if node.definition > level => {
                cell::push_null(self.out, self.max_level - level);
                Ok(())
            }
            (_, Content::Null) => Err("a value is missing".to_owned()),
            (Shape::Value(kind), _) => self.append_scalar(*kind, value),
            (Shape::Struct(fields), _) => {
                let mut fields = fields.iter().zip(value.fields(fields)?);
                let (field, value) = fields
                    .find(|(it, _)| it.leaves.contains(&self.leaf))
                    .expect("a leaf is in a field");
                self.append(field, value, node.definition)
            }
            (Shape::List { repetition, item }, Content::List(items)) => {
                self.append_items(node, *repetition, item, items.iter().map(Content::of))
            }
            (Shape::Map { repetition, key, value }, Content::Map(entries)) => {
                let is_key = key.leaves.contains(&self.leaf);
                let parts =
                    entries.iter().map(|it| Content::of(if is_key { &it.0 } else { &it.1 }));
                self.append_items(node, *repetition, if is_key { key } else { value }, parts)
            }
            _ => Err(format!("{} does not fit a column of lists or maps", value.description())),
        }
    }

    fn append_items<'v>(
        &mut self,
        collection: &Node,
        repetition: u8,
        node: &Node,
        items: impl ExactSizeIterator<Item = Content<'v>>,
    ) -> Result<(), String> {
        if items.len() == 0 {
            cell::push_null(self.out, self.max_level - collection.definition);
        }
        items.enumerate().try_for_each(|(number, item)| {
            if number > 0 {
                cell::push_repetition(self.out, repetition);
            }
            self.append(node, item, collection.definition + 1)
        })
    }

    fn append_scalar(&mut self, kind: Kind, value: Content) -> Result<(), String> {
        let out = &mut *self.out;
        match (kind, value) {
            (Kind::Bool, Content::Bool(truth)) => cell::push_int(out, truth.into()),
            (Kind::Int { bits, signed }, Content::Int(number)) => {
                let least = if signed { -1 << (bits - 1) } else { 0 };
                if !(least..least + (1 << bits)).contains(&number) {
                    return Err(format!("{number} does not fit a column of {kind}"));
                }
                // Parquet stores an unsigned integer as the signed one with the same bits.
                cell::push_int(out, if bits > 32 { number as i64 } else { (number as i32).into() });
            }
            (Kind::Float { bits: 32 }, Content::Float32(it)) => {
                cell::push_bytes(out, &it.to_le_bytes())
            }
            (Kind::Float { bits: 64 }, Content::Float64(it)) => {
                cell::push_bytes(out, &it.to_le_bytes())
            }
            (Kind::Float { bits: 64 }, Content::Int(it)) if it as f64 as i128 == it => {
                cell::push_bytes(out, &(it as f64).to_le_bytes());
            }
            (Kind::Text, Content::Text(text)) => cell::push_bytes(out, text.as_bytes()),
            (Kind::Text, Content::Char(it)) => {
                cell::push_bytes(out, it.encode_utf8(&mut [0; 4]).as_bytes())
            }
            (Kind::Bytes { .. }, Content::Bytes(bytes)) => cell::push_bytes(out, bytes),
            _ => return Err(format!("{} does not fit a column of {kind}", value.description())),
        }
        Ok(())
    }
}
