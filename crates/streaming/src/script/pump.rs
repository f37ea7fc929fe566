//! Moves blocks to and from a child process on one thread.
//!
//! Every wait is one `poll` over all three pipes, so no order of reading and writing in the child
//! can deadlock it.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use overhand_shuffle::{Cancel, Error};
use rustix::event::{PollFd, PollFlags, Timespec};

use super::effort::Effort;
use super::process::{PIPE_SIZE, Pipes, Process};

/// The longest wait between two looks at the cancel flag.
const TICK: Duration = Duration::from_millis(50);
/// How long stderr may stay open after the exit, held by something that the child started.
const STDERR_GRACE: Duration = Duration::from_millis(200);
/// How long stdout may stay open and silent after the exit before [`Listener::lingers`].
const STDOUT_GRACE: Duration = Duration::from_secs(2);
/// If fewer bytes than this moved between two polls, the pump sleeps briefly before the next.
const TRICKLE: u64 = PIPE_SIZE as u64 / 8;
/// How long the pump sleeps. A script that moves a gigabyte a second does not fill its pipe in this
/// time.
const NAP: Duration = Duration::from_micros(100);

/// No event tells that a child has read, so the pump looks this many times in each doubling of the
/// wait. That is the measure's precision, and bounds the delay that it causes.
const START_UP_LOOKS: u32 = 16;

/// Takes what the child prints.
pub trait Listener {
    /// Returns how many bytes it used. The rest comes again, with more after it.
    fn stdout(&mut self, bytes: &[u8], is_last: bool) -> Result<usize, Stop>;
    /// Gets no bytes at the end.
    fn stderr(&mut self, bytes: &[u8]) -> Result<(), Stop>;
    /// The child has exited, but something that it started keeps us waiting for more output.
    fn lingers(&mut self);
}

/// Why a run ended early.
#[derive(Debug)]
pub enum Stop {
    /// Nothing moved for the whole timeout.
    Silent,
    /// The child printed something that is no record. The text describes it.
    Malformed(String),
    Pipe(io::Error),
    Engine(Error),
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        Self::Pipe(cause)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

pub struct Pump<'a> {
    process: Process,
    stdin: Option<PipeWriter>,
    /// Whether all of the input has been written.
    is_fed: bool,
    stdout: Option<PipeReader>,
    stderr: Option<PipeReader>,
    exit: Option<(ExitStatus, Instant)>,
    /// The first `filled` bytes are output that the listener has yet to use.
    output: Vec<u8>,
    filled: usize,
    /// The most that the listener ever leaves unused.
    max_unused: usize,
    timeout: Option<Duration>,
    cancel: &'a Cancel,
    effort: Effort,
    bytes_at_poll: u64,
    /// While the child's first read is watched for: the bytes written to it.
    unread: Option<u64>,
}

impl<'a> Pump<'a> {
    pub fn new(
        process: Process,
        pipes: Pipes,
        max_unused: usize,
        timeout: Option<Duration>,
        cancel: &'a Cancel,
    ) -> Self {
        Self {
            process,
            stdin: Some(pipes.stdin),
            is_fed: false,
            stdout: Some(pipes.stdout),
            stderr: Some(pipes.stderr),
            exit: None,
            output: vec![0; PIPE_SIZE],
            filled: 0,
            max_unused,
            timeout,
            cancel,
            effort: Effort::default(),
            bytes_at_poll: 0,
            unread: None,
        }
    }

    /// Measures [`Effort::start_up`]. Call it before the first feed.
    pub fn time_start_up(&mut self) {
        self.unread = Some(0);
    }

    /// Counts time that the task spent on the child outside the pump.
    pub fn add_wait(&mut self, time: Duration) {
        self.effort.waited += time;
    }

    /// What the child has cost so far.
    pub fn effort(&mut self) -> Effort {
        if self.exit.is_none() {
            self.effort.settle(self.process.id());
        }
        self.effort
    }

    /// Writes all of `block`. Returns false if the child reads no more.
    pub fn feed(&mut self, mut block: &[u8], listener: &mut impl Listener) -> Result<bool, Stop> {
        while !block.is_empty() && self.stdin.is_some() {
            let ready = self.wait(listener)?;
            let Some(stdin) = self.stdin.as_mut().filter(|_| ready) else { continue };
            match stdin.write(block) {
                Ok(len) => {
                    block = &block[len..];
                    self.effort.bytes += len as u64;
                    self.unread = self.unread.map(|written| written + len as u64);
                }
                Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => self.stdin = None,
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        Ok(self.stdin.is_some())
    }

    /// Ends the child's input, and reads until it has exited and its output has ended. If
    /// `is_failure` says so of its status, what is left of its output does not matter.
    pub fn finish(
        &mut self,
        listener: &mut impl Listener,
        is_failure: impl Fn(ExitStatus) -> bool,
    ) -> Result<ExitStatus, Stop> {
        self.is_fed = true;
        self.look_for_first_read();
        loop {
            if let Some((status, at)) = self.exit
                && (self.stdout.is_none() || is_failure(status))
                && (self.stderr.is_none() || at.elapsed() > STDERR_GRACE)
            {
                self.read_stderr(listener)?;
                listener.stderr(&[])?;
                if !is_failure(status) {
                    listener.stdout(&self.output[..self.filled], true)?;
                }
                return Ok(status);
            }
            if self.exit.is_some_and(|(status, _)| is_failure(status)) {
                self.stdout = None;
            }
            self.wait(listener)?;
        }
    }

    /// Waits until something happens, and takes any output. Returns whether stdin has room.
    fn wait(&mut self, listener: &mut impl Listener) -> Result<bool, Stop> {
        let start = Instant::now();
        loop {
            self.cancel.check()?;
            let polled = Instant::now();
            self.let_pipes_fill();
            let [stdin, stdout, stderr, exit] = self.poll()?;
            self.effort.waited += polled.elapsed();
            self.look_for_first_read();
            if stderr {
                self.read_stderr(listener)?;
            }
            if stdout {
                self.read_stdout(listener)?;
            }
            if stdin || stdout || stderr {
                return Ok(stdin);
            }
            if self.exit.is_some() {
                if self.stdout.is_none() {
                    return Ok(false);
                } else if start.elapsed() > STDOUT_GRACE {
                    listener.lingers();
                }
            } else if (exit || self.process.exit_event().is_none())
                && let Some(status) = self.reap()?
            {
                self.exit = Some((status, Instant::now()));
                self.stdin = None;
                return Ok(false);
            }
            if self.timeout.is_some_and(|timeout| start.elapsed() >= timeout) {
                return Err(Stop::Silent);
            }
        }
    }

    /// Only an open pipe tells how much it holds, so the end of the input waits for the first read.
    fn look_for_first_read(&mut self) {
        if let Some((written, stdin)) = self.unread.zip(self.stdin.as_ref())
            && rustix::io::ioctl_fionread(stdin).is_ok_and(|held| held < written)
        {
            (self.effort.start_up, self.unread) = (Some(self.effort.waited), None);
        }
        if self.is_fed && self.unread.is_none_or(|written| written == 0) {
            self.stdin = None;
        }
    }

    /// Scripts read and write a few kilobytes at a time, and a wake-up for each is dear.
    fn let_pipes_fill(&mut self) {
        let moved =
            self.effort.bytes - std::mem::replace(&mut self.bytes_at_poll, self.effort.bytes);
        if (1..TRICKLE).contains(&moved) && self.effort.bytes > PIPE_SIZE as u64 {
            std::thread::sleep(NAP);
        }
    }

    fn reap(&mut self) -> io::Result<Option<ExitStatus>> {
        self.effort.settle(self.process.id());
        self.process.status()
    }

    /// Which of stdin, stdout, stderr and the exit need attention, within one tick.
    fn poll(&self) -> io::Result<[bool; 4]> {
        let exit = self.process.exit_event().filter(|_| self.exit.is_none());
        let watched = [
            (self.stdin.as_ref().filter(|_| !self.is_fed).map(AsFd::as_fd), PollFlags::OUT),
            (self.stdout.as_ref().map(AsFd::as_fd), PollFlags::IN),
            (self.stderr.as_ref().map(AsFd::as_fd), PollFlags::IN),
            (exit, PollFlags::IN),
        ];
        let open =
            watched.iter().filter_map(|&(fd, flags)| Some(PollFd::from_borrowed_fd(fd?, flags)));
        let mut fds: Vec<_> = open.collect();
        // With nothing to watch, the exit is all that is left, and it is usually moments away.
        let tick = match self.unread.and(self.stdin.as_ref()) {
            Some(_) => (self.effort.waited / START_UP_LOOKS).clamp(NAP, TICK),
            None if fds.is_empty() => Duration::from_millis(1),
            None => TICK,
        };
        match rustix::event::poll(&mut fds, Timespec::try_from(tick).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let mut events = fds.iter().map(|fd| !fd.revents().is_empty());
        Ok(watched.map(|(fd, _)| fd.is_some() && events.next() == Some(true)))
    }

    fn read_stdout(&mut self, listener: &mut impl Listener) -> Result<(), Stop> {
        let len = read(&mut self.stdout, &mut self.output[self.filled..])?;
        self.filled += len;
        self.effort.bytes += len as u64;
        // Once a record has made the buffer grow, looking after every read would take square time.
        let capacity = self.output.len();
        if capacity > PIPE_SIZE && self.filled < capacity {
            return Ok(());
        }
        let used = listener.stdout(&self.output[..self.filled], false)?;
        self.output.copy_within(used..self.filled, 0);
        self.filled -= used;
        if self.filled > PIPE_SIZE / 2 {
            // A sixteenth at a time keeps the looks few, and the buffer close to the record's size.
            let grown = self.filled + PIPE_SIZE.max(self.filled / 16);
            let grown = grown.min(self.max_unused.saturating_add(PIPE_SIZE));
            self.output.reserve_exact(grown.saturating_sub(capacity));
            self.output.resize(grown, 0);
        } else {
            self.output.truncate(PIPE_SIZE);
        }
        if used > PIPE_SIZE {
            self.output.shrink_to_fit();
        }
        Ok(())
    }

    /// Reads all that the pipe can hold.
    fn read_stderr(&mut self, listener: &mut impl Listener) -> Result<(), Stop> {
        let mut bytes = [0; 64 << 10];
        match read(&mut self.stderr, &mut bytes)? {
            0 => Ok(()),
            len => listener.stderr(&bytes[..len]),
        }
    }
}

/// Reads what is there, and closes the pipe at its end.
fn read(pipe: &mut Option<PipeReader>, buffer: &mut [u8]) -> io::Result<usize> {
    match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer)) {
        Ok(0) => {
            *pipe = None;
            Ok(0)
        }
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(0),
        result => result,
    }
}
