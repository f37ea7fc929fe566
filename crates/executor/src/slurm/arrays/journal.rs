//! How an array's elements talk to the submitter: each start of an element appends lines of JSON
//! to a file of its own, which needs no lock.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use overhand_shuffle::{Disk, Result};

use crate::slurm::message::{Message, to_lines};

pub const EXTENSION: &str = "journal";

/// NFS shows a write to other machines once the file is closed, so each call opens it anew.
pub fn append(path: &Path, messages: &[Message]) -> io::Result<()> {
    let mut journal = File::options().create(true).append(true).open(path)?;
    journal.write_all(&to_lines(messages)?)?;
    overhand_storage::local::close(journal)
}

/// Follows every journal in a folder.
pub struct Journals {
    folder: PathBuf,
    /// How far each journal has been read, or `None` once its element has finished.
    offsets: BTreeMap<OsString, Option<u64>>,
}

impl Journals {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), offsets: BTreeMap::new() }
    }

    /// Whether every element that has started has also finished.
    pub fn are_finished(&self) -> bool {
        self.offsets.values().all(Option::is_none)
    }

    /// The messages since the last call.
    pub fn read(&mut self) -> Result<Vec<Message>> {
        for name in Disk::default().list(&self.folder)? {
            if Path::new(&name).extension() == Some(EXTENSION.as_ref()) {
                self.offsets.entry(name).or_insert(Some(0));
            }
        }
        let mut messages = Vec::new();
        for (name, state) in &mut self.offsets {
            let Some(offset) = state else { continue };
            // What cannot be read yet, or is not yet whole, is read again next time.
            let bytes = read_from(&self.folder.join(name), *offset).unwrap_or_default();
            let mut is_finished = false;
            for line in bytes.split_inclusive(|&byte| byte == b'\n') {
                let message = line.strip_suffix(b"\n").map(serde_json::from_slice);
                let Some(Ok(message)) = message else { break };
                *offset += line.len() as u64;
                is_finished |= matches!(message, Message::Finished(_));
                messages.push(message);
            }
            state.take_if(|_| is_finished);
        }
        Ok(messages)
    }
}

fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use overhand_job::Counters;

    use super::*;

    #[test]
    fn each_message_is_read_once_however_late_its_bytes_show() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("map.0.journal");
        append(&path, &[Message::Heartbeat, Message::Heartbeat]).unwrap();
        append(&path, &[Message::Finished(Counters::default())]).unwrap();
        let bytes = std::fs::read(&path).unwrap();

        let (mut journals, mut read) = (Journals::new(folder.path()), 0);
        for shown in 0..bytes.len() {
            // NFS can show a file's new length before its new bytes.
            std::fs::write(&path, [&bytes[..shown], &[0; 3][..shown % 3]].concat()).unwrap();
            read += journals.read().unwrap().len();
            assert!(!journals.are_finished());
        }
        std::fs::write(&path, &bytes).unwrap();
        assert_eq!((read, journals.read().unwrap().len()), (2, 1));
        assert!(journals.are_finished());
    }
}
