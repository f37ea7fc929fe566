//! The server's side of one connection.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{OnceLock, RwLock};
use std::time::Instant;

use overhand_formats::index::{self, IndexEntry};
use overhand_shuffle::Disk;

use super::head::{self, Headers, MAX_HEADERS};
use super::index_cache::IndexCache;
use super::protocol::{IDENTITY, Query, signed_text};
use super::{JobId, Secret, ServerConfig};
use crate::fetch::Segment;
use crate::{Attempt, OutputFiles};

const BUFFER_LEN: usize = 128 << 10;

/// A longer index is never read whole or cached: each fetch reads only its own entry.
const LONGEST_CACHED_INDEX: u64 = 32 << 10;

pub type Locate = Box<dyn Fn(Attempt) -> Option<OutputFiles> + Send + Sync>;

/// What the connections of a server share.
pub struct Service {
    pub config: ServerConfig,
    pub outputs: RwLock<HashMap<Attempt, OutputFiles>>,
    /// Finds the outputs that are not in `outputs`.
    pub locate: OnceLock<Locate>,
    pub bytes_served: AtomicU64,
    job: JobId,
    secret: Secret,
    disk: Disk,
    indexes: IndexCache,
}

struct Reply {
    hash: String,
    keep_alive: bool,
    parts: Vec<Part>,
}

/// A segment, with the header that goes before it.
struct Part {
    header: Vec<u8>,
    path: PathBuf,
    start: u64,
    len: u64,
}

impl Service {
    pub fn new(config: ServerConfig, job: JobId, secret: Secret, disk: Disk) -> Self {
        let indexes = IndexCache::new(config.index_cache_bytes);
        let (outputs, locate, bytes_served) = Default::default();
        Self { config, outputs, locate, bytes_served, job, secret, disk, indexes }
    }

    pub fn serve_connection(&self, stream: &TcpStream) -> io::Result<()> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        stream.set_write_timeout(Some(self.config.write_timeout))?;
        let mut requests = BufReader::new(DeadlineReader { stream, deadline: Instant::now() });
        loop {
            requests.get_mut().deadline = Instant::now() + self.config.idle_timeout;
            let reply = match self.answer(&head::read(&mut requests)?) {
                Ok(reply) => reply,
                Err(refusal) => return refusal.send(stream),
            };
            self.send(&reply, stream)?;
            if !reply.keep_alive {
                return Ok(());
            }
        }
    }

    fn answer(&self, head: &[u8]) -> Result<Reply, Refusal> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).map_err(|_| Refusal::bad_request("this is not HTTP"))?;
        let (Some("GET"), Some(target)) = (request.method, request.path) else {
            return Err(Refusal::NOT_GET);
        };
        let headers = Headers(request.headers);
        if !headers.is_shuffle() {
            return Err(Refusal::bad_request("the name or version header is wrong"));
        }
        let query = Query::parse(target).map_err(Refusal::bad_request)?;
        let hash = headers.get("UrlHash").unwrap_or_default();
        let signed = signed_text(self.config.address.port(), target);
        if !self.secret.has_signed(&signed, hash) || query.job != self.job {
            return Err(Refusal::UNSIGNED);
        }
        let parts = query.maps.iter().map(|id| self.find(id, query.partition));
        Ok(Reply {
            hash: self.secret.sign(hash),
            keep_alive: query.keep_alive || self.config.keep_alive,
            parts: parts.collect::<Option<_>>().ok_or(Refusal::UNAVAILABLE)?,
        })
    }

    fn find(&self, id: &str, partition: u32) -> Option<Part> {
        let attempt = self.job.parse_map(id)?;
        let published = self.outputs.read().unwrap().get(&attempt).cloned();
        let files = published.or_else(|| self.locate.get()?(attempt))?;
        let entry = self.index_entry(attempt, &files, partition)?;
        // Once the reply has begun, a missing file would look like a broken connection.
        self.disk.open(&files.data, 0).ok()?;

        let segment = Segment { attempt, raw_len: entry.raw_len, part_len: entry.part_len };
        let mut header = Vec::new();
        self.job.write_header(&segment, partition, &mut header);
        Some(Part { header, path: files.data, start: entry.start, len: entry.part_len })
    }

    fn index_entry(&self, map: Attempt, files: &OutputFiles, partition: u32) -> Option<IndexEntry> {
        let load = || {
            if self.disk.status(&files.index)?.len > LONGEST_CACHED_INDEX {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            index::decode(&self.disk.read(&files.index).map_err(io::Error::other)?)
        };
        match self.indexes.entry(map, partition, load) {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                files.entry(&self.disk, partition).ok()
            }
            found => found.ok()?,
        }
    }

    fn send(&self, reply: &Reply, mut stream: &TcpStream) -> io::Result<()> {
        let len: u64 = reply.parts.iter().map(|part| part.header.len() as u64 + part.len).sum();
        let connection = match reply.keep_alive {
            true => {
                &format!("Keep-Alive\r\nKeep-Alive: timeout={}", self.config.idle_timeout.as_secs())
            }
            false => "close",
        };
        let head = format!(
            "HTTP/1.1 200 OK\r\nReplyHash: {}\r\n{IDENTITY}Connection: {connection}\r\n\
             Content-Length: {len}\r\n\r\n",
            reply.hash
        );
        stream.write_all(head.as_bytes())?;

        let mut buffer = vec![0; len.min(BUFFER_LEN as u64) as usize];
        for part in &reply.parts {
            // The header goes first and alone, so that a failure to read is put down to this map.
            stream.write_all(&part.header)?;
            let mut file = self.disk.open(&part.path, part.start)?;
            let mut left = part.len;
            while left > 0 {
                let chunk = &mut buffer[..left.min(BUFFER_LEN as u64) as usize];
                file.read_exact(chunk)?;
                self.bytes_served.fetch_add(chunk.len() as u64, Ordering::SeqCst);
                stream.write_all(chunk)?;
                left -= chunk.len() as u64;
            }
        }
        Ok(())
    }
}

/// An error reply, after which the connection is closed.
pub struct Refusal {
    status: &'static str,
    extra_headers: &'static str,
    reason: &'static str,
}

impl Refusal {
    /// Hadoop's `Retry-After` is in milliseconds.
    pub const TOO_MANY_CONNECTIONS: Self = Self {
        extra_headers: "Retry-After: 1000\r\n",
        ..Self::new("429 Too Many Requests", "too many connections")
    };
    const NOT_GET: Self = Self::new("405 Method Not Allowed", "only GET is served");
    const UNSIGNED: Self = Self::new("401 Unauthorized", "the request is not signed for this job");
    const UNAVAILABLE: Self =
        Self::new("500 Internal Server Error", "a map output is missing or unreadable");

    const fn new(status: &'static str, reason: &'static str) -> Self {
        Self { status, extra_headers: "", reason }
    }

    fn bad_request(reason: &'static str) -> Self {
        Self::new("400 Bad Request", reason)
    }

    pub fn send(&self, mut stream: &TcpStream) -> io::Result<()> {
        let Self { status, extra_headers, reason } = self;
        let reply = format!(
            "HTTP/1.1 {status}\r\n{IDENTITY}{extra_headers}Connection: close\r\n\
             Content-Type: text/plain; charset=UTF-8\r\nContent-Length: {}\r\n\r\n{reason}",
            reason.len()
        );
        stream.write_all(reply.as_bytes())
    }
}

/// Reads against a deadline, which a client cannot put off by sending a byte now and then.
struct DeadlineReader<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl Read for DeadlineReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Once the deadline has passed, setting a timeout of zero fails, and so does the read.
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.stream.set_read_timeout(Some(left))?;
        self.stream.read(buffer)
    }
}
