//! Settings that name classes, but from which no step of the job is built.

use overhand_job::{Settings, keys};
use overhand_shuffle::{Error, Result};

use crate::Types;

/// Settings that choose what is read and how. Ignoring one would give another result.
const JAVA_ONLY: [&str; 6] = [
    "mapreduce.input.pathFilter.class",
    "mapred.input.pathFilter.class",
    "mapreduce.input.multipleinputs.dir.formats",
    "mapred.input.dir.formats",
    "mapreduce.input.multipleinputs.dir.mappers",
    "mapred.input.dir.mappers",
];

pub fn refuse_java(settings: &Settings) -> Result<()> {
    JAVA_ONLY.iter().try_for_each(|name| match settings.get(name) {
        None => Ok(()),
        Some(class) => Err(Error::invalid(format!(
            "{name} ({class}) needs a Java class that overhand lacks; choose the files with -input"
        ))),
    })
}

/// A warning for each declared type that the mapper or the job does not give.
pub fn wrong_types(settings: &Settings, mapped: Types, output: Types) -> Vec<String> {
    let declarations = [
        (keys::MAP_OUTPUT_KEY_CLASS, mapped.0),
        (keys::MAP_OUTPUT_VALUE_CLASS, mapped.1),
        (keys::OUTPUT_KEY_CLASS, output.0),
        (keys::OUTPUT_VALUE_CLASS, output.1),
    ];
    let warnings = declarations.into_iter().filter_map(|(key, given)| {
        let declared = settings.value(&key).filter(|&declared| declared != given)?;
        Some(format!(
            "{key} is {}, but the job gives {} there, and nothing is converted",
            declared.class(),
            given.class()
        ))
    });
    warnings.collect()
}
