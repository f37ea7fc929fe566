//! Compresses one file on several threads.
//!
//! The plain bytes are cut into chunks of a fixed size, so the output never depends on the number
//! of threads or on how the writes were cut. [`chunk`] compresses each chunk on its own, and
//! [`joiner`] makes one file of the results.

mod chunk;
mod joiner;
mod workers;

use std::io::{self, Write};

use bytes::Bytes;

use super::FileCodec;
use chunk::{Chunk, Layout};
use joiner::Joiner;
use workers::Workers;

/// Compresses what is written to it. The file is complete only after [`Self::finish`].
///
/// ```
/// use std::io::Write;
/// use overhand_formats::codec::{FileCodec, ParallelEncoder};
///
/// let codec = FileCodec::from_path("rows.jsonl.zst").unwrap();
/// let threads = ParallelEncoder::threads_within(codec, 64 << 20).min(4);
/// let mut encoder = ParallelEncoder::new(codec, Vec::new(), threads);
/// encoder.write_all(b"{}\n")?;
/// let file: Vec<u8> = encoder.finish()?;
/// # std::io::Result::Ok(())
/// ```
pub struct ParallelEncoder<W> {
    sink: W,
    layout: Layout,
    joiner: Joiner,
    workers: Workers,
    /// The chunk that is being filled.
    chunk: Chunk,
    /// The end of the last chunk, for a codec that refers back into it.
    history: Vec<u8>,
}

impl ParallelEncoder<()> {
    /// The most that an encoder holds for each of its threads.
    pub fn memory_per_thread(codec: FileCodec) -> usize {
        Layout::of(codec).memory()
    }

    /// How many threads fit in `memory`, but at least one.
    pub fn threads_within(codec: FileCodec, memory: usize) -> usize {
        (memory / Self::memory_per_thread(codec)).max(1)
    }
}

impl<W: Write> ParallelEncoder<W> {
    /// With one thread, or for a file of one chunk, the caller's own thread compresses.
    pub fn new(codec: FileCodec, sink: W, threads: usize) -> Self {
        Self {
            sink,
            layout: Layout::of(codec),
            joiner: Joiner::new(codec),
            workers: Workers::new(codec, threads),
            chunk: Chunk::default(),
            history: Vec::new(),
        }
    }

    /// Like `write_all`, but may hold `block` until another thread has copied it.
    pub fn keep(&mut self, mut block: Bytes) -> io::Result<()> {
        if !self.layout.keeps_blocks {
            return self.write_all(&block);
        }
        while !block.is_empty() {
            let piece = block.split_to(self.room()?.min(block.len()));
            self.chunk.len += piece.len();
            self.chunk.blocks.push(piece);
        }
        Ok(())
    }

    /// Completes the file and gives back the sink, unflushed.
    pub fn finish(mut self) -> io::Result<W> {
        self.workers.submit(Chunk { is_last: true, ..self.chunk })?;
        while let Some(chunk) = self.workers.take_oldest()? {
            self.joiner.append(&chunk, &mut self.sink)?;
        }
        self.joiner.finish(&mut self.sink)?;
        Ok(self.sink)
    }

    /// The room for more bytes, in a new chunk if this one is full.
    fn room(&mut self) -> io::Result<usize> {
        if self.chunk.len == self.layout.chunk_len {
            self.start_next_chunk()?;
        }
        Ok(self.layout.chunk_len - self.chunk.len)
    }

    /// Hands over the full chunk, and starts another in the buffers of one that has been written.
    fn start_next_chunk(&mut self) -> io::Result<()> {
        let full = std::mem::take(&mut self.chunk);
        self.history.clear();
        self.history.extend_from_slice(&full.plain[full.plain.len() - self.layout.history_len..]);
        self.workers.submit(full)?;
        if self.workers.is_full()
            && let Some(oldest) = self.workers.take_oldest()?
        {
            self.joiner.append(&oldest, &mut self.sink)?;
            self.chunk = oldest;
        }
        self.chunk.plain.clear();
        self.chunk.len = 0;
        self.chunk.history.clone_from(&self.history);
        Ok(())
    }
}

impl<W: Write> Write for ParallelEncoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        let room = self.room()?;
        let (piece, chunk) = (&bytes[..room.min(bytes.len())], &mut self.chunk);
        if chunk.blocks.is_empty() {
            chunk.plain.try_reserve_exact(room)?;
            chunk.plain.extend_from_slice(piece);
        } else {
            chunk.blocks.push(Bytes::copy_from_slice(piece));
        }
        chunk.len += piece.len();
        Ok(piece.len())
    }

    /// Flushes the sink alone, because ending a chunk early would change the output.
    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
