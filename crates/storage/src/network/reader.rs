//! Reads an object by ranged requests, several at once, ahead of the reader and within its memory.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::StatusCode;

use super::client::{Client, in_time};
use super::failure::Failure;
use crate::runtime::{self, Spawned};
use crate::{PlannedRead, ReadAt, Stamp};

const SMALLEST_BLOCK: usize = 64 << 10;
const LARGEST_BLOCK: usize = 8 << 20;
/// What a planned read fetches before anything has been consumed. A sample reads little more.
const FIRST_WINDOW: usize = 4 << 20;
const MOST_PREFETCHED: usize = 64;

/// A server that sends ranges of objects.
#[async_trait]
pub trait Ranges: Send + Sync + 'static {
    fn client(&self) -> &Client;

    /// Makes one request.
    async fn get(&self, path: &Path, range: Range<u64>) -> Result<Download, Failure>;
}

/// The bytes of a reply, as they arrive.
pub struct Download {
    /// The version of the whole object.
    pub stamp: Stamp,
    pub body: BoxStream<'static, Result<Bytes, Failure>>,
}

impl Download {
    /// For a reader that still expects some bytes.
    pub async fn next_chunk(&mut self) -> Result<Bytes, Failure> {
        let chunk = in_time(Duration::ZERO, self.body.next()).await?;
        chunk.unwrap_or_else(|| Err(Failure::transient("the reply ended early")))
    }
}

/// A range of an object, on its way or here.
struct Block {
    range: Range<u64>,
    pending: Option<Spawned<Vec<u8>>>,
    bytes: Vec<u8>,
}

impl Block {
    /// A broken reply goes on from where it stopped. Every reply must have the `stamp`.
    fn fetch(server: &Arc<dyn Ranges>, path: &Path, stamp: Stamp, range: Range<u64>) -> Self {
        let (server, path, Range { start, end }) = (server.clone(), path.to_owned(), range.clone());
        let pending = runtime::spawn(async move {
            let (client, len) = (server.client(), (end - start) as usize);
            let (mut bytes, mut backoff) = (Vec::with_capacity(len), client.backoff());
            while bytes.len() < len {
                let mut download = match server.get(&path, start + bytes.len() as u64..end).await {
                    Ok(download) => download,
                    Err(failure) if failure.has_status(StatusCode::RANGE_NOT_SATISFIABLE) => {
                        return Err(io::Error::other("it has shrunk since the job began"));
                    }
                    Err(failure) => {
                        backoff.pause(failure).await?;
                        continue;
                    }
                };
                stamp.compare(download.stamp, &path).map_err(io::Error::other)?;
                while bytes.len() < len {
                    match download.next_chunk().await {
                        Ok(chunk) => {
                            client.count_read(chunk.len());
                            bytes.extend_from_slice(&chunk[..chunk.len().min(len - bytes.len())]);
                            backoff = client.backoff();
                        }
                        Err(failure) => {
                            backoff.pause(failure).await?;
                            break;
                        }
                    }
                }
            }
            Ok(bytes)
        });
        Self { range, pending: Some(pending), bytes: Vec::new() }
    }

    /// What a block of `len` bytes takes, with the buffer that its connection grows.
    fn memory(len: u64) -> usize {
        len as usize + (len as usize).clamp(SMALLEST_BLOCK, 512 << 10)
    }

    fn cost(&self) -> usize {
        Self::memory(self.range.end - self.range.start)
    }
}

/// An object open for reading.
pub struct ReadAhead {
    server: Arc<dyn Ranges>,
    path: PathBuf,
    stamp: Stamp,
    /// What the caller means to read. Outside it, nothing is fetched ahead until reads prove sequential.
    planned: Range<u64>,
    memory: usize,
    window: Mutex<Window>,
}

#[derive(Default)]
struct Window {
    /// Adjacent, and the first holds the reader's position.
    blocks: VecDeque<Block>,
    /// Where the present run of sequential reads began.
    run_start: u64,
    /// Where the last read ended.
    position: u64,
}

impl ReadAhead {
    pub fn new(server: Arc<dyn Ranges>, read: &PlannedRead, memory: usize) -> Self {
        let PlannedRead { path, range, stamp } = read.clone();
        Self {
            server,
            path: path.to_owned(),
            stamp,
            planned: range,
            memory,
            window: Mutex::default(),
        }
    }

    /// Starts to fetch what follows the window's blocks, as far as is worthwhile at `offset`.
    fn extend(&self, window: &mut Window, offset: u64) {
        let is_planned = self.planned.contains(&offset);
        let (first, since, limit) = match is_planned {
            // The last record of a split ends a little past it.
            true => (FIRST_WINDOW, window.run_start, self.planned.end + SMALLEST_BLOCK as u64),
            false if offset < self.planned.start => (0, window.run_start, u64::MAX),
            false => (0, window.run_start.max(self.planned.end), u64::MAX),
        };
        let room =
            (first as u64 + 8 * (offset - since.min(offset))).min(self.memory as u64) as usize;
        let block_len = (room / 4).clamp(SMALLEST_BLOCK, LARGEST_BLOCK) as u64;
        let mut held: usize = window.blocks.iter().map(Block::cost).sum();
        let is_proven = is_planned || room >= 8 * SMALLEST_BLOCK;
        loop {
            let start = window.blocks.back().map_or(offset, |block| block.range.end);
            let end = (start + block_len).min(limit).min(self.stamp.len);
            held += Block::memory(end.saturating_sub(start));
            if start >= end || !window.blocks.is_empty() && (held > room || !is_proven) {
                return;
            }
            window.blocks.push_back(Block::fetch(&self.server, &self.path, self.stamp, start..end));
        }
    }
}

impl ReadAt for ReadAhead {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.stamp.len || buffer.is_empty() {
            return Ok(0);
        }
        let window = &mut *lock(&self.window);
        if offset != window.position {
            window.run_start = offset;
        }
        let passed = window.blocks.iter().position(|block| block.range.contains(&offset));
        window.blocks.drain(..passed.unwrap_or(window.blocks.len()));
        self.extend(window, offset);
        if let Some(pending) = window.blocks[0].pending.take() {
            let fetched = self.server.client().wait(pending);
            window.blocks[0].bytes = fetched.inspect_err(|_| window.blocks.clear())?;
        }
        let Block { range, bytes, .. } = &window.blocks[0];
        let len = io::Read::read(&mut &bytes[(offset - range.start) as usize..], buffer)?;
        window.position = offset + len as u64;
        Ok(len)
    }
}

/// Small objects that are fetched whole before they are opened, so that their delays overlap.
#[derive(Default)]
pub struct Prefetched(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    /// Each with the count of `opened` when it was added.
    objects: VecDeque<(PathBuf, Stamp, Block, usize)>,
    opened: usize,
}

impl Prefetched {
    /// Returns false if `read` must be offered again when there is room.
    pub fn add(&self, server: &Arc<dyn Ranges>, read: &PlannedRead, memory: usize) -> bool {
        let Waiting { objects, opened } = &mut *lock(&self.0);
        // An object that so many others have overtaken belongs to a task that will not run here.
        objects.retain(|(.., added)| *opened - added < 4 * MOST_PREFETCHED);
        let (len, held) = (read.stamp.len, objects.iter().map(|it| it.2.cost()).sum::<usize>());
        if len == 0 || len > memory as u64 / 8 || read.range.start > 0 {
            return true;
        }
        let has_room = objects.len() < MOST_PREFETCHED && held + Block::memory(len) <= memory;
        if has_room {
            let block = Block::fetch(server, read.path, read.stamp, 0..len);
            objects.push_back((read.path.to_owned(), read.stamp, block, *opened));
        }
        has_room
    }

    /// Opens an object, with whatever has been fetched of it.
    pub fn open(&self, server: Arc<dyn Ranges>, read: &PlannedRead, memory: usize) -> ReadAhead {
        let (file, waiting) = (ReadAhead::new(server, read, memory), &mut *lock(&self.0));
        waiting.opened += 1;
        let found = waiting.objects.iter().position(|it| it.1 == read.stamp && it.0 == read.path);
        lock(&file.window)
            .blocks
            .extend(found.and_then(|at| waiting.objects.remove(at)).map(|it| it.2));
        file
    }
}

/// A read of a whole object that nobody has listed.
pub fn unplanned(path: &Path, status: crate::Status) -> io::Result<PlannedRead<'_>> {
    match status.is_file {
        true => Ok(PlannedRead { path, range: 0..0, stamp: Stamp::of(status) }),
        false => Err(ErrorKind::IsADirectory.into()),
    }
}

/// The memory of an [`unplanned`] read.
pub const UNPLANNED_MEMORY: usize = 8 << 20;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use futures_util::stream;

    use super::*;
    use crate::StoreContext;

    /// Breaks every seventh reply halfway.
    struct Flaky {
        client: Client,
        bytes: Bytes,
        version: AtomicU64,
        requests: AtomicU64,
    }

    impl Flaky {
        fn new(len: usize) -> Arc<Self> {
            let client = Client::new(false, &[], &StoreContext::default()).unwrap();
            let bytes = (0..len).map(|n| (n % 251) as u8).collect();
            Arc::new(Self { client, bytes, version: 0.into(), requests: 0.into() })
        }

        fn stamp(&self) -> Stamp {
            Stamp { len: self.bytes.len() as u64, modified: (0, self.version.load(Relaxed) as i64) }
        }

        fn open(self: &Arc<Self>, range: Range<u64>, memory: usize) -> ReadAhead {
            let read = PlannedRead { path: "test://b/k".as_ref(), range, stamp: self.stamp() };
            ReadAhead::new(self.clone(), &read, memory)
        }
    }

    #[async_trait]
    impl Ranges for Flaky {
        fn client(&self) -> &Client {
            &self.client
        }

        async fn get(&self, _: &Path, range: Range<u64>) -> Result<Download, Failure> {
            let mut bytes = self.bytes.slice(range.start as usize..range.end as usize);
            if self.requests.fetch_add(1, Relaxed) % 7 == 3 {
                bytes.truncate(bytes.len() / 2);
            }
            Ok(Download { stamp: self.stamp(), body: stream::iter([Ok(bytes)]).boxed() })
        }
    }

    #[test]
    fn any_reads_give_the_objects_bytes_within_the_memory() {
        for seed in 0..12 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (len, memory) = (random.u64(1..3 << 20), random.usize(1 << 20..4 << 20));
            let (server, mut offset) = (Flaky::new(len as usize), random.u64(..len));
            let file = server.open(offset..random.u64(offset..=len), memory);
            for _ in 0..40 {
                let mut buffer = vec![0; random.usize(1..200_000)];
                let read = file.read_at(&mut buffer, offset).unwrap();
                assert_eq!(read == 0, offset == len);
                assert_eq!(buffer[..read], server.bytes[offset as usize..][..read]);
                assert!(lock(&file.window).blocks.iter().map(Block::cost).sum::<usize>() <= memory);
                offset = if random.u8(..8) == 0 { random.u64(..len) } else { offset + read as u64 };
            }
        }
    }

    #[test]
    fn an_object_that_changes_fails_its_reader() {
        let server = Flaky::new(1 << 20);
        let file = server.open(0..0, 1 << 20);
        file.read_at(&mut [0], 0).unwrap();
        server.version.store(1, Relaxed);
        let error = file.read_at(&mut [0], 900_000).unwrap_err().to_string();
        assert!(error.contains("changed while the job was running"), "{error}");
    }
}
