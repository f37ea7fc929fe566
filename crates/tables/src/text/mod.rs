//! What the text formats share: reading through any codec, finding lines, and cutting files.

mod block;
mod cut;
mod stream;

pub(crate) use block::Block;
pub(crate) use cut::{cut, next_line_start};
pub(crate) use stream::{TextStream, reader_memory};

pub(crate) const BOM: &[u8] = "\u{feff}".as_bytes();

/// `record` without the LF and the CRs that end it.
#[inline]
pub fn without_line_end(record: &[u8]) -> &[u8] {
    let mut record = if let [rest @ .., b'\n'] = record { rest } else { record };
    while let [rest @ .., b'\r'] = record {
        record = rest;
    }
    record
}
