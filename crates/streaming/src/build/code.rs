//! The files that a streaming job's tasks depend on, so that a resume notices when one changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use overhand_job::settings::Key;
use overhand_job::{Code, Facts, Settings, keys};
use overhand_storage::uri::is_remote;
use overhand_storage::{Disk, tree};

use super::imports::{NamedScript, mentioned};
use crate::script::{Shared, named_files};
use crate::uri;

/// Files, by the words that a message would name them with.
type Files = BTreeMap<String, PathBuf>;

impl Code for Shared {
    fn describe(&self, settings: &Settings, all: &mut Facts, reducers: &mut Facts) {
        let disk = all.disk().clone();
        let command = |key: &Key<String>| settings.value(key).map(|it| uri::decode_command(&it));
        let (mut of_maps, mut of_reducer) = (CommandFiles::default(), CommandFiles::default());
        of_maps
            .add(named_files(&command(&keys::MAP_COMMAND).unwrap_or_default(), self, true), &disk);
        of_maps.add(
            named_files(&command(&keys::COMBINE_COMMAND).unwrap_or_default(), self, true),
            &disk,
        );
        of_reducer.add(
            named_files(&command(&keys::REDUCE_COMMAND).unwrap_or_default(), self, false),
            &disk,
        );
        let mut shipped = Files::new();
        for (name, source) in self.shipment.sources() {
            list(name.as_ref(), source, &mut BTreeSet::new(), &mut shipped);
            if is_remote(source) && disk.status(source).is_ok_and(|it| it.is_folder) {
                for file in tree::files(&disk, source).unwrap_or_default() {
                    let name = Path::new(name).join(&file);
                    list(&name, &source.join(&file), &mut BTreeSet::new(), &mut shipped);
                }
            }
        }

        // A map may open any shipped or neighbouring file. The exception is a file that the
        // reducer's command names and no map's script mentions, so that fixing it keeps the maps.
        let candidates = real_paths(&of_maps.neighbours);
        let used_by_maps = mentioned(&real_paths(&of_maps.named), &candidates, &disk);
        let reducers_own = &real_paths(&of_reducer.named) - &used_by_maps;
        for (name, path) in shipped.iter().chain(&of_maps.neighbours).chain(&of_maps.named) {
            let facts = if reducers_own.contains(&real(path)) { &mut *reducers } else { &mut *all };
            facts.add_file(name, path);
        }
        for (name, path) in of_reducer.neighbours.iter().chain(&of_reducer.named) {
            reducers.add_file(name, path);
        }
    }
}

/// The files that commands lead to.
#[derive(Default)]
struct CommandFiles {
    named: Files,
    /// The source files and packages beside each named script.
    neighbours: Files,
}

impl CommandFiles {
    fn add(&mut self, named: Vec<(String, PathBuf)>, disk: &Disk) {
        for (name, path) in named {
            let name = Path::new(&name);
            list(name, &path, &mut BTreeSet::new(), &mut self.named);
            let script = NamedScript::at(&path, disk);
            for (relative, path) in script.iter().flat_map(NamedScript::neighbours) {
                list(
                    &name.with_file_name(relative),
                    &path,
                    &mut BTreeSet::new(),
                    &mut self.neighbours,
                );
            }
        }
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn real_paths(files: &Files) -> BTreeSet<PathBuf> {
    files.values().map(|path| real(path)).collect()
}

/// Adds a file, or each file in a folder. Links may lead back to a folder that is in `seen`.
fn list(name: &Path, source: &Path, seen: &mut BTreeSet<PathBuf>, files: &mut Files) {
    let Ok(entries) = source.read_dir() else {
        // A link and its target may each have a neighbour of this name.
        let name = format!("the file {}", name.display());
        match files.get(&name).is_some_and(|other| real(other) != real(source)) {
            true => files.insert(format!("the file {}", source.display()), source.to_owned()),
            false => files.insert(name, source.to_owned()),
        };
        return;
    };
    if source.canonicalize().is_ok_and(|folder| seen.insert(folder)) {
        let names: BTreeSet<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        // Python writes `__pycache__` as it runs, and a job writes its `.overhand` folder.
        let is_source = |name: &&std::ffi::OsString| {
            *name != "__pycache__" && !name.as_encoded_bytes().ends_with(b".overhand")
        };
        for entry in names.iter().filter(is_source) {
            list(&name.join(entry), &source.join(entry), seen, files);
        }
    }
}
