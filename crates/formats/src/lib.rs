//! Hadoop's byte formats, for overhand. `docs/formats.md` draws each of them.
//!
//! Damaged input is an [`std::io::Error`] of kind `InvalidData`.

pub mod bzip2_split;
pub mod codec;
pub mod ifile;
pub mod index;
pub mod java;
pub mod key_encoding;
pub mod partition_file;
pub mod seqfile;
pub mod typedbytes;
pub mod vint;
mod writable;

pub use codec::{Codec, Decoder, Encoder};
pub use index::IndexEntry;
pub use writable::{Writable, hash_bytes};

pub(crate) fn invalid(message: impl Into<String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, message.into())
}
