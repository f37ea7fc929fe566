//! What is known of how an input file is compressed, and what it takes to find out.

use std::io::Read;
use std::path::Path;

use overhand_formats::Codec;
use overhand_formats::codec::{Content, FileCodec, HEAD_LEN};
use overhand_shuffle::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{InputFile, InputFormat, ReadContext};

/// A file's compression. The planner looks only into files that it may cut, and notes the answer
/// in their pieces. Any other file is recognised by its reader, from the bytes that it reads anyway.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compression {
    #[default]
    Unknown,
    Plain,
    Codec(FileCodec),
}

impl Compression {
    /// The codec if it is known, and else the one that the file's name suggests.
    pub fn or_by_name(self, path: &Path) -> Option<FileCodec> {
        match self {
            Self::Unknown => FileCodec::from_path(path),
            Self::Plain => None,
            Self::Codec(codec) => Some(codec),
        }
    }

    /// Whether `format` may cut `file`, and the compression to note in its pieces.
    pub(super) fn for_cutting(
        format: &(impl InputFormat + ?Sized),
        file: &InputFile,
        context: &ReadContext,
    ) -> Result<Option<Self>> {
        let path = &file.path;
        if format.can_split(Some(Codec::Gzip.into())) {
            return Ok(Some(Self::Unknown));
        } else if !format.can_split(Codec::from_path(path).map(FileCodec::from)) {
            // Reading a file whole is right whatever it holds, so the name is enough.
            return Ok(None);
        }
        let compression = match context.recognize_listed(file) {
            // The reader says that the file has gone, or what it is, as for a file of any size.
            Err(error) if error.io_kind() == Some(std::io::ErrorKind::NotFound) => Self::Unknown,
            content => content?.into(),
        };
        Ok(format.can_split(compression.or_by_name(path)).then_some(compression))
    }
}

impl From<Content> for Compression {
    fn from(content: Content) -> Self {
        match content {
            Content::Plain => Self::Plain,
            Content::Compressed(codec) => Self::Codec(codec),
            Content::Unsupported(_) => Self::Unknown,
        }
    }
}

impl ReadContext {
    /// Reads the start of a file to see what it holds.
    pub fn recognize(&self, path: &Path) -> Result<Content> {
        self.recognize_open(path, self.disk.open(path, 0))
    }

    /// Like [`Self::recognize`], in one request to an object store and not two.
    fn recognize_listed(&self, InputFile { path, stamp }: &InputFile) -> Result<Content> {
        self.recognize_open(path, stamp.open(path, 0..0, &self.disk))
    }

    fn recognize_open(&self, path: &Path, file: std::io::Result<impl Read>) -> Result<Content> {
        (self.progress)(0)?;
        let mut head = Vec::with_capacity(HEAD_LEN);
        file.and_then(|file| file.take(HEAD_LEN as u64).read_to_end(&mut head))
            .map_err(|cause| Error::io("read", path, cause))?;
        Ok(Content::of(&head, path))
    }
}
