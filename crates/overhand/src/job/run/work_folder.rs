//! The folder for what passes between a pipeline's steps.
//!
//! On one machine it is scratch. For a cluster, whose workers must reach it, and for a resume, it is
//! `.NAME.steps.overhand` beside the first output.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use overhand_job::input::{SequenceInput, escape_glob, local_path};
use overhand_job::{Control, Settings, keys};
use overhand_shuffle::{Disk, Error, Result, Scratch};
use overhand_storage::uri;

use crate::job::step::InputFiles;

pub(super) struct WorkFolder {
    path: PathBuf,
    place: Place,
    /// The outputs that no later step reads.
    spent: Mutex<Vec<PathBuf>>,
    /// Whether a later run may resume from the folder, so that nothing in it is removed.
    is_kept: AtomicBool,
}

enum Place {
    Scratch(#[expect(dead_code, reason = "dropping it removes the folder")] Scratch),
    BesideOutput {
        root: PathBuf,
        settings: Settings,
        /// Where files can be locked, this keeps other runs out.
        lock: Option<File>,
    },
}

impl WorkFolder {
    pub fn create(output: &Path, settings: &Settings, disk: &Disk) -> Result<Arc<Self>> {
        let placement = overhand_executor::placement(settings);
        let is_kept = is_resumable(settings);
        let new = |path, place| {
            Arc::new(Self { path, place, spent: Mutex::default(), is_kept: is_kept.into() })
        };
        if placement.is_in_process && !is_kept {
            let parents = settings.value(&keys::LOCAL_DIR).unwrap_or_default();
            let parents = parents.iter().map(local_path).collect::<Result<_>>()?;
            let scratch = Scratch::new(disk.clone(), parents);
            return Ok(new(scratch.create_dir("steps")?, Place::Scratch(scratch)));
        }
        let root = uri::hidden_sibling(&uri::absolute(output)?.with_added_extension("steps"));
        let can_lock = !uri::is_remote(&root);
        let lock = can_lock.then(|| lock(&root, output, disk)).transpose()?;
        if can_lock {
            // With the lock held, the folder of any other run is a dead run's.
            let names = disk.list(&root)?;
            let mut dead = names.iter().filter(|name| name.as_encoded_bytes().starts_with(b"run-"));
            dead.try_for_each(|name| disk.remove_dir_all(&root.join(name)))?;
        }
        let name =
            if is_kept { "kept".to_owned() } else { format!("run-{:016x}", fastrand::u64(..)) };
        Ok(new(root.join(name), Place::BesideOutput { root, settings: settings.clone(), lock }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Spells `path`, which is in this folder, so that no job takes a local one for a cluster's.
    pub fn for_job(&self, path: &Path) -> PathBuf {
        let Place::BesideOutput { settings, .. } = &self.place else { return path.to_owned() };
        let needs_scheme =
            overhand_executor::placement(settings).has_cluster_file_system && !uri::is_remote(path);
        OsString::from_iter([if needs_scheme { "file:" } else { "" }.as_ref(), path.as_os_str()])
            .into()
    }

    /// The records in `path`, which are removed once no copy of the result is left.
    pub fn hold(self: &Arc<Self>, path: PathBuf) -> InputFiles {
        let mut files = InputFiles::new(vec![escape_glob(&self.for_job(&path))], |_| {
            Arc::new(SequenceInput::Typed)
        });
        files.hold = Some(Arc::new(Hold { folder: self.clone(), path }));
        files
    }

    pub fn remove_spent(&self, disk: &Disk) {
        let spent = std::mem::take(&mut *self.spent.lock().unwrap_or_else(PoisonError::into_inner));
        for path in spent.iter().filter(|_| !self.is_kept.load(Relaxed)) {
            // What cannot be removed now goes with the whole folder.
            let _ = disk.remove_dir_all(path);
        }
    }

    /// Lets the folder go, now that nothing is left to resume.
    pub fn release(&self) {
        self.is_kept.store(false, Relaxed);
    }
}

pub(super) fn is_resumable(settings: &Settings) -> bool {
    settings.or_default(&keys::RESUME) && overhand_executor::placement(settings).keeps_failed_jobs
}

fn lock(root: &Path, output: &Path, disk: &Disk) -> Result<File> {
    disk.create_dir_all(root)?;
    let folder = File::open(root).map_err(|cause| Error::io("open", root, cause))?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::invalid(format!("another pipeline is writing {}", output.display())))
        }
        // A file system without locks is no reason to refuse.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(folder),
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        let Place::BesideOutput { root, settings, lock } = &self.place else { return };
        if !self.is_kept.load(Relaxed) {
            // A new `Control`, since the run's own may have been cancelled.
            let _ = overhand_executor::with_disk(settings, &Control::default(), |_, disk| {
                disk.remove_dir_all(&self.path)?;
                disk.remove_dir(root)
            });
        }
        // A child process that is being started holds a copy of the descriptor.
        let _ = lock.as_ref().map(File::unlock);
    }
}

struct Hold {
    folder: Arc<WorkFolder>,
    path: PathBuf,
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut spent = self.folder.spent.lock().unwrap_or_else(PoisonError::into_inner);
        spent.push(std::mem::take(&mut self.path));
    }
}
