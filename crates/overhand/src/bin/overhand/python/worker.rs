//! The Python processes that run the user's functions. Each lasts until the run ends, and serves one
//! task at a time.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use overhand_job::{Task, keys};
use overhand_shuffle::{Cancel, Error, ErrorKind, Result};
use overhand_streaming::Process;
use serde::{Deserialize, Serialize};

use super::caller::lock;
use super::message::{self, Kind};

/// How soon a task that waits for its worker notices that it is cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long a worker may take to exit, once its socket is closed.
const EXIT_TIME: Duration = Duration::from_secs(5);

/// On a cluster, it comes in the settings.
pub static LAUNCH: OnceLock<Launch> = OnceLock::new();
static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

/// How to start a worker.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    /// The pickled functions, as text.
    code: String,
}

pub struct Worker {
    socket: UnixStream,
    process: Process,
    /// That of the task that is being served.
    cancel: Cancel,
}

impl Worker {
    /// An idle worker, or else a new one. Dropping it kills it.
    pub fn take(task: &Task) -> Result<Self> {
        let cancel = task.cancel().clone();
        if let Some(idle) = lock(&IDLE).pop() {
            return Ok(Self { cancel, ..idle });
        }
        if LAUNCH.get().is_none() {
            let text = task.settings().get(keys::PYTHON_WORKER.name()).unwrap_or_default();
            let launch = serde_json::from_str(text).map_err(Error::user)?;
            LAUNCH.get_or_init(|| launch);
        }
        let launch = LAUNCH.wait();
        let action = || format!("start {} as a worker", launch.program.display());
        let mut worker =
            Self::start(launch, cancel).map_err(|cause| Error::resource(action(), cause))?;
        worker.send(Kind::Request, launch.code.as_bytes()).map(|()| worker)
    }

    fn start(launch: &Launch, cancel: Cancel) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL_INTERVAL))?;
        socket.set_write_timeout(Some(POLL_INTERVAL))?;
        let mut command = Command::new(&launch.program);
        command.args(&launch.arguments).stdin(OwnedFd::from(theirs));
        // With one seed, a function that iterates over a set gives the same records every time.
        command.env("PYTHONHASHSEED", env::var_os("PYTHONHASHSEED").unwrap_or_else(|| "0".into()));
        Ok(Self { socket, process: Process::start(command)?, cancel })
    }

    /// Keeps the worker for another task.
    pub fn release(self) {
        lock(&IDLE).push(self);
    }

    pub fn send(&mut self, kind: Kind, body: &[u8]) -> Result<()> {
        message::write(&mut *self, kind, body).map_err(|cause| self.lost(&cause))
    }

    pub fn receive(&mut self) -> Result<(Kind, Vec<u8>)> {
        message::read(&mut *self).map_err(|cause| self.lost(&cause))
    }

    /// Repeats a call on the socket for as long as it times out, and the worker is alive and wanted.
    fn patiently<T>(
        &mut self,
        mut call: impl FnMut(&UnixStream) -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            match call(&self.socket) {
                Err(error)
                    if error.kind() == io::ErrorKind::WouldBlock
                        && !self.cancel.is_cancelled()
                        && self.process.status()?.is_none() => {}
                outcome => return outcome,
            }
        }
    }

    fn lost(&mut self, cause: &io::Error) -> Error {
        if self.cancel.is_cancelled() {
            return ErrorKind::Cancelled.into();
        }
        let status = wait(&mut self.process, Instant::now() + EXIT_TIME);
        let ending = match status.map(|status| (status.signal(), status.code())) {
            Some((Some(libc::SIGKILL), _)) => {
                "was killed by SIGKILL, perhaps for want of memory".into()
            }
            Some((Some(signal), _)) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => format!("was killed by {name}"),
                None => format!("was killed by signal {signal}"),
            },
            Some((None, code)) => format!("exited with code {}", code.unwrap_or_default()),
            None => format!("cannot be reached: {cause}"),
        };
        Error::failed(format!("the Python worker (process {}) {ending}", self.process.id()))
    }
}

impl Read for Worker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|mut socket| socket.read(buffer))
    }
}

impl Write for Worker {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Lets the idle workers exit as Python programs do, which flushes their files.
pub fn dismiss_all() {
    let processes: Vec<_> = lock(&IDLE).drain(..).map(|worker| worker.process).collect();
    let deadline = Instant::now() + EXIT_TIME;
    processes.into_iter().for_each(|mut process| _ = wait(&mut process, deadline));
}

fn wait(process: &mut Process, deadline: Instant) -> Option<ExitStatus> {
    loop {
        match process.status().ok()? {
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(1)),
            status => return status,
        }
    }
}
