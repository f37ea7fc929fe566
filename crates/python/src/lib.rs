//! Python's keys and values as bytes. The `overhand` command and the Python package's native module
//! both use these encodings, and this crate needs no Python.
//!
//! Programs should use the `overhand` crate: this one's API may change in any release.

pub mod frames;
pub mod key;
pub mod value;

/// A batch is sent once it has this many bytes. It fits a socket's buffer and a core's cache.
pub const BATCH_LEN: usize = 128 << 10;
