//! Compresses one file on several threads.
//!
//! The plain bytes are cut into chunks of a fixed size, so the output never depends on the number
//! of threads or on how the writes were cut. [`chunk`] compresses each chunk on its own, and
//! [`joiner`] makes one file of the results.

mod chunk;
mod joiner;
mod workers;

use std::io::{self, Write};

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

    /// Completes the file and gives back the sink, unflushed.
    pub fn finish(mut self) -> io::Result<W> {
        self.workers.submit(Chunk { is_last: true, ..self.chunk })?;
        while let Some(chunk) = self.workers.take_oldest()? {
            self.joiner.append(&chunk, &mut self.sink)?;
        }
        self.joiner.finish(&mut self.sink)?;
        Ok(self.sink)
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
        self.chunk.history.clone_from(&self.history);
        Ok(())
    }
}

impl<W: Write> Write for ParallelEncoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk_len = self.layout.chunk_len;
        if self.chunk.plain.len() == chunk_len && !bytes.is_empty() {
            self.start_next_chunk()?;
        }
        let plain = &mut self.chunk.plain;
        let room = chunk_len - plain.len();
        plain.try_reserve_exact(room)?;
        let len = bytes.len().min(room);
        plain.extend_from_slice(&bytes[..len]);
        Ok(len)
    }

    /// Flushes the sink alone, because ending a chunk early would change the output.
    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
