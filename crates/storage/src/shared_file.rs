//! Several threads writing one file.
//!
//! The file's owner hands out [`Place`]s in order, and any thread fills them. Linux lets one `write`
//! at a time into a file, but takes no such lock for a mapping. A mapping is about as quick where
//! the kernel caches files in huge pages. Elsewhere it is several times slower, and is used only
//! when the wait for the lock would be longer still.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use memmap2::{Advice, MmapOptions};
use rustix::fs::{FallocateFlags, fallocate, fstatfs};

use crate::page_cache::release;
use crate::serial::Section;

/// How far past its last place a file is allocated, at most.
const ALLOCATION_STEP: u64 = 64 << 20;

/// After this many slow windows, the kernel is taken to have no huge pages for the file.
const PATIENCE: i64 = 6;
/// A slow window costs about as much as this many writes of it.
const SLOW_WINDOW_COST: i64 = 6;

/// Owned by the file's writer.
pub(crate) struct SharedFile {
    shared: Arc<Shared>,
    /// The file's length while places are handed out. A mapping cannot make a file longer.
    allocated: u64,
}

struct Shared {
    file: File,
    /// The threads that are in `write`, or wait to be.
    writers: AtomicI64,
    /// The windows that were mapped in small pages, less those that were mapped in a huge one.
    slow_windows: AtomicI64,
    refuses_mapping: AtomicBool,
}

/// A stretch of a file, which must be filled before the file is closed.
#[must_use = "the file has zeros here until the place is filled"]
pub struct Place {
    shared: Arc<Shared>,
    offset: u64,
    len: usize,
    /// An earlier stretch to take out of the page cache, which is too slow to do in turn.
    released: Option<Range<u64>>,
    path: PathBuf,
}

impl SharedFile {
    /// `None` unless the file system keeps an allocated block for the write that follows. On any
    /// other, a full disk could end the process with a signal.
    pub fn new(file: &File) -> Option<Self> {
        const EXT4_XFS_AND_TMPFS: [u32; 3] = [0xef53, 0x5846_5342, 0x0102_1994];
        fstatfs(file).ok().filter(|it| EXT4_XFS_AND_TMPFS.contains(&(it.f_type as u32)))?;
        // A mapping needs a descriptor that can read too.
        let name = format!("/proc/self/fd/{}", file.as_raw_fd());
        let shared = Shared {
            file: File::options().read(true).write(true).open(name).ok()?,
            writers: AtomicI64::new(0),
            slow_windows: AtomicI64::new(0),
            refuses_mapping: AtomicBool::new(false),
        };
        Some(Self { shared: shared.into(), allocated: 0 })
    }

    /// Moves the file's position past `len` bytes. `None` if they cannot be allocated, which a plain
    /// write will then explain.
    pub fn reserve(&mut self, mut file: &File, len: usize) -> io::Result<Option<Place>> {
        let offset = file.stream_position()?;
        let end = offset + len as u64;
        if end > self.allocated {
            let until =
                (end + (end / 4).min(ALLOCATION_STEP)).next_multiple_of(Place::WINDOW as u64);
            let from = self.allocated.max(offset);
            if until > size_limit() {
                return Ok(None);
            }
            if fallocate(file, FallocateFlags::empty(), from, until - from).is_err() {
                return Ok(None);
            }
            self.allocated = until;
        }
        file.seek(SeekFrom::Start(end))?;
        Ok(Some(Place {
            shared: self.shared.clone(),
            offset,
            len,
            released: None,
            path: PathBuf::new(),
        }))
    }

    /// Cuts off what was allocated past the file's end.
    pub fn finish(self, mut file: &File) -> io::Result<()> {
        file.stream_position().and_then(|end| file.set_len(end))
    }
}

/// `ulimit -f`, past which even allocating raises a signal.
fn size_limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Fsize).current.unwrap_or(u64::MAX)
}

impl Place {
    /// The most of the file that a thread has mapped, and so resident, at once: one huge page.
    pub const WINDOW: usize = 2 << 20;

    /// Fewer threads than this seldom wait for each other's plain writes. Those cost less, since
    /// the kernel fills a mapped page with zeros first.
    pub const FEWEST_THREADS: usize = 4;

    pub(crate) fn in_file(self, path: &Path, released: Option<Range<u64>>) -> Self {
        Self { path: path.to_owned(), released, ..self }
    }

    /// What errors should call the file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn fill(self, mut bytes: &[u8]) -> io::Result<()> {
        assert_eq!(bytes.len(), self.len);
        let mut offset = self.offset;
        while !bytes.is_empty() {
            let room = Self::WINDOW - (offset % Self::WINDOW as u64) as usize;
            let (piece, rest) = bytes.split_at(room.min(bytes.len()));
            self.shared.put(piece, offset)?;
            (bytes, offset) = (rest, offset + piece.len() as u64);
        }
        if let Some(range) = self.released {
            release(&self.shared.file, range);
        }
        Ok(())
    }
}

impl Shared {
    /// `bytes` lie within one window.
    fn put(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let pays = self.slow_windows.load(Relaxed) < PATIENCE
            || self.writers.load(Relaxed) >= SLOW_WINDOW_COST;
        if pays && !self.refuses_mapping.load(Relaxed) {
            match self.copy_to_mapping(bytes, offset) {
                Ok(()) => return Ok(()),
                Err(_) => self.refuses_mapping.store(true, Relaxed),
            }
        }
        let _timer = Section::FileLock.enter();
        self.writers.fetch_add(1, Relaxed);
        let written = self.file.write_all_at(bytes, offset);
        self.writers.fetch_sub(1, Relaxed);
        written
    }

    /// The whole window is mapped, since a part of a huge page is mapped in small ones.
    #[expect(unsafe_code, reason = "a mapping is the one way for threads to fill a file at once")]
    fn copy_to_mapping(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let start = (offset % Place::WINDOW as u64) as usize;
        let mut options = MmapOptions::new();
        let window =
            options.offset(offset - start as u64).len(Place::WINDOW).map_raw(&self.file)?;
        // A kernel without huge pages is only slower.
        let _ = window.advise(Advice::HugePage);
        let faults = page_faults();
        // Whatever would raise a signal during the copy is an error here.
        window.advise_range(Advice::PopulateWrite, start, bytes.len())?;
        let was_slow = page_faults() - faults > 8;
        let change = |count: i64| Some((count + if was_slow { 1 } else { -1 }).max(-4 * PATIENCE));
        let _ = self.slow_windows.fetch_update(Relaxed, Relaxed, change);
        // SAFETY: the bytes fit the window, which is allocated, and their stretch of it belongs to
        // one place. No reference to the window exists.
        unsafe {
            window.as_mut_ptr().add(start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(())
    }
}

#[expect(unsafe_code, reason = "a system call that no crate of ours wraps")]
fn page_faults() -> libc::c_long {
    // SAFETY: `rusage` holds only integers, and the call writes nothing else.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage);
        usage.ru_minflt + usage.ru_majflt
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use crate::Disk;

    #[test]
    fn places_filled_in_any_order_give_the_bytes_of_plain_writes() {
        let folder = tempfile::tempdir().unwrap();
        for seed in 0..3 {
            let (mut rng, path) = (fastrand::Rng::with_seed(seed), folder.path().join("file"));
            let mut bytes = vec![0; rng.usize(50 << 20..60 << 20)];
            rng.fill(&mut bytes);
            let mut file = Disk::default().create(&path).unwrap();
            let is_shareable = super::SharedFile::new(file.as_file().unwrap()).is_some();
            let (mut rest, mut places) = (&bytes[..], Vec::new());
            while !rest.is_empty() {
                let piece = rest.split_off(..rng.usize(..3 << 20).min(rest.len())).unwrap();
                match (rng.u8(..8) > 0).then(|| file.reserve(piece.len()).unwrap()).flatten() {
                    Some(place) => places.push((place, piece)),
                    None => file.write_all(piece).unwrap(),
                }
            }
            assert_eq!(places.len() > 10, is_shareable);
            rng.shuffle(&mut places);
            let others = places.split_off(places.len() / 2);
            std::thread::scope(|scope| {
                for half in [places, others] {
                    scope.spawn(|| half.into_iter().for_each(|(to, it)| to.fill(it).unwrap()));
                }
            });
            file.close().unwrap();
            assert!(std::fs::read(&path).unwrap() == bytes, "seed {seed}");
            std::fs::remove_file(path).unwrap();
        }
    }
}
