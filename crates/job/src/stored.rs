//! Files that describe a job: versioned, checksummed, and there whole or not at all. A plan's JSON
//! can be larger than the budget, so it is streamed.
//!
//! ```text
//! overhand KIND VERSION CRC-32-of-the-rest LF JSON
//! ```

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use bstr::ByteSlice;
use overhand_storage::{Disk, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const LONGEST_HEAD: u64 = 256;

pub trait Stored: Serialize + DeserializeOwned {
    const KIND: &'static str;
    /// Raised when an earlier release could misread the new form. Every earlier one must still open.
    const VERSION: u32;

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).expect("stored types have string keys only");
        bytes
    }

    fn decode(bytes: &[u8]) -> io::Result<Self> {
        Self::read_from(bytes)
    }

    /// Serialises twice, since the checksum comes before the JSON.
    fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut summed = BufWriter::new(Summed::new(io::sink()));
        serde_json::to_writer(&mut summed, self)?;
        let checksum = summed.into_inner()?.crc.finalize();
        let mut out = BufWriter::with_capacity(64 << 10, out);
        writeln!(out, "overhand {} {} {checksum:08x}", Self::KIND, Self::VERSION)?;
        serde_json::to_writer(&mut out, self)?;
        out.flush()
    }

    fn read_from(mut input: impl BufRead) -> io::Result<Self> {
        let invalid = |message: String| io::Error::new(io::ErrorKind::InvalidData, message);
        let mut head = Vec::new();
        input.by_ref().take(LONGEST_HEAD).read_until(b'\n', &mut head)?;
        let head = head.strip_suffix(b"\n").unwrap_or_default().to_str_lossy();
        let (version, checksum) = match head.split(' ').collect::<Vec<_>>()[..] {
            ["overhand", kind, version, checksum] if kind == Self::KIND => (version, checksum),
            _ => return Err(invalid(format!("it is not an overhand {}", Self::KIND))),
        };
        if !version.parse().is_ok_and(|version| (1..=Self::VERSION).contains(&version)) {
            return Err(invalid(format!("its version, {version:?}, needs a later overhand")));
        }
        let mut json = Summed::new(input);
        let parsed = match serde_json::from_reader(BufReader::new(&mut json)) {
            Err(error) if error.is_io() => return Err(error.into()),
            parsed => parsed,
        };
        // Damage is reported as such, and not as whatever it made of the JSON.
        io::copy(&mut json, &mut io::sink())?;
        if checksum != format!("{:08x}", json.crc.finalize()) {
            return Err(invalid("it does not match its checksum".to_owned()));
        }
        Ok(parsed?)
    }

    /// Writes a new file at `path`.
    fn store(&self, disk: &Disk, path: &Path) -> Result<()> {
        let mut file = disk.create(path)?;
        self.write_to(&mut file).map_err(|cause| file.error(cause))?;
        file.close()
    }

    /// Makes the file at `path` in one step. Returns false if another writer was first.
    fn publish(&self, disk: &Disk, path: &Path) -> Result<bool> {
        let draft = path.with_added_extension(format!("{:016x}.draft", fastrand::u64(..)));
        let published = self.store(disk, &draft).and_then(|()| disk.rename_new(&draft, path));
        if !matches!(published, Ok(true)) {
            // If this fails too, the draft goes with its folder.
            let _ = disk.remove_file(&draft);
        }
        published
    }

    /// `None` if there is no such file.
    fn load(disk: &Disk, path: &Path) -> Result<Option<Self>> {
        match disk.open(path, 0).and_then(|file| Self::read_from(BufReader::new(file))) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|cause| Error::io("read", path, cause)),
        }
    }
}

/// Keeps a CRC-32 of the bytes that pass through a reader or a writer.
struct Summed<T> {
    inner: T,
    crc: crc32fast::Hasher,
}

impl<T> Summed<T> {
    fn new(inner: T) -> Self {
        Self { inner, crc: crc32fast::Hasher::new() }
    }
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&len| self.crc.update(&buffer[..len]))
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&len| self.crc.update(&bytes[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
