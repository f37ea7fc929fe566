//! The ways in which a whole file may be compressed.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Codec, content};
use crate::invalid;

/// One of Hadoop's codecs, or a format that only the codec's own command writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileCodec {
    Hadoop(Codec),
    Xz,
    /// The frames of the `lz4` command, where [`Codec::Lz4`] has Hadoop's blocks.
    Lz4Frame,
    /// Snappy's standard framing, where [`Codec::Snappy`] has Hadoop's blocks.
    SnappyFrame,
}

impl From<Codec> for FileCodec {
    fn from(codec: Codec) -> Self {
        Self::Hadoop(codec)
    }
}

impl FileCodec {
    pub const ALL: [Self; 9] = [
        Self::Hadoop(Codec::Zlib),
        Self::Hadoop(Codec::Gzip),
        Self::Hadoop(Codec::Bzip2),
        Self::Hadoop(Codec::Snappy),
        Self::Hadoop(Codec::Lz4),
        Self::Hadoop(Codec::Zstd),
        Self::Xz,
        Self::Lz4Frame,
        Self::SnappyFrame,
    ];

    /// The codec that a file's extension stands for, in any letter case. `.lz4` and `.sz` mean the
    /// standard frames, and `.snappy` Hadoop's blocks.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        content::codec_by_extension(path.as_ref())
    }

    /// The name of the algorithm, for messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hadoop(Codec::Zlib) => "zlib",
            Self::Hadoop(codec) => codec.name(),
            Self::Xz => "xz",
            Self::Lz4Frame => "lz4",
            Self::SnappyFrame => "snappy",
        }
    }

    /// The usual extension, with its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Hadoop(codec) => codec.extension(),
            Self::Xz => ".xz",
            Self::Lz4Frame => ".lz4",
            Self::SnappyFrame => ".sz",
        }
    }

    /// The most that a decoder allocates for a file written with the usual defaults.
    pub fn decoder_memory(self) -> usize {
        match self {
            Self::Hadoop(codec) => codec.decoder_memory(),
            Self::Xz | Self::Lz4Frame => (8 << 20) + (256 << 10),
            Self::SnappyFrame => 192 << 10,
        }
    }

    pub(super) fn damaged(self, cause: impl std::fmt::Display) -> io::Error {
        invalid(format!("the {} data is damaged: {cause}", self.name()))
    }

    pub(super) fn truncated(self) -> io::Error {
        invalid(format!("the {} data is truncated", self.name()))
    }

    /// The error for bytes that start no stream, at the start of the data or `after_stream`.
    pub(crate) fn foreign_bytes(self, after_stream: bool) -> io::Error {
        let name = self.name();
        invalid(if after_stream {
            format!("the {name} data is followed by bytes that are not {name} data")
        } else {
            format!("it is not in the {name} format")
        })
    }

    pub(super) fn needs_dictionary(self) -> io::Error {
        let name = self.name();
        invalid(format!("the {name} data was compressed with a dictionary; decompress it first"))
    }
}
