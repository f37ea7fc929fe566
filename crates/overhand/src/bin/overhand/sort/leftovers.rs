//! Removes a sort's files, however it ends.
//!
//! A sort may be blocked on a pipe or a terminal for ever, where it would not see a flag that
//! cancels. So on a signal another thread removes the files, and ends the process.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use overhand_storage::{Disk, Scratch};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::stdio;

const PREFIX: &str = ".overhand-sort-";
/// Waiting for signals takes two descriptors. With fewer than this to spare the sort needs them all,
/// and what a signal leaves is cleared by the next sort.
const MIN_DESCRIPTORS: usize = 6;

/// Removes the scratch that killed sorts have left in `parent`.
fn clear_dead_sorts(parent: &Path) {
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let (name, folder) = (entry.file_name(), entry.path());
        let is_ours = name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        // An empty one may belong to a sort that is about to spill.
        if is_ours && folder.read_dir().is_ok_and(|mut inside| inside.next().is_some()) {
            // This clears dead runs only, so the folder of a live sort does not become empty.
            drop(Scratch::new(Disk::default(), vec![folder.clone()]));
            let _ = fs::remove_dir(folder);
        }
    }
}

/// The scratch folders and the output's draft, which are removed on drop.
#[derive(Clone)]
pub struct Leftovers {
    folders: Vec<PathBuf>,
    draft: Option<PathBuf>,
}

impl Leftovers {
    /// Names a scratch folder under each of `parents`, and clears what killed sorts have left there.
    pub fn watch(parents: &[PathBuf], draft: Option<PathBuf>) -> io::Result<Self> {
        let default = [std::env::temp_dir()];
        let parents = if parents.is_empty() { &default } else { parents };
        parents.iter().for_each(|parent| clear_dead_sorts(parent));
        let name = format!("{PREFIX}{}-{:08x}", std::process::id(), fastrand::u32(..));
        let leftovers = Self { folders: parents.iter().map(|it| it.join(&name)).collect(), draft };
        // With a handler, passing `ulimit -f` fails the write, and the sort ends in the usual way.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        if stdio::spare_descriptors(MIN_DESCRIPTORS) == MIN_DESCRIPTORS {
            let (mut signals, copy) = (Signals::new([SIGINT, SIGTERM])?, leftovers.clone());
            std::thread::Builder::new().name("signals".into()).spawn(move || {
                if let Some(signal) = signals.forever().next() {
                    drop(copy);
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            })?;
        }
        Ok(leftovers)
    }

    /// The folders are made only when something is put in them.
    pub fn scratch_folders(&self) -> Vec<PathBuf> {
        self.folders.clone()
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        let is_not_empty = |error: io::Error| error.kind() == io::ErrorKind::DirectoryNotEmpty;
        for folder in &self.folders {
            // A spill that starts meanwhile adds a file, so it may take a few tries.
            let _ = (0..10).all(|_| fs::remove_dir_all(folder).is_err_and(is_not_empty));
        }
        if let Some(draft) = &self.draft {
            let _ = fs::remove_file(draft);
        }
    }
}
