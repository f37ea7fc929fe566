//! Opening the inputs.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Once;

use anyhow::{Context, Result, anyhow};
use overhand_formats::codec::{Content, DecoderMemory, FileDecoder, HEAD_LEN};
use overhand_storage::{Disk, uri};
use rustix::fs::{Access, AtFlags, CWD};

use super::options::Options;
use super::{progress, say, stdio};

/// The name of standard input.
pub const STDIN: &str = "-";
/// A line may be this long, or as long as the budget if that is more.
const LINE_LIMIT: usize = 64 << 20;
/// A decoder may always have enough for the windows that `xz` and `zstd` use by default.
const MIN_DECODER_MEMORY: usize = 10 << 20;

/// The bytes of one input, in order.
pub struct Input<'a> {
    pub path: &'a Path,
    reader: Box<dyn Read + Send + 'a>,
    /// Whether the next read gives the first bytes, and they may be compressed.
    is_unsniffed: bool,
}

/// Fails if `path` cannot be read. It is not opened, since that would cut off a named pipe's writer.
pub fn metadata(path: &Path) -> Result<Metadata> {
    if uri::is_remote(path) {
        let disk = Disk::default();
        disk.check_uri(path)?;
        disk.status(path).with_context(|| cannot_read(path))?;
        // Like a pipe, a stored object is read once and in order.
        return Ok(Path::new("/dev/null").metadata()?);
    }
    let found = match path.as_os_str() == STDIN {
        true => stdio::stdin().and_then(|file| file.metadata()),
        false => rustix::fs::accessat(CWD, path, Access::READ_OK, AtFlags::EACCESS)
            .map_err(io::Error::from)
            .and_then(|()| path.metadata()),
    };
    found.with_context(|| cannot_read(path))
}

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

pub fn open_file(path: &Path) -> io::Result<File> {
    if path.as_os_str() == STDIN { stdio::stdin() } else { File::open(path) }
}

/// Opens a file, standard input or an object in a store.
pub fn open_stream(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if uri::is_remote(path) {
        Box::new(Disk::default().open(path, 0)?)
    } else {
        Box::new(open_file(path)?)
    })
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", overhand_streaming::visible(&path.to_string_lossy()))
}

pub fn line_limit(options: &Options) -> usize {
    options.memory().max(LINE_LIMIT)
}

/// The memory of each decoder, if `count` inputs are open at once. `None` without `--decompress`.
pub fn decoder_memory(options: &Options, count: usize) -> Option<usize> {
    options.decompress.then(|| (options.memory() / 4 / count).max(MIN_DECODER_MEMORY))
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path, decoder_memory: Option<usize>) -> Result<Self> {
        Self::new(path, open_stream(path).with_context(|| cannot_read(path))?, decoder_memory)
    }

    /// The input whose stored bytes come from `source`.
    pub fn new(
        path: &'a Path,
        source: impl Read + Send + 'a,
        decoder_memory: Option<usize>,
    ) -> Result<Self> {
        let source = progress::CountedReads(source);
        let Some(memory) = decoder_memory else {
            return Ok(Self { is_unsniffed: true, ..Self::plain(path, source) });
        };
        let memory = DecoderMemory::up_to(memory).advising("raise -S");
        let decoder = FileDecoder::open(source, path, memory).with_context(|| cannot_read(path))?;
        Ok(Self::plain(path, decoder))
    }

    /// An input that is known not to be compressed.
    pub fn plain(path: &'a Path, reader: impl Read + Send + 'a) -> Self {
        Self { path, reader: Box::new(reader), is_unsniffed: false }
    }

    /// Reads once. 0 is the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = loop {
            match self.reader.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                outcome => break outcome.with_context(|| cannot_read(self.path))?,
            }
        };
        if std::mem::take(&mut self.is_unsniffed) {
            warn_unless_text(self.path, &buffer[..len.min(HEAD_LEN)]);
        }
        Ok(len)
    }

    pub fn line_too_long(&self, limit: usize) -> anyhow::Error {
        anyhow!("{} has a line of over {limit} bytes; raise -S", self.path.display())
    }
}

fn warn_unless_text(path: &Path, head: &[u8]) {
    static WARNING: Once = Once::new();
    let (what, advice) = match Content::of(head, Path::new("")) {
        Content::Plain => return,
        Content::Compressed(_) => ("compressed", "; --decompress decodes it"),
        Content::Unsupported(what) => (what, ""),
    };
    let name = if path.as_os_str() == STDIN { Path::new("standard input") } else { path }.display();
    WARNING.call_once(|| {
        say(format_args!("warning: {name} is {what}, and its bytes are taken as lines{advice}"));
    });
}

/// Reads a regular file without keeping a descriptor, so that any number can be read in turns.
pub struct ReopenedFile<'a> {
    path: &'a Path,
    original: &'a Metadata,
    offset: u64,
}

impl<'a> ReopenedFile<'a> {
    pub fn new(path: &'a Path, original: &'a Metadata) -> Self {
        Self { path, original, offset: 0 }
    }
}

impl Read for ReopenedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let file = File::open(self.path)?;
        if !is_same_file(&file.metadata()?, self.original) {
            return Err(io::Error::other("another file has taken its name"));
        }
        let len = file.read_at(buffer, self.offset)?;
        self.offset += len as u64;
        Ok(len)
    }
}
