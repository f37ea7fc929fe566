//! Several threads writing one file.
//!
//! The file's owner hands out [`Place`]s in order, and any thread fills them. Linux lets one `write`
//! at a time into a file, but takes no such lock for a mapping. A mapping is about as quick where
//! the kernel caches files in large pages, and several times slower where it does not, so each place
//! is filled in the way that has been quicker, the wait for the lock included.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use memmap2::{Advice, MmapOptions};
use rustix::fs::{FallocateFlags, fallocate, fstatfs};

use crate::serial::{Section, thread_time};

/// How far past its last place a file is allocated, at most.
const ALLOCATION_STEP: u64 = 64 << 20;

/// Owned by the file's writer.
pub(crate) struct SharedFile {
    shared: Arc<Shared>,
    /// The file's length while places are handed out. A mapping cannot make a file longer.
    allocated: u64,
}

struct Shared {
    file: File,
    /// The threads that are in `write`, or wait to be.
    writers: AtomicU64,
    writing: Cost,
    mapping: Cost,
    refuses_mapping: AtomicBool,
}

/// A stretch of a file, which must be filled before the file is closed.
#[must_use = "the file has zeros here until the place is filled"]
pub struct Place {
    shared: Arc<Shared>,
    offset: u64,
    len: usize,
}

impl SharedFile {
    /// `None` unless the file system keeps an allocated block for the write that follows. On any
    /// other, a full disk could end the process with a signal.
    pub fn new(file: &File) -> Option<Self> {
        const EXT4_XFS_AND_TMPFS: [u32; 3] = [0xef53, 0x5846_5342, 0x0102_1994];
        fstatfs(file).ok().filter(|it| EXT4_XFS_AND_TMPFS.contains(&(it.f_type as u32)))?;
        let shared = Shared {
            file: file.try_clone().ok()?,
            writers: AtomicU64::new(0),
            writing: Cost::default(),
            mapping: Cost::default(),
            refuses_mapping: AtomicBool::new(false),
        };
        Some(Self { shared: shared.into(), allocated: 0 })
    }

    /// Moves the file's position past `len` bytes. `None` if they cannot be allocated, which a plain
    /// write will then explain.
    pub fn reserve(&mut self, len: usize) -> io::Result<Option<Place>> {
        let mut file = &self.shared.file;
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
        Ok(Some(Place { shared: self.shared.clone(), offset, len }))
    }

    /// Cuts off what was allocated past the file's end.
    pub fn finish(self) -> io::Result<()> {
        let mut file = &self.shared.file;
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

    pub fn fill(self, mut bytes: &[u8]) -> io::Result<()> {
        assert_eq!(bytes.len(), self.len);
        let mut offset = self.offset;
        while !bytes.is_empty() {
            let room = Self::WINDOW - (offset % Self::WINDOW as u64) as usize;
            let (piece, rest) = bytes.split_at(room.min(bytes.len()));
            self.shared.put(piece, offset)?;
            (bytes, offset) = (rest, offset + piece.len() as u64);
        }
        Ok(())
    }
}

impl Shared {
    fn put(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let started = thread_time();
        if self.prefers_mapping() {
            if self.copy_to_mapping(bytes, offset).is_ok() {
                self.mapping.add(bytes.len(), thread_time() - started);
                return Ok(());
            }
            self.refuses_mapping.store(true, Relaxed);
        }
        let _timer = Section::FileLock.enter();
        self.writers.fetch_add(1, Relaxed);
        let written = self.file.write_all_at(bytes, offset);
        self.writers.fetch_sub(1, Relaxed);
        self.writing.add(bytes.len(), thread_time() - started);
        written
    }

    /// A write also makes others wait, so it must be twice as quick to be chosen.
    fn prefers_mapping(&self) -> bool {
        let turns = (2 + self.writers.load(Relaxed)) as f64;
        match (self.writing.per_byte(), self.mapping.per_byte()) {
            _ if self.refuses_mapping.load(Relaxed) => false,
            (None, _) => false,
            (_, None) => true,
            (Some(writing), Some(mapping)) => mapping < turns * writing,
        }
    }

    #[expect(unsafe_code, reason = "a mapping is the one way for threads to fill a file at once")]
    fn copy_to_mapping(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        // SAFETY: the file is a new one of our own, and this stretch of it belongs to one place.
        let mut pages =
            unsafe { MmapOptions::new().offset(offset).len(bytes.len()).map_mut(&self.file) }?;
        // A kernel without huge pages is only slower.
        let _ = pages.advise(Advice::HugePage);
        // Whatever would raise a signal during the copy is an error here.
        pages.advise(Advice::PopulateWrite)?;
        pages.copy_from_slice(bytes);
        Ok(())
    }
}

/// The processor time that one way of filling places has taken.
#[derive(Default)]
struct Cost {
    bytes: AtomicU64,
    nanos: AtomicU64,
}

impl Cost {
    fn add(&self, bytes: usize, time: Duration) {
        self.nanos.fetch_add(time.as_nanos() as u64, Relaxed);
        self.bytes.fetch_add(bytes as u64, Relaxed);
    }

    /// `None` until enough has been written to judge by.
    fn per_byte(&self) -> Option<f64> {
        let bytes = self.bytes.load(Relaxed);
        (bytes >= 4 * Place::WINDOW as u64).then(|| self.nanos.load(Relaxed) as f64 / bytes as f64)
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
