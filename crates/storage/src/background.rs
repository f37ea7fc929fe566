//! A file that other threads write, for an encoder whose output comes from one thread.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use crate::{FileWriter, Place, WriteFile};

/// More threads than this would only wait for one encoder's output.
const MOST_THREADS: usize = 4;

struct BackgroundFile {
    /// This field is dropped first, so that no thread outlives a discarded file.
    fills: Fills,
    file: FileWriter,
    buffer: Vec<u8>,
    threads: usize,
}

/// The threads that fill a place each, oldest first. Each gives back its buffer.
struct Fills(VecDeque<JoinHandle<io::Result<Vec<u8>>>>);

impl FileWriter {
    /// Leaves the copy into a local file to at most half of `threads`. Each of those holds a buffer
    /// and a mapping of [`Place::WINDOW`] bytes.
    pub fn in_background(self, threads: usize) -> Self {
        if threads < Place::FEWEST_THREADS || self.as_file().is_none() {
            return self;
        }
        let (threads, path) = ((threads / 2).min(MOST_THREADS), self.path().to_owned());
        let fills = Fills(VecDeque::new());
        Self::new(
            Box::new(BackgroundFile { fills, file: self, buffer: Vec::new(), threads }),
            &path,
        )
    }
}

impl BackgroundFile {
    fn hand_over(&mut self) -> io::Result<()> {
        let Some(place) = self.file.reserve(self.buffer.len())? else { return self.flush() };
        let spare = if self.fills.0.len() < self.threads { None } else { self.fills.oldest()? };
        let full = std::mem::replace(&mut self.buffer, spare.unwrap_or_default());
        let (to_thread, work) = mpsc::channel::<(Place, Vec<u8>)>();
        let fill = move || {
            let (place, mut full) = work.recv().map_err(io::Error::other)?;
            place.fill(&full)?;
            full.clear();
            Ok(full)
        };
        // A thread that the system refuses costs only speed.
        let Ok(thread) = thread::Builder::new().name("write".into()).spawn(fill) else {
            return place.fill(&full);
        };
        self.fills.0.push_back(thread);
        to_thread.send((place, full)).map_err(|_| io::Error::other("a writing thread has ended"))
    }
}

impl Fills {
    fn oldest(&mut self) -> io::Result<Option<Vec<u8>>> {
        let join = |it: JoinHandle<_>| it.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        self.0.pop_front().map(join).transpose()
    }
}

impl Drop for Fills {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Write for BackgroundFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == Place::WINDOW {
            self.hand_over()?;
        }
        let room = Place::WINDOW - self.buffer.len();
        self.buffer.try_reserve_exact(room)?;
        self.buffer.write(&bytes[..room.min(bytes.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        while self.fills.oldest()?.is_some() {}
        self.file.write_all(self.buffer.drain(..).as_slice())
    }
}

impl WriteFile for BackgroundFile {
    fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        self.file.file.sync()
    }

    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.flush()?;
        self.file.file.close()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use crate::Disk;

    #[test]
    fn the_file_has_the_bytes_of_plain_writes() {
        let folder = tempfile::tempdir().unwrap();
        for threads in [1, 4, 9] {
            let (mut rng, path) = (fastrand::Rng::with_seed(threads), folder.path().join("file"));
            let mut bytes = vec![0; rng.usize(20 << 20..30 << 20)];
            rng.fill(&mut bytes);
            let mut file = Disk::default().create(&path).unwrap().in_background(threads as usize);
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                let len = rng.usize(..3 << 20).min(rest.len());
                file.write_all(rest.split_off(..len).unwrap()).unwrap();
            }
            file.close().unwrap();
            assert!(std::fs::read(&path).unwrap() == bytes, "{threads} threads");
            std::fs::remove_file(path).unwrap();
        }
    }
}
