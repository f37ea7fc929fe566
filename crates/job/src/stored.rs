//! Small files that describe a job: versioned, checksummed, and there whole or not at all.
//!
//! ```text
//! overhand KIND VERSION CRC-32-of-the-rest LF JSON
//! ```

use std::io;
use std::path::Path;

use bstr::ByteSlice;
use overhand_storage::{Disk, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub trait Stored: Serialize + DeserializeOwned {
    const KIND: &'static str;
    /// Raised when an earlier release could misread the new form. Every earlier one must still open.
    const VERSION: u32;

    fn encode(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("stored types have string keys only");
        let head =
            format!("overhand {} {} {:08x}\n", Self::KIND, Self::VERSION, crc32fast::hash(&json));
        [head.into_bytes(), json].concat()
    }

    fn decode(bytes: &[u8]) -> io::Result<Self> {
        let invalid = |message: String| io::Error::new(io::ErrorKind::InvalidData, message);
        let (head, json) = bytes.split_once_str("\n").unwrap_or_default();
        let head = head.to_str_lossy();
        let (version, checksum) = match head.split(' ').collect::<Vec<_>>()[..] {
            ["overhand", kind, version, checksum] if kind == Self::KIND => (version, checksum),
            _ => return Err(invalid(format!("it is not an overhand {}", Self::KIND))),
        };
        if !version.parse().is_ok_and(|version| (1..=Self::VERSION).contains(&version)) {
            return Err(invalid(format!("its version, {version:?}, needs a later overhand")));
        }
        if checksum != format!("{:08x}", crc32fast::hash(json)) {
            return Err(invalid("it does not match its checksum".to_owned()));
        }
        Ok(serde_json::from_slice(json)?)
    }

    /// Makes the file at `path` in one step. Returns false if another writer was first.
    fn publish(&self, disk: &Disk, path: &Path) -> Result<bool> {
        let draft = path.with_added_extension(format!("{:016x}.draft", fastrand::u64(..)));
        let published =
            disk.write(&draft, &self.encode()).and_then(|()| disk.rename_new(&draft, path));
        if !matches!(published, Ok(true)) {
            // If this fails too, the draft goes with its folder.
            let _ = disk.remove_file(&draft);
        }
        published
    }

    /// `None` if there is no such file.
    fn load(disk: &Disk, path: &Path) -> Result<Option<Self>> {
        match disk.read(path) {
            Err(error) if error.io_kind() == Some(io::ErrorKind::NotFound) => Ok(None),
            bytes => {
                Self::decode(&bytes?).map(Some).map_err(|cause| Error::io("read", path, cause))
            }
        }
    }
}
