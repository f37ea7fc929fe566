//! The fetcher's side of the protocol.

use std::collections::VecDeque;
use std::io::{self, BufReader, ErrorKind, Read, Take, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::head::{self, Headers, MAX_HEADERS};
use super::protocol::{IDENTITY, signed_text};
use super::{JobId, Secret};
use crate::Attempt;
use crate::fetch::{Batch, Failure, Fault, Segment, SegmentSource, Segments};

/// How long a read and a connect block before they ask whether they are still wanted.
const READ_SLICE: Duration = Duration::from_millis(100);
const CONNECT_SLICE: Duration = Duration::from_millis(900);

/// Fewer bytes than this in a whole read timeout is a stall too.
const MIN_PROGRESS: usize = 1024;

const MAX_IDLE_CONNECTIONS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    pub connect: Duration,
    pub read: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { connect: Duration::from_secs(180), read: Duration::from_secs(180) }
    }
}

/// Fetches one partition from hosts that are named `name:port`.
pub struct Client {
    job: JobId,
    secret: Secret,
    partition: u32,
    timeouts: Timeouts,
    /// Connections that their servers keep alive, oldest first.
    idle: Mutex<VecDeque<(String, TcpStream)>>,
}

impl Client {
    pub fn new(job: JobId, secret: Secret, partition: u32, timeouts: Timeouts) -> Self {
        Self { job, secret, partition, timeouts, idle: Mutex::default() }
    }

    fn connect(&self, host: &str, is_wanted: &dyn Fn() -> bool) -> io::Result<TcpStream> {
        let start = Instant::now();
        let slice = self.timeouts.connect.min(CONNECT_SLICE);
        let mut addresses: VecDeque<_> = host.to_socket_addrs()?.collect();
        let mut error = ErrorKind::AddrNotAvailable.into();
        while let Some(address) = addresses.pop_front() {
            match TcpStream::connect_timeout(&address, slice) {
                Ok(stream) => {
                    stream.set_nodelay(true)?;
                    stream.set_read_timeout(Some(self.timeouts.read.min(READ_SLICE)))?;
                    stream.set_write_timeout(Some(self.timeouts.read))?;
                    return Ok(stream);
                }
                Err(cause) => error = cause,
            }
            let has_time = start.elapsed() < self.timeouts.connect;
            if error.kind() == ErrorKind::TimedOut && has_time && is_wanted() {
                addresses.push_back(address);
            }
        }
        Err(error)
    }

    fn take_idle(&self, host: &str) -> Option<TcpStream> {
        let mut idle = self.idle.lock().unwrap();
        let position = idle.iter().position(|(name, _)| name == host)?;
        idle.remove(position).map(|(_, stream)| stream)
    }

    fn keep_idle(&self, host: &str, stream: TcpStream) {
        let mut idle = self.idle.lock().unwrap();
        idle.push_back((host.to_owned(), stream));
        if idle.len() > MAX_IDLE_CONNECTIONS {
            idle.pop_front();
        }
    }

    fn request<'a>(
        &'a self,
        mut stream: TcpStream,
        batch: &'a Batch,
        is_wanted: &'a dyn Fn() -> bool,
    ) -> Result<Box<dyn Segments + 'a>, Failure> {
        let no_reply = |cause| Fault::NoReply.because(cause);
        let host = &batch.host;
        let target = self.job.target(self.partition, &batch.attempts);
        let port = host.rsplit(':').next().and_then(|port| port.parse().ok()).unwrap_or_default();
        let hash = self.secret.sign(&signed_text(port, &target));
        let request =
            format!("GET {target} HTTP/1.1\r\nUrlHash: {hash}\r\n{IDENTITY}Host: {host}\r\n\r\n");
        // A write can fail because a busy server has answered 429 and closed, so read anyway.
        let sent = stream.write_all(request.as_bytes());

        let timeout = self.timeouts.read;
        let reader =
            StallDetector { stream, is_wanted, timeout, waited: Duration::ZERO, received: 0 };
        let mut reader = BufReader::new(reader);
        let head =
            head::read(&mut reader).map_err(|cause| no_reply(sent.err().unwrap_or(cause)))?;
        let (len, keep_alive) = self.check_reply(&head, &hash)?;
        Ok(Box::new(Body { client: self, host, keep_alive, bytes: reader.take(len) }))
    }

    /// The length of the body, and whether the connection outlives it.
    fn check_reply(&self, head: &[u8], hash: &str) -> Result<(u64, bool), Failure> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut reply = httparse::Response::new(&mut headers);
        reply.parse(head).map_err(|cause| Fault::NoReply.because(cause))?;
        let headers = Headers(reply.headers);
        let number = |name| headers.get(name)?.parse().ok();
        let fault = match reply.code {
            Some(200) => None,
            Some(429) => {
                Some(Fault::Busy(Duration::from_millis(number("Retry-After").unwrap_or(1000))))
            }
            Some(500) => Some(Fault::Unavailable),
            _ => Some(Fault::NoReply),
        };
        if let Some(fault) = fault {
            let (code, reason) = (reply.code.unwrap_or_default(), reply.reason.unwrap_or_default());
            return Err(fault.because(format!("the server answered {code} {reason}")));
        }
        let reply_hash = headers.get("ReplyHash").unwrap_or_default();
        if !headers.is_shuffle() || !self.secret.has_signed(hash, reply_hash) {
            return Err(Fault::NoReply.because("the reply is not from this job's shuffle server"));
        }
        let connection = headers.get("Connection").unwrap_or_default();
        // Without a length, the body ends with the connection.
        let len = number("Content-Length").unwrap_or(u64::MAX);
        Ok((len, connection.eq_ignore_ascii_case("keep-alive")))
    }
}

impl SegmentSource for Client {
    fn open<'a>(
        &'a self,
        batch: &'a Batch,
        is_wanted: &'a dyn Fn() -> bool,
    ) -> Result<Box<dyn Segments + 'a>, Failure> {
        // The server may have closed an idle connection, which is nobody's fault.
        match self.take_idle(&batch.host).map(|stream| self.request(stream, batch, is_wanted)) {
            None | Some(Err(Failure { fault: Fault::NoReply, .. })) => {}
            Some(reply) => return reply,
        }
        let stream = self.connect(&batch.host, is_wanted).map_err(|cause| {
            Fault::Refused.because(format!("cannot connect to {}: {cause}", batch.host))
        })?;
        self.request(stream, batch, is_wanted)
    }
}

struct Body<'a> {
    client: &'a Client,
    host: &'a str,
    keep_alive: bool,
    bytes: Take<BufReader<StallDetector<'a>>>,
}

impl Segments for Body<'_> {
    fn next_segment(&mut self) -> Result<Segment, Failure> {
        let segment = self.client.job.read_header(self.client.partition, &mut self.bytes)?;
        if segment.part_len > self.bytes.limit() {
            return Err(Fault::WrongLength.because("a segment is longer than its reply"));
        }
        Ok(segment)
    }

    fn fault(&self, attempt: Attempt) -> Fault {
        Fault::Unreadable(attempt)
    }
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

impl Drop for Body<'_> {
    fn drop(&mut self) {
        if self.keep_alive
            && self.bytes.limit() == 0
            && let Ok(stream) = self.bytes.get_ref().get_ref().stream.try_clone()
        {
            self.client.keep_idle(self.host, stream);
        }
    }
}

/// A socket that gives up on a server that sends nothing, or next to nothing.
struct StallDetector<'a> {
    stream: TcpStream,
    is_wanted: &'a dyn Fn() -> bool,
    timeout: Duration,
    /// The time spent waiting, and the bytes received, since the last [`MIN_PROGRESS`] bytes.
    waited: Duration,
    received: usize,
}

impl Read for StallDetector<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.waited < self.timeout {
            if !(self.is_wanted)() {
                return Err(io::Error::other("the output is no longer needed"));
            }
            let start = Instant::now();
            let read = self.stream.read(buffer);
            self.waited += start.elapsed();
            match read {
                Ok(len) => {
                    self.received += len;
                    if self.received >= MIN_PROGRESS {
                        (self.received, self.waited) = (0, Duration::ZERO);
                    }
                    return Ok(len);
                }
                Err(cause)
                    if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(cause) => return Err(cause),
            }
        }
        let message = format!("the server stalled for {} ms", self.timeout.as_millis());
        Err(io::Error::new(ErrorKind::TimedOut, message))
    }
}
