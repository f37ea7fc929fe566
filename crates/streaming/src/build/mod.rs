//! Builds a job from settings.

mod code;
mod declared;
mod formats;
mod imports;
mod keying;
mod steps;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_formats::ifile::RecordTypes;
use overhand_job::input::{self, SplitRule};
use overhand_job::settings::Row;
use overhand_job::{Input, Job, Output, Partitioning, Settings, keys};
use overhand_shuffle::{Disk, Error, Result};

use crate::library::Counting;
use crate::script::{self, Script, Shared, command};
use crate::ship::Shipment;
use crate::{Types, classes, uri};
use formats::JobInput;
pub use keying::order as key_order;
use steps::Steps;

/// The streaming job that `settings` describe. Whatever is odd about it is added to `warnings`.
/// `disk` is for input whose types only its files can tell.
pub fn job(settings: &Settings, disk: &Disk, warnings: &mut Vec<String>) -> Result<Job> {
    Ok(all(settings, disk, warnings)?.job)
}

/// A job, with what a replay or a check must know of its parts.
pub struct Built {
    pub job: Job,
    pub scripts: Vec<Script>,
    pub output_types: Types,
}

pub fn all(settings: &Settings, disk: &Disk, warnings: &mut Vec<String>) -> Result<Built> {
    // Planning validates the settings again, and reports the warnings.
    settings.validate()?;
    if let Some(class) = settings.value(&keys::PROTOCOL_RESOLVER_CLASS) {
        classes::find("identifier resolver", &class, &[("IdentifierResolver", ())])?;
    }
    declared::refuse_java(settings)?;
    // Scripts are not looked for in a working folder that is on the cluster's file system.
    let is_ours = |folder: &PathBuf| {
        !(settings.placement().has_cluster_file_system && input::is_remote(folder))
    };
    let origin = settings.value(&keys::WORKING_DIR).filter(is_ours);
    let origin = input::local_path(origin.unwrap_or_else(|| ".".into()))?;
    let origin = std::path::absolute(&origin).map_err(|cause| Error::io("find", &origin, cause))?;
    let folder = output_folder(settings, &origin, disk)?;
    let source = JobInput::new(settings, warnings)?;
    let shipment = Shipment::new(settings, &origin, disk, warnings)?;
    let partition_file = keying::partition_file(settings, &shipment);
    let shared = Arc::new(Shared::new(settings, shipment, warnings));

    let mut steps = Steps { settings, disk, shared: shared.clone(), warnings, scripts: Vec::new() };
    let (mut mapper, types) = steps.mapper(&source)?;
    let (combiner, (reducer, output_types)) = match settings.or_default(&keys::REDUCES) {
        0 => (None, (Arc::new(overhand_job::Identity) as _, types)),
        _ => (steps.combiner(types)?, steps.reducer(types)?),
    };
    let scripts = std::mem::take(&mut steps.scripts);
    let only_counts = combiner.is_some() && steps.only_counts();
    let partitioning = keying::partitioning(settings, types.0, warnings)?;
    // A total order's sample must not depend on the size of a table.
    if only_counts && !matches!(partitioning, Partitioning::TotalOrder) {
        mapper = Arc::new(Counting { mapper, count: types.1 });
    }
    warnings.extend(spelt_out_tabs(settings));
    warnings.extend(declared::wrong_types(settings, types, output_types));
    let (format, lazy) = formats::output(settings, output_types)?;

    let mut typed = settings.clone();
    if let (Partitioning::TotalOrder, Some(path)) = (&partitioning, partition_file) {
        typed.set(keys::TOTAL_ORDER_PATH.name(), path.display());
    }
    typed.set(keys::MAP_OUTPUT_KEY_CLASS.name(), types.0.class());
    typed.set(keys::MAP_OUTPUT_VALUE_CLASS.name(), types.1.class());
    let paths = settings.value(&keys::INPUT_DIR).into_iter().map(Into::into).collect();
    let inputs = vec![Input { paths, format: source.format, mapper }];
    let record_types = RecordTypes { key: types.0, value: types.1 };
    let job = Job {
        api: SplitRule::OldApi,
        partitioning,
        order: keying::order(settings, types.0, warnings)?,
        combiner,
        reducer,
        private: script_arguments(settings, &origin),
        code: shared,
        open_files: script::open_files(settings),
        ..Job::new(typed, inputs, record_types, Output { folder, format, lazy })
    };
    Ok(Built { job, scripts, output_types })
}

/// What the scripts' commands give to their programs. The name of a file in `origin` is no secret.
fn script_arguments(settings: &Settings, origin: &Path) -> Vec<(String, String)> {
    let commands = [keys::MAP_COMMAND, keys::COMBINE_COMMAND, keys::REDUCE_COMMAND];
    let mut given = Vec::new();
    for command in commands.iter().filter_map(|key| settings.value(key)) {
        let words = command::split(&uri::decode_command(&command));
        let arguments = script::arguments(&words).into_iter();
        let arguments = arguments.filter(|(_, value)| !origin.join(value).exists());
        given.extend(arguments.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
    given
}

fn spelt_out_tabs(settings: &Settings) -> impl Iterator<Item = String> {
    // Field selection alone takes a regular expression, in which `\t` is a tab.
    let is_literal = |name: &str| {
        name.contains("separator")
            && Row::find(name).is_some()
            && name != keys::FIELD_SELECTION_SEPARATOR.name()
    };
    let spelt_out =
        settings.iter().filter(move |&(name, value)| is_literal(name) && value == r"\t");
    spelt_out.map(|(name, _)| {
        format!("{name} is a backslash and a `t`, as in Hadoop; for a tab, leave it unset")
    })
}

fn output_folder(settings: &Settings, origin: &Path, disk: &Disk) -> Result<PathBuf> {
    let key = keys::OUTPUT_DIR;
    let folder = settings.value(&key).ok_or_else(|| Error::invalid(format!("{key} is not set")))?;
    if settings.placement().has_cluster_file_system {
        return Ok(folder.into());
    }
    match settings.value(&keys::DEFAULT_FS) {
        Some(name) if name != "local" && !name.starts_with("file:") => {
            Err(Error::invalid(format!(
                "cannot use {name} as the file system ({}): only YARN jobs reach any but file:///",
                keys::DEFAULT_FS
            )))
        }
        _ if input::is_remote(&folder) => input::locate(folder, disk),
        _ => uri::local_path(&folder, origin),
    }
}
