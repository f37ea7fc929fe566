//! A line on the terminal that says how far a long sort has come.

use std::fs::Metadata;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use overhand_report::text;

const FIRST_FRAME: Duration = Duration::from_secs(2);
const FRAME: Duration = Duration::from_millis(200);
const ERASE_LINE: &str = "\x1b[K";

static BYTES_READ: AtomicU64 = AtomicU64::new(0);
static BYTES_WRITTEN: AtomicU64 = AtomicU64::new(0);

pub struct CountedReads<R>(pub R);

impl<R: Read> Read for CountedReads<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        BYTES_READ.fetch_add(len as u64, Relaxed);
        Ok(len)
    }
}

pub fn count_written(len: usize) {
    BYTES_WRITTEN.fetch_add(len as u64, Relaxed);
}

/// The line is shown until this is dropped.
#[derive(Default)]
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    /// Shows nothing unless stderr is a terminal, nor while the input is being typed there.
    pub fn start(inputs: &[Metadata], reads_stdin: bool) -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if !io::stderr().is_terminal() || is_dumb || (reads_stdin && io::stdin().is_terminal()) {
            return Self::default();
        }
        let total = inputs.iter().map(|input| input.is_file().then_some(input.len())).sum();
        let ((stop, stopped), began) = (mpsc::channel(), Instant::now());
        let show = move || {
            let mut pause = FIRST_FRAME;
            while stopped.recv_timeout(pause) == Err(Timeout) {
                draw(&describe(total, began.elapsed()));
                pause = FRAME;
            }
            if pause == FRAME {
                draw("");
            }
        };
        Self(thread::Builder::new().name("progress".into()).spawn(show).ok().map(|it| (stop, it)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn describe(total: Option<u64>, elapsed: Duration) -> String {
    let [read, written] = [&BYTES_READ, &BYTES_WRITTEN].map(|it| text::size(it.load(Relaxed)));
    let total = total.map(|total| format!(" of {}", text::size(total))).unwrap_or_default();
    format!("sort: read {read}{total}, wrote {written}, {} s", elapsed.as_secs())
}

/// The cursor goes back to the margin, so that other programs in a pipeline write over the line.
fn draw(line: &str) {
    // A closed stderr is no reason to stop a sort.
    let _ = io::stderr().write_all(format!("\r{line}{ERASE_LINE}\r").as_bytes());
}
