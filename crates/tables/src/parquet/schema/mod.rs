//! A table's Parquet schema, and the metadata that goes with it.

mod kind;
mod node;
mod unify;

use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use overhand_storage::{Error, Result};
use parquet::basic::Repetition;
use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
    RowGroupMetaData,
};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

pub use kind::{Kind, fixed_len};
pub use node::{Node, Shape};
pub use unify::FileColumn;

use super::cell;

/// Readers trust the statistics of strings only if this has the form that they can parse.
const CREATED_BY: &str =
    concat!("overhand version ", env!("CARGO_PKG_VERSION"), " (build release)");

/// Metadata in which a library repeats the schema. Its readers trust that copy, so it must go when
/// the columns change.
const SCHEMA_COPIES: [&str; 7] = [
    "ARROW:schema",
    "avro.schema",
    "huggingface",
    "iceberg.schema",
    "org.apache.spark.sql.parquet.row.metadata",
    "pandas",
    "parquet.avro.schema",
];

#[derive(Clone, Debug)]
pub struct Schema {
    pub leaves: SchemaDescPtr,
    pub fields: Vec<Node>,
    pub metadata: Vec<KeyValue>,
}

/// A top-level field of one side, as it appears in a join.
pub struct JoinedField<'a> {
    pub schema: &'a Schema,
    pub index: usize,
    pub name: &'a str,
    pub may_be_absent: bool,
}

impl Schema {
    pub fn of_file(path: &Path, footer: &FileMetaData) -> Result<Self> {
        let leaves = footer.schema_descr_ptr();
        // A join may add a level.
        let limit = cell::MAX_LEVEL - 1;
        if let Some(deep) = leaves.columns().iter().find(|it| it.max_def_level() > limit.into()) {
            return Err(Error::invalid(format!(
                "column {} of {} is nested more than {limit} levels deep",
                deep.path(),
                path.display()
            )));
        }
        if leaves.num_columns() == 0 {
            return Err(Error::invalid(format!("{} has no columns", path.display())));
        }
        let metadata = footer.key_value_metadata().cloned().unwrap_or_default();
        Ok(Self { fields: node::fields(leaves.root_schema()), leaves, metadata })
    }

    pub fn new(root: TypePtr, metadata: Vec<KeyValue>) -> Self {
        let fields = node::fields(&root);
        Self { leaves: Arc::new(SchemaDescriptor::new(root)), fields, metadata }
    }

    /// The schema for the rows of this one's files, the first of which is `first`, and of `path`.
    pub fn unified(self, first: &Path, other: &Self, path: &Path) -> Result<Self> {
        let ours = self.leaves.root_schema_ptr();
        let root = unify::unify(&ours, &other.leaves.root_schema_ptr()).map_err(|it| {
            Error::invalid(format!(
                "the files' schemas differ: column {:?} is {} in {}, but {} in {}",
                it.path.join("."),
                it.ours,
                first.display(),
                it.theirs,
                path.display()
            ))
        })?;
        if root == ours {
            return Ok(self);
        }
        let kinds = self.kinds();
        let mut both = Self::new(root, self.metadata);
        if both.kinds() != kinds {
            both.drop_schema_copies();
        }
        Ok(both)
    }

    /// The schema of a join of `left` and `right`, with the metadata of both.
    pub fn joined(left: &Self, right: &Self, fields: &[JoinedField]) -> Self {
        let is_new = |entry: &&KeyValue| left.metadata.iter().all(|it| it.key != entry.key);
        let metadata = left.metadata.iter().chain(right.metadata.iter().filter(is_new));
        let metadata = metadata.cloned().collect();
        let fields = fields.iter().map(|&JoinedField { schema, index, name, may_be_absent }| {
            let field = &schema.leaves.root_schema().get_fields()[index];
            let repetition = match node::repetition(field) {
                Repetition::REQUIRED if may_be_absent => Repetition::OPTIONAL,
                other => other,
            };
            let children = if field.is_group() { field.get_fields().to_vec() } else { Vec::new() };
            rebuilt(field, name, repetition, children)
        });
        let root = Type::group_type_builder("schema").with_fields(fields.collect()).build();
        let mut schema = Self::new(Arc::new(root.expect("any fields make a group")), metadata);
        schema.drop_schema_copies();
        schema
    }

    /// Where each leaf is in a file, or `None` if the file's rows do not fit this schema.
    pub fn columns_in(&self, file: &SchemaDescriptor) -> Option<Vec<FileColumn>> {
        unify::file_columns(&self.leaves.root_schema_ptr(), &file.root_schema_ptr())
    }

    /// The footer of a file that has this schema.
    pub fn footer(&self, row_groups: Vec<RowGroupMetaData>) -> ParquetMetaData {
        let rows = row_groups.iter().map(RowGroupMetaData::num_rows).sum();
        let metadata = Some(self.metadata.clone()).filter(|it| !it.is_empty());
        let writer = Some(CREATED_BY.to_owned());
        let file = FileMetaData::new(1, rows, writer, metadata, self.leaves.clone(), None);
        ParquetMetaData::new(file, row_groups)
    }

    /// The highest definition level of a leaf.
    pub fn max_level(&self, leaf: usize) -> u8 {
        self.leaves.columns()[leaf].max_def_level() as u8
    }

    fn kinds(&self) -> Vec<Kind> {
        self.leaves.columns().iter().map(|leaf| Kind::of(leaf.self_type())).collect()
    }

    fn drop_schema_copies(&mut self) {
        self.metadata.retain(|entry| !SCHEMA_COPIES.contains(&entry.key.as_str()));
    }
}

/// A schema reaches a cluster's workers as the footer of a file without rows.
impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (mut bytes, footer) = (Vec::new(), self.footer(Vec::new()));
        ParquetMetaDataWriter::new(&mut bytes, &footer).finish().map_err(ser::Error::custom)?;
        BASE64_STANDARD.encode(bytes).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes =
            BASE64_STANDARD.decode(String::deserialize(from)?).map_err(de::Error::custom)?;
        let footer = ParquetMetaDataReader::decode_metadata(&bytes).map_err(de::Error::custom)?;
        Self::of_file(Path::new("the job's schema"), footer.file_metadata())
            .map_err(de::Error::custom)
    }
}

/// A copy of `model` with another name and repetition and, if it is a group, other fields.
fn rebuilt(model: &Type, name: &str, repetition: Repetition, fields: Vec<TypePtr>) -> TypePtr {
    let info = model.get_basic_info();
    let (id, logical) = (info.has_id().then(|| info.id()), info.logical_type_ref().cloned());
    let built = match *model {
        Type::PrimitiveType { physical_type, type_length, scale, precision, .. } => {
            Type::primitive_type_builder(name, physical_type)
                .with_repetition(repetition)
                .with_converted_type(info.converted_type())
                .with_logical_type(logical)
                .with_length(type_length)
                .with_precision(precision)
                .with_scale(scale)
                .with_id(id)
                .build()
        }
        Type::GroupType { .. } => {
            let group = Type::group_type_builder(name)
                .with_converted_type(info.converted_type())
                .with_logical_type(logical)
                .with_fields(fields)
                .with_id(id);
            // The root has no repetition.
            if info.has_repetition() { group.with_repetition(repetition) } else { group }.build()
        }
    };
    Arc::new(built.expect("the same builder accepted the model"))
}
