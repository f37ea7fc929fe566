//! Local space for intermediate files, spread over one or more parent folders.

mod file;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

pub use file::{ScratchFile, ScratchWriter};

use crate::{Disk, Error, OwnedFolder, Result};

const FOLDER_PREFIX: &str = "overhand-scratch-";
/// A parent folder that has failed is tried last for this long. Merges may free space in it meanwhile.
const AVOIDED_FOR: Duration = Duration::from_secs(30);
/// A parent folder with less free space than this is tried last too.
const NEARLY_FULL: u64 = 1 << 20;

/// Takes a warning's kind and its text.
type Warn = Box<dyn Fn(&str, &str) + Send + Sync>;

/// A private folder under each of some parents, made on first use and removed with the last clone
/// or file. The parents take turns, and one that is full or broken is passed over.
#[derive(Clone)]
pub struct Scratch(Arc<Folders>);

struct Folders {
    disk: Disk,
    parents: Vec<Parent>,
    warn: Warn,
    turn: AtomicUsize,
    used: AtomicU64,
    peak: AtomicU64,
}

struct Parent {
    path: PathBuf,
    state: Mutex<ParentState>,
    first_file: Once,
}

#[derive(Default)]
struct ParentState {
    owned: Option<OwnedFolder>,
    failed: Option<Instant>,
}

impl Scratch {
    /// With no `parents`, the system's temporary folder is used. What dead runs have left in them
    /// is cleared.
    pub fn new(disk: Disk, parents: Vec<PathBuf>) -> Self {
        Self::with_warnings(disk, parents, Box::new(|_, _| ()))
    }

    pub fn with_warnings(disk: Disk, mut parents: Vec<PathBuf>, warn: Warn) -> Self {
        if parents.is_empty() {
            parents.push(std::env::temp_dir());
        }
        parents.iter().for_each(|parent| clear_dead_runs(&disk, parent));
        let parent = |path| Parent { path, state: Mutex::default(), first_file: Once::new() };
        Self(Arc::new(Folders {
            disk,
            parents: parents.into_iter().map(parent).collect(),
            warn,
            turn: AtomicUsize::new(0),
            used: AtomicU64::new(0),
            peak: AtomicU64::new(0),
        }))
    }

    pub fn disk(&self) -> &Disk {
        &self.0.disk
    }

    /// The most bytes that scratch files have held at once.
    pub fn peak(&self) -> u64 {
        self.0.peak.load(Relaxed)
    }

    /// A path that nothing has yet, ending in `name`.
    pub fn unique_path(&self, name: &str) -> Result<PathBuf> {
        self.in_some_parent(name, None, |_, path| Ok(path))
    }

    /// Makes a new folder whose name ends in `name`.
    pub fn create_dir(&self, name: &str) -> Result<PathBuf> {
        self.in_some_parent(name, None, |_, path| self.disk().create_dir_all(&path).map(|()| path))
    }

    /// Makes a new file whose name ends in `name`.
    pub fn create(&self, name: &'static str) -> Result<ScratchWriter> {
        self.in_some_parent(name, None, |parent, path| {
            ScratchWriter::create(self, parent, name, path)
        })
    }

    /// Offers `make` a new path in one parent after another, until it succeeds. `failed` is a parent
    /// that has been tried already.
    fn in_some_parent<T>(
        &self,
        name: &str,
        mut failed: Option<(usize, Error)>,
        make: impl Fn(usize, PathBuf) -> Result<T>,
    ) -> Result<T> {
        let (parents, turn) = (&self.0.parents, self.0.turn.fetch_add(1, Relaxed));
        let mut order: Vec<_> = (0..parents.len()).map(|n| (turn + n) % parents.len()).collect();
        order.retain(|&parent| failed.as_ref().is_none_or(|(tried, _)| *tried != parent));
        order.sort_by_cached_key(|&parent| parents[parent].is_doubtful());
        for parent in order {
            if let Some((tried, error)) = &failed {
                self.avoid(*tried, error);
            }
            let folder = parents[parent].folder(self.disk());
            match folder.and_then(|folder| make(parent, folder.join(format!("{turn}-{name}")))) {
                Ok(made) => return Ok(made),
                Err(error) => failed = Some((parent, error)),
            }
        }
        Err(failed.expect("there is a parent, and it has failed").1)
    }

    fn avoid(&self, parent: usize, error: &Error) {
        let parent = &self.0.parents[parent];
        parent.state().failed = Some(Instant::now());
        if self.0.parents.len() > 1 {
            let path = parent.path.display();
            let text = format!("the scratch folder {path} is passed over: {error}");
            (self.0.warn)(&format!("scratch {path}"), &text);
        }
    }

    fn warn_if_in_memory(&self, parent: usize) {
        const TMPFS_AND_RAMFS: [u32; 2] = [0x0102_1994, 0x8584_58f6];
        let path = &self.0.parents[parent].path;
        if rustix::fs::statfs(path).is_ok_and(|it| TMPFS_AND_RAMFS.contains(&(it.f_type as u32))) {
            let text = format!(
                "this job spills to {}, which is a tmpfs and so takes memory beyond the budget; \
                 name a folder on a disk in mapreduce.cluster.local.dir or TMPDIR",
                path.display()
            );
            (self.0.warn)("tmpfs", &text);
        }
    }
}

fn clear_dead_runs(disk: &Disk, parent: &Path) {
    let is_id = |id: &str| id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    for name in disk.list(parent).unwrap_or_default() {
        if name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX)).is_some_and(is_id) {
            OwnedFolder::clear(disk, &parent.join(name));
        }
    }
}

impl Parent {
    fn state(&self) -> MutexGuard<'_, ParentState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn folder(&self, disk: &Disk) -> Result<PathBuf> {
        let owned = &mut self.state().owned;
        // Cleaners of /tmp, and people, remove folders from under a running job.
        if let Some(owned) =
            owned.as_ref().filter(|owned| disk.exists(owned.folder()).unwrap_or(true))
        {
            return Ok(owned.folder().to_owned());
        }
        let folder = self.path.join(format!("{FOLDER_PREFIX}{:016x}", fastrand::u64(..)));
        *owned = Some(OwnedFolder::create(disk, &folder)?);
        Ok(folder)
    }

    fn is_doubtful(&self) -> bool {
        let free =
            rustix::fs::statvfs(&self.path).map(|it| it.f_bavail.saturating_mul(it.f_frsize));
        self.state().failed.is_some_and(|at| at.elapsed() < AVOIDED_FOR)
            || free.is_ok_and(|free| free < NEARLY_FULL)
    }
}

impl Drop for Folders {
    fn drop(&mut self) {
        for owned in self.parents.iter().filter_map(|parent| parent.state().owned.take()) {
            // If this fails, the next run clears it.
            let _ = self.disk.remove_dir_all(owned.folder());
        }
    }
}
