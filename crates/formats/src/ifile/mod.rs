//! IFile segments, the unit of intermediate data.
//!
//! ```text
//! record  = VInt(key length) VInt(value length) key value
//! segment = compress(record* ff ff) u32(CRC-32 of what precedes it)
//! ```

mod checksum;
mod measure;
mod reader;
mod record;
mod writer;

pub use checksum::{Body, Stored};
pub use measure::measure;
pub use reader::{Block, SegmentReader, Visit, decoding_memory};
pub use record::{Located, RecordTypes};
pub use writer::{SegmentLen, SegmentWriter};

/// What follows the last record.
pub const END_MARKER: [u8; 2] = [0xff, 0xff];
/// The length of the CRC at the end of a segment.
pub const CHECKSUM_LEN: u64 = 4;
