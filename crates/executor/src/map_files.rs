//! Where each finished map's `file.out` and index are. Paths are derived from the attempt's id, so
//! that a map takes 24 bytes here.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use overhand_job::{Attempt, Counter, Manifest, Plan, Staging, map_output_codec};
use overhand_shuffle::{Run, RunFacts};
use overhand_storage::{Disk, Result};
use overhand_transport::OutputFiles;

pub(crate) struct MapFiles {
    plan: Arc<Plan>,
    disk: Disk,
    /// Where maps leave their files, if those must outlast this process.
    folder: Option<PathBuf>,
    /// In a resumable job maps leave their files here, and `folder` gets links to them.
    staging: Option<Staging>,
    table: RwLock<Table>,
}

#[derive(Default)]
struct Table {
    /// By map: the latest attempt that was added. It is empty until one is.
    outputs: Vec<Option<Output>>,
    scratch_folders: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
struct Output {
    attempt: u32,
    /// Which of the `scratch_folders` has the attempt's folder, if it is in scratch.
    scratch_folder: Option<u32>,
    len: u64,
    longest_record: u32,
}

impl MapFiles {
    pub fn new(
        plan: &Arc<Plan>,
        disk: &Disk,
        folder: Option<PathBuf>,
        staging: Option<Staging>,
    ) -> Self {
        Self { plan: plan.clone(), disk: disk.clone(), folder, staging, table: RwLock::default() }
    }

    /// Where `map` must write its output, unless scratch will do.
    pub fn lasting(&self, map: Attempt) -> Option<OutputFiles> {
        match &self.staging {
            _ if self.plan.reduces() == 0 => None,
            Some(staging) => Some(staging.map_files(map)),
            None => Some(OutputFiles::in_folder(self.attempt_folder(self.folder.as_ref()?, map))),
        }
    }

    /// Adds a finished map. `in_scratch` is the path of its `file.out`, unless that is a lasting one.
    pub fn add(&self, manifest: &Manifest, in_scratch: Option<&Path>) -> Result<()> {
        let map = manifest.attempt;
        if let (Some(staging), Some(folder)) = (&self.staging, &self.folder) {
            let folder = self.attempt_folder(folder, map);
            let (from, to) = (staging.map_files(map), OutputFiles::in_folder(&folder));
            self.disk.create_dir_all(&folder)?;
            self.disk.link(&from.data, &to.data)?;
            self.disk.link(&from.index, &to.index)?;
        }
        let Table { outputs, scratch_folders } = &mut *self.write();
        let number_of = |folder: &Path| {
            scratch_folders.iter().position(|known| known == folder).unwrap_or_else(|| {
                scratch_folders.push(folder.to_owned());
                scratch_folders.len() - 1
            }) as u32
        };
        outputs.resize(self.plan.splits.len(), None);
        outputs[map.task as usize] = Some(Output {
            attempt: map.number,
            scratch_folder: in_scratch.and_then(|data| data.ancestors().nth(2)).map(number_of),
            len: manifest.counters.get(Counter::MapOutputMaterializedBytes),
            longest_record: manifest.longest_record as u32,
        });
        Ok(())
    }

    /// The files of `map`, if it is the latest attempt that was added.
    pub fn added(&self, map: Attempt) -> Option<OutputFiles> {
        let output = self.output(map.task)?;
        (output.attempt == map.number).then(|| self.files_of(map, output))
    }

    /// The run of the latest attempt of map `task`, which must have been added. A run that has been
    /// discarded since is found damaged when it is read.
    pub fn open(&self, task: u32) -> Run {
        let output = self.output(task).expect("reducers start after every map");
        let files = self.files_of(Attempt::map(task, output.attempt), output);
        let facts =
            RunFacts { map: task, len: output.len, longest_record: output.longest_record as usize };
        Run::open(&files.data, &files.index, map_output_codec(&self.plan.settings), facts)
    }

    /// Removes whatever this attempt has left.
    pub fn discard(&self, map: Attempt) {
        self.staging.iter().for_each(|staging| staging.withdraw(map));
        let lasting = self.folder.as_ref().map(|folder| self.attempt_folder(folder, map));
        let output = self.output(map.task).filter(|it| it.attempt == map.number);
        let in_scratch = output.and_then(|output| self.scratch_folder(map, output));
        for folder in lasting.iter().chain(&in_scratch) {
            // The folder may never have been made.
            let _ = self.disk.remove_dir_all(folder);
        }
    }

    /// Removes the output of map `task`, if it is in scratch.
    pub fn free_scratch(&self, task: u32) {
        let output = self.output(task);
        if let Some(folder) = output
            .and_then(|output| self.scratch_folder(Attempt::map(task, output.attempt), output))
        {
            // A folder that cannot be removed now goes with the rest of the job's scratch.
            let _ = self.disk.remove_dir_all(&folder);
        }
    }

    fn output(&self, task: u32) -> Option<Output> {
        *self.read().outputs.get(task as usize)?
    }

    fn files_of(&self, map: Attempt, output: Output) -> OutputFiles {
        let in_scratch = self.scratch_folder(map, output).map(OutputFiles::in_folder);
        in_scratch.or_else(|| self.lasting(map)).expect("files that are not in scratch last")
    }

    fn scratch_folder(&self, map: Attempt, output: Output) -> Option<PathBuf> {
        let number = output.scratch_folder? as usize;
        Some(self.attempt_folder(&self.read().scratch_folders[number], map))
    }

    fn attempt_folder(&self, parent: &Path, map: Attempt) -> PathBuf {
        parent.join(self.plan.id.attempt(map))
    }

    fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }
}
