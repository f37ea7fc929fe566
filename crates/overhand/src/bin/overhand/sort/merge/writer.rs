//! Writing on a thread of its own, since the system takes as long over that as a merge does.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context, Result};

const BUFFER_LEN: usize = 256 << 10;
const BUFFERS: usize = 4;

pub struct BackgroundWriter {
    buffer: Vec<u8>,
    full: Sender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
}

impl BackgroundWriter {
    /// Writes to `out` all that `fill` gives.
    pub fn run(
        out: &mut (impl Write + Send),
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let ((full, to_write), (written, empty)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        (1..BUFFERS).try_for_each(|_| written.send(Vec::new()))?;
        let write = move || {
            for mut buffer in to_write {
                out.write_all(&buffer).context("cannot write")?;
                buffer.clear();
                // After the last buffers, nobody waits for an empty one.
                let _ = written.send(buffer);
            }
            anyhow::Ok(())
        };
        thread::scope(|scope| {
            let thread = thread::Builder::new().spawn_scoped(scope, write);
            let thread = thread.context("cannot start a thread")?;
            let mut writer = Self { buffer: Vec::new(), full, empty };
            let filled = fill(&mut writer).and_then(|()| writer.hand_over());
            drop(writer);
            // If writing has failed, that is why `fill` did.
            thread.join().expect("the writer panicked").and(filled)
        })
    }

    #[inline]
    pub fn write_line(&mut self, mut line: &[u8], terminator: u8) -> Result<()> {
        while self.buffer.len() + line.len() >= BUFFER_LEN {
            let fitting;
            (fitting, line) = line.split_at(BUFFER_LEN - self.buffer.len());
            self.buffer.extend_from_slice(fitting);
            self.hand_over()?;
        }
        self.buffer.extend_from_slice(line);
        self.buffer.push(terminator);
        Ok(())
    }

    fn hand_over(&mut self) -> Result<()> {
        self.full.send(std::mem::take(&mut self.buffer))?;
        self.buffer = self.empty.recv()?;
        self.buffer.reserve_exact(BUFFER_LEN);
        Ok(())
    }
}
