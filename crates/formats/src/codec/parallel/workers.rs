//! The threads that compress chunks, which come back in the order in which they were submitted.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use super::FileCodec;
use super::chunk::{Chunk, ChunkCompressor};

pub(super) struct Workers {
    codec: FileCodec,
    /// The most chunks that may be in flight. Each has a worker to itself.
    limit: usize,
    /// The workers that hold a chunk, oldest first.
    busy: VecDeque<Worker>,
    idle: Option<Worker>,
}

enum Worker {
    Thread(WorkerThread),
    /// The caller's own thread, which compresses a chunk as it is submitted.
    Inline {
        compressor: Box<ChunkCompressor>,
        done: Option<Chunk>,
    },
}

struct WorkerThread {
    to_thread: Sender<Chunk>,
    from_thread: Receiver<io::Result<Chunk>>,
    /// This field is dropped last, so that the thread has lost its channels when it is waited for.
    _handle: JoinOnDrop,
}

struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

impl Workers {
    pub fn new(codec: FileCodec, threads: usize) -> Self {
        Self { codec, limit: threads.max(1), busy: VecDeque::new(), idle: None }
    }

    /// Whether the oldest chunk must be taken before another is filled.
    pub fn is_full(&self) -> bool {
        self.busy.len() >= self.limit
    }

    pub fn submit(&mut self, mut chunk: Chunk) -> io::Result<()> {
        let wants_thread = self.limit > 1 && !chunk.is_last;
        let mut worker = match self.idle.take() {
            Some(worker) => worker,
            None => Worker::start(self.codec, wants_thread)?,
        };
        match &mut worker {
            Worker::Thread(thread) => thread.to_thread.send(chunk).map_err(|_| thread_died())?,
            Worker::Inline { compressor, done } => {
                compressor.compress(&mut chunk)?;
                *done = Some(chunk);
            }
        }
        self.busy.push_back(worker);
        Ok(())
    }

    /// Waits for the oldest chunk, if any is in flight.
    pub fn take_oldest(&mut self) -> io::Result<Option<Chunk>> {
        let Some(worker) = self.busy.pop_front() else { return Ok(None) };
        match self.idle.insert(worker) {
            Worker::Thread(thread) => {
                thread.from_thread.recv().map_err(|_| thread_died())?.map(Some)
            }
            Worker::Inline { done, .. } => Ok(done.take()),
        }
    }
}

impl Worker {
    /// A thread that the system refuses costs only speed.
    fn start(codec: FileCodec, wants_thread: bool) -> io::Result<Self> {
        if wants_thread && let Ok(thread) = WorkerThread::start(ChunkCompressor::new(codec)?) {
            return Ok(Self::Thread(thread));
        }
        Ok(Self::Inline { compressor: ChunkCompressor::new(codec)?.into(), done: None })
    }
}

impl WorkerThread {
    fn start(mut compressor: ChunkCompressor) -> io::Result<Self> {
        let ((to_thread, chunks), (results, from_thread)) = (mpsc::channel(), mpsc::channel());
        let work = move || {
            for mut chunk in chunks {
                _ = results.send(compressor.compress(&mut chunk).map(|()| chunk));
            }
        };
        let handle = thread::Builder::new().name("compress".into()).spawn(work)?;
        Ok(Self { to_thread, from_thread, _handle: JoinOnDrop(Some(handle)) })
    }
}

fn thread_died() -> io::Error {
    io::Error::other("a thread that was compressing has panicked")
}
