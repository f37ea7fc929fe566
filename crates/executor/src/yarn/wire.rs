//! The two pipes to the Java shim. We make requests, and it answers those that have a reply.
//!
//! A number is eight bytes, big-endian. A block, a text and a list each follow their length.
//! `Request.java` lists each request's fields.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::Mutex;

/// The most that a block of a file holds.
pub const BLOCK_LEN: usize = 256 << 10;

const GREETING: &[u8] = b"overhand shim protocol 1\n";

/// The size of each pipe to the shim. With room for several blocks, both ends work at once.
const PIPE_LEN: usize = 1 << 20;

const OK: u64 = 0;
const NOT_FOUND: u64 = 1;

/// A request's number on the wire is its place here, and in `Request.java`.
#[derive(Clone, Copy, Debug)]
pub enum Request {
    Status,
    List,
    Open,
    Read,
    Create,
    Write,
    Close,
    Configure,
    Submit,
    Poll,
    Result,
    Progress,
    Warn,
    Completions,
    FetchFailed,
    Merged,
    Done,
    Failed,
    Remove,
    Properties,
    Ready,
    Combine,
    Batch,
    Output,
}

/// The connection to the shim. Threads take turns, one request and its reply at a time.
pub struct Wire(Mutex<(ReplyReader, Option<RequestWriter>)>);

/// Writes the fields of a request.
pub struct RequestWriter(BufWriter<Box<dyn Write + Send>>);

/// Reads the fields of a reply.
pub struct ReplyReader(BufReader<Box<dyn Read + Send>>);

impl Wire {
    /// Fails with `InvalidData` if the other end speaks another version.
    pub fn connect(
        from: impl Read + Send + 'static,
        to: impl Write + Send + 'static,
    ) -> io::Result<Self> {
        let mut replies = ReplyReader::new(from);
        let mut fields = RequestWriter(BufWriter::new(Box::new(to)));
        fields.0.write_all(GREETING)?;
        fields.0.flush()?;
        let mut greeting = [0; GREETING.len()];
        replies.0.read_exact(&mut greeting)?;
        if greeting != GREETING {
            return Err(io::Error::new(ErrorKind::InvalidData, "the shim is of another version"));
        }
        Ok(Self(Mutex::new((replies, Some(fields)))))
    }

    /// Takes over standard input and output, in a process that the shim has started.
    pub fn over_stdio() -> io::Result<Self> {
        let from = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let to = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        // What the job's code prints must not reach the pipe to the shim.
        rustix::stdio::dup2_stdout(io::stderr())?;
        enlarge_pipe(&from);
        enlarge_pipe(&to);
        Self::connect(from, to)
    }

    /// Reads a message that the shim sends without a request.
    pub fn receive<T>(
        &self,
        read: impl FnOnce(&mut ReplyReader) -> io::Result<T>,
    ) -> io::Result<T> {
        read(&mut self.0.lock().unwrap().0)
    }

    /// Makes a request that has no reply. If Hadoop cannot serve it, the shim fails the task.
    pub fn notify(&self, request: Request, fields: impl Encode) -> io::Result<()> {
        send(&mut self.0.lock().unwrap().1, request, fields)
    }

    /// Makes a request, and reads its reply or returns Hadoop's error.
    pub fn call<T>(
        &self,
        request: Request,
        fields: impl Encode,
        read: impl FnOnce(&mut ReplyReader) -> io::Result<T>,
    ) -> io::Result<T> {
        let (replies, requests) = &mut *self.0.lock().unwrap();
        send(requests, request, fields)?;
        match replies.number()? {
            OK => read(replies),
            NOT_FOUND => Err(io::Error::new(ErrorKind::NotFound, replies.text()?)),
            _ => Err(io::Error::other(replies.text()?)),
        }
    }

    /// Tells the shim that no more requests will come.
    pub fn close(&self) {
        self.0.lock().unwrap().1 = None;
    }
}

/// If the system refuses, the default size works too, but is slower.
pub fn enlarge_pipe(pipe: impl AsFd) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, PIPE_LEN);
}

/// Whether `error` means that the shim has gone, and not that it refused a request.
pub fn is_broken(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe)
}

fn send(to: &mut Option<RequestWriter>, request: Request, fields: impl Encode) -> io::Result<()> {
    let to = to.as_mut().ok_or(ErrorKind::BrokenPipe)?;
    to.0.write_all(&[request as u8])?;
    fields.encode(to)?;
    to.0.flush()
}

impl ReplyReader {
    pub fn new(from: impl Read + Send + 'static) -> Self {
        Self(BufReader::new(Box::new(from)))
    }

    pub fn number(&mut self) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.0.read_exact(&mut bytes)?;
        Ok(u64::from_be_bytes(bytes))
    }

    pub fn progress(&mut self) -> io::Result<f32> {
        Ok(self.number()? as f32 / Progress::WHOLE)
    }

    /// Reads a block into the start of `buffer`, and returns its length.
    pub fn block_into(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.number()? as usize;
        self.0.read_exact(buffer.get_mut(..len).ok_or(ErrorKind::InvalidData)?)?;
        Ok(len)
    }

    pub fn block(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.refill(&mut bytes).map(|()| bytes)
    }

    /// Replaces `bytes` with a block of any length.
    pub fn refill(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.resize(self.number()? as usize, 0);
        self.0.read_exact(bytes)
    }

    pub fn text(&mut self) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.block()?).into_owned())
    }

    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> io::Result<T>,
    ) -> io::Result<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }
}

/// A field, or a tuple of them.
pub trait Encode {
    fn encode(&self, to: &mut RequestWriter) -> io::Result<()>;
}

/// Bytes that are sent as one block, and not as a list of numbers.
pub struct Block<'a>(pub &'a [u8]);

/// A share of the work, from 0 to 1.
pub struct Progress(pub f32);

impl Progress {
    const WHOLE: f32 = 1e6;
}

impl Encode for u64 {
    fn encode(&self, to: &mut RequestWriter) -> io::Result<()> {
        to.0.write_all(&self.to_be_bytes())
    }
}

impl Encode for Progress {
    fn encode(&self, to: &mut RequestWriter) -> io::Result<()> {
        ((self.0.clamp(0.0, 1.0) * Self::WHOLE) as u64).encode(to)
    }
}

impl Encode for Block<'_> {
    fn encode(&self, to: &mut RequestWriter) -> io::Result<()> {
        (self.0.len() as u64).encode(to)?;
        to.0.write_all(self.0)
    }
}

impl Encode for &str {
    fn encode(&self, to: &mut RequestWriter) -> io::Result<()> {
        Block(self.as_bytes()).encode(to)
    }
}

impl Encode for String {
    fn encode(&self, to: &mut RequestWriter) -> io::Result<()> {
        self.as_str().encode(to)
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, to: &mut RequestWriter) -> io::Result<()> {
        (self.len() as u64).encode(to)?;
        self.iter().try_for_each(|item| item.encode(to))
    }
}

macro_rules! tuples {
    ($(($($field:tt $type:ident),*))*) => {$(
        impl<$($type: Encode),*> Encode for ($($type,)*) {
            fn encode(&self, _to: &mut RequestWriter) -> io::Result<()> {
                $(self.$field.encode(_to)?;)*
                Ok(())
            }
        }
    )*};
}

tuples! { () (0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D, 4 E) }
