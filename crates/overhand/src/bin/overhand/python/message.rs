//! What passes over a socket to the caller or to a worker: a kind, a length and that many bytes.
//! `_messages.py` is the other end.

use std::io::{self, Read, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// JSON. A request gets a `Reply`, or `Failed`.
    Request,
    Reply,
    Failed,
    /// Frames of records.
    Batch,
    /// No more batches will come.
    End,
    /// A worker has used up a batch, and waits for the next.
    Want,
    /// Text for the user.
    Progress,
    Warning,
    Notice,
}

const KINDS: [Kind; 9] = {
    use Kind::*;
    [Request, Reply, Failed, Batch, End, Want, Progress, Warning, Notice]
};

pub fn write(mut to: impl Write, kind: Kind, body: &[u8]) -> io::Result<()> {
    let mut head = [kind as u8; 9];
    head[1..].copy_from_slice(&(body.len() as u64).to_le_bytes());
    to.write_all(&head)?;
    to.write_all(body)
}

pub fn read(mut from: impl Read) -> io::Result<(Kind, Vec<u8>)> {
    let mut head = [0; 9];
    from.read_exact(&mut head)?;
    let [kind, len @ ..] = head;
    let kind = *KINDS.get(usize::from(kind)).ok_or(io::ErrorKind::InvalidData)?;
    let mut body = vec![0; u64::from_le_bytes(len) as usize];
    from.read_exact(&mut body).map(|()| (kind, body))
}
