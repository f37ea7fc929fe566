//! The head of a request or a reply.

use std::io::{self, BufRead, Read};

pub const MAX_HEADERS: usize = 64;

/// The longest head that is accepted, which has room for several hundred attempt ids.
const MAX_LEN: u64 = 32 << 10;

/// Reads up to and including the first empty line.
pub fn read(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut from = from.take(MAX_LEN);
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if from.read_until(b'\n', &mut head)? == 0 {
            return Err(match from.limit() {
                0 => io::Error::new(io::ErrorKind::InvalidData, "the headers are too long"),
                _ => io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed"),
            });
        }
    }
    Ok(head)
}

pub struct Headers<'a>(pub &'a [httparse::Header<'a>]);

impl<'a> Headers<'a> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let header = self.0.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(header.value).ok()
    }

    pub fn is_shuffle(&self) -> bool {
        self.get("name") == Some("mapreduce") && self.get("version") == Some("1.0.0")
    }
}
