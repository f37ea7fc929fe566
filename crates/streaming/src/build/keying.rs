//! How the job's keys are partitioned and ordered.

use std::path::PathBuf;
use std::sync::Arc;

use overhand_formats::Writable;
use overhand_job::input::is_remote;
use overhand_job::settings::Key;
use overhand_job::{Partitioning, Settings, keys};
use overhand_shuffle::{Error, KeyOrder, Result};

use crate::classes;
use crate::keyfield::{KeyFieldOrder, KeyFieldPartitioner};
use crate::library::{BinaryPartitioner, Decreasing};
use crate::ship::Shipment;

#[derive(Clone, Copy, PartialEq)]
enum PartitionerClass {
    Hash,
    KeyField,
    TotalOrder,
    Binary,
}

const PARTITIONERS: &[(&str, PartitionerClass)] = &[
    ("HashPartitioner", PartitionerClass::Hash),
    ("KeyFieldBasedPartitioner", PartitionerClass::KeyField),
    ("TotalOrderPartitioner", PartitionerClass::TotalOrder),
    ("BinaryPartitioner", PartitionerClass::Binary),
];

#[derive(Clone, Copy, PartialEq)]
enum ComparatorClass {
    /// A comparator that gives the natural order of this key type.
    Of(Writable),
    KeyField,
    Decreasing,
}

const COMPARATORS: &[(&str, ComparatorClass)] = &[
    ("KeyFieldBasedComparator", ComparatorClass::KeyField),
    ("LongWritable$DecreasingComparator", ComparatorClass::Decreasing),
];

pub fn partitioning(
    settings: &Settings,
    key: Writable,
    warnings: &mut Vec<String>,
) -> Result<Partitioning> {
    let name = settings.get(keys::PARTITIONER_CLASS.name()).unwrap_or("HashPartitioner");
    let class = classes::find("partitioner", name, PARTITIONERS)?;
    let options = [keys::KEY_PARTITIONER_OPTIONS.name(), keys::KEY_PARTITIONER_FIELDS.name()];
    if let Some(option) = options.iter().find(|option| settings.get(option).is_some())
        && class != PartitionerClass::KeyField
    {
        warnings.push(format!(
            "{option} has no effect without -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
        ));
    }
    Ok(match class {
        PartitionerClass::Hash => Partitioning::Hash,
        PartitionerClass::TotalOrder => Partitioning::TotalOrder,
        PartitionerClass::KeyField => {
            Partitioning::Custom(Arc::new(KeyFieldPartitioner::new(settings, key, warnings)?))
        }
        PartitionerClass::Binary => Partitioning::Custom(Arc::new(BinaryPartitioner {
            left: settings.or_default(&keys::BINARY_PARTITIONER_LEFT),
            right: settings.or_default(&keys::BINARY_PARTITIONER_RIGHT),
        })),
    })
}

/// The partition file, if the job ships it or it lies in the job's working folder.
pub fn partition_file(settings: &Settings, shipment: &Shipment) -> Option<PathBuf> {
    let name = settings.value(&keys::TOTAL_ORDER_PATH).unwrap_or_else(|| "_partition.lst".into());
    let remote =
        || shipment.sources().find(|&(shipped, source)| name == shipped && is_remote(source));
    let local = shipment.source_of(&name).filter(|path| path.exists());
    local.or_else(|| remote().map(|(_, source)| source.to_owned()))
}

/// The order that the job's sort comparator gives to keys of this type.
pub fn order(settings: &Settings, key: Writable, warnings: &mut Vec<String>) -> Result<KeyOrder> {
    // Streaming has Hadoop's old API, which groups by comparing whole keys as objects, and none of
    // these classes changes that comparison.
    for grouping in [keys::GROUP_COMPARATOR_CLASS, keys::COMBINER_GROUP_COMPARATOR_CLASS] {
        if comparator(settings, &grouping)? == Some(ComparatorClass::KeyField) {
            warnings.push(format!(
                "{grouping} has no effect, as in Hadoop: a group's keys are always equal"
            ));
        }
    }
    let class_key = keys::KEY_COMPARATOR_CLASS;
    let class = comparator(settings, &class_key)?.unwrap_or(ComparatorClass::Of(key));
    if settings.is_set(&keys::KEY_COMPARATOR_OPTIONS) && class != ComparatorClass::KeyField {
        warnings.push(format!(
            "{} has no effect without -D {class_key}=\
             org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator",
            keys::KEY_COMPARATOR_OPTIONS
        ));
    }
    match (class, key) {
        (ComparatorClass::Of(own), _) if own == key => Ok(KeyOrder::of(key)),
        (ComparatorClass::Decreasing, Writable::Long) => {
            Ok(KeyOrder::Derived(Arc::new(Decreasing)))
        }
        (ComparatorClass::KeyField, Writable::Text) => {
            let order = KeyFieldOrder::new(settings, warnings)?;
            Ok(order.map_or(KeyOrder::Bytes, |order| KeyOrder::Derived(Arc::new(order))))
        }
        _ => Err(Error::invalid(format!(
            "the comparator {} cannot order the mapper's keys, which are {}",
            settings.value(&class_key).unwrap_or_default(),
            key.class()
        ))),
    }
}

fn comparator(settings: &Settings, key: &Key<String>) -> Result<Option<ComparatorClass>> {
    let Some(class) = settings.value(key) else { return Ok(None) };
    match class.trim().strip_suffix("$Comparator").and_then(Writable::from_class) {
        Some(writable) => Ok(Some(ComparatorClass::Of(writable))),
        None => classes::find("comparator", &class, COMPARATORS).map(Some),
    }
}
