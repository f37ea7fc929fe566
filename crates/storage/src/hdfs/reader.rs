//! Reads an HDFS file in chunks, fetching the next while the caller works on the last.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::file::FileReader;

use super::session::Session;
use crate::ReadAt;
use crate::runtime::{self, Spawned};

/// The first chunk outside the planned range, where a reader often wants only the rest of a line.
const LEAST_CHUNK: u64 = 64 << 10;

const MOST_CHUNK: u64 = 4 << 20;

/// The pauses before each retry. The client has tried every replica by then.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(4)];

pub struct HdfsReader {
    session: Arc<Session>,
    name: String,
    len: u64,
    planned: Range<u64>,
    chunk_len: u64,
    state: Mutex<State>,
}

struct State {
    /// Knows where the file's blocks are.
    file: Arc<FileReader>,
    /// The offset of `chunk`.
    start: u64,
    chunk: Bytes,
    /// The fetch of what follows `chunk`.
    ahead: Option<Fetch>,
}

type Fetch = Spawned<Bytes>;

impl HdfsReader {
    pub fn open(
        session: &Arc<Session>,
        name: &str,
        planned: Range<u64>,
        memory: usize,
    ) -> io::Result<Self> {
        let file = Arc::new(session.request(session.client.read(name))?);
        Ok(Self {
            session: session.clone(),
            name: name.into(),
            len: file.file_length() as u64,
            planned,
            // Memory holds this chunk, the next, and the packets that the next is copied from.
            chunk_len: (memory as u64 / 3).clamp(LEAST_CHUNK, MOST_CHUNK),
            state: Mutex::new(State { file, start: 0, chunk: Bytes::new(), ahead: None }),
        })
    }

    /// `before` is the length of the chunk that ends at `offset`, if there is one.
    fn start_fetch(&self, file: &Arc<FileReader>, offset: u64, before: u64) -> Fetch {
        let wanted = match self.planned.contains(&offset) {
            true => self.planned.end - offset,
            false if offset == self.planned.end => LEAST_CHUNK,
            false => (before * 2).max(LEAST_CHUNK),
        };
        let (file, len) =
            (file.clone(), wanted.min(self.chunk_len).min(self.len - offset) as usize);
        self.session.context.traffic.requests.fetch_add(1, Relaxed);
        let session = self.session.clone();
        runtime::spawn(async move {
            match session.limited(file.read_range(offset as usize, len)).await? {
                chunk if chunk.len() == len => Ok(chunk),
                _ => Err(io::Error::other("a block of the file is missing")),
            }
        })
    }

    fn finish(&self, fetch: Fetch) -> io::Result<Bytes> {
        fetch.wait(&self.session.context.cancel)
    }

    /// Makes the chunk at `offset` the current one.
    fn load(&self, state: &mut State, offset: u64) -> io::Result<()> {
        let last = std::mem::take(&mut state.chunk).len() as u64;
        let before = if state.start + last == offset { last } else { 0 };
        let ahead = state.ahead.take().filter(|_| before > 0);
        let mut chunk =
            self.finish(ahead.unwrap_or_else(|| self.start_fetch(&state.file, offset, before)));
        for pause in PAUSES {
            if chunk.is_ok() || self.session.context.cancel.is_cancelled() {
                break;
            }
            std::thread::sleep(pause);
            self.session.context.traffic.retries.fetch_add(1, Relaxed);
            // Blocks may have moved, and their access tokens expire.
            let file = self.session.request(self.session.client.read(&self.name))?;
            if file.file_length() as u64 != self.len {
                return Err(io::Error::other("it changed while it was being read"));
            }
            state.file = Arc::new(file);
            chunk = self.finish(self.start_fetch(&state.file, offset, before));
        }
        (state.start, state.chunk) = (offset, chunk?);
        let len = state.chunk.len() as u64;
        self.session.context.traffic.bytes_read.fetch_add(len, Relaxed);
        if offset + len < self.len && self.planned.contains(&(offset + len)) {
            state.ahead = Some(self.start_fetch(&state.file, offset + len, len));
        }
        Ok(())
    }
}

impl ReadAt for HdfsReader {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.len {
            return Ok(0);
        }
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !(state.start..state.start + state.chunk.len() as u64).contains(&offset) {
            self.load(&mut state, offset)?;
        }
        io::Read::read(&mut &state.chunk[(offset - state.start) as usize..], buffer)
    }
}
