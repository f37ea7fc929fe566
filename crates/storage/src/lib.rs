//! The storage layer of overhand. It knows nothing of keys or jobs.
//!
//! All I/O goes through a [`Disk`], so that a test can make any operation fail. A file that is
//! written exists only once its `close` has succeeded: see [`FileWriter`] and [`Replacement`].
//!
//! Programs should use the `overhand` crate: this one's API may change in any release.

mod disk;
mod error;
mod file;
mod file_system;
mod host;
pub mod local;
mod owned_folder;
mod replacement;
mod scratch;

pub use disk::Disk;
pub use error::{Error, ErrorKind, Result, is_exhaustion, quote};
pub use file::{FileReader, FileWriter};
pub use file_system::{FileSystem, ReadAt, Status, WriteFile};
pub use local::OsFileSystem;
pub use owned_folder::{Clearing, OwnedFolder};
pub use replacement::Replacement;
pub use scratch::{Scratch, ScratchFile, ScratchWriter};
