//! What a job's tasks depend on.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use overhand_storage::{Disk, Stamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Settings;

/// A larger file is taken for data, and known by its size and times as an input is.
const LARGEST_READ: u64 = 16 << 20;

/// What a job's code consists of, beyond its settings.
pub trait Code: Send + Sync {
    /// Adds what all tasks depend on to `all`, and the rest of what reducers do to `reducers`.
    fn describe(&self, settings: &Settings, all: &mut Facts, reducers: &mut Facts);
}

/// The code of a job that is compiled into this program, and may have been shaped by its arguments.
pub struct ThisProgram;

impl Code for ThisProgram {
    fn describe(&self, settings: &Settings, all: &mut Facts, _: &mut Facts) {
        all.add_file("the program", Path::new("/proc/self/exe"));
        // Settings are facts of their own, and some of them do not matter.
        let is_setting = |word: &str| {
            let name = word.trim_start_matches("-D").split_once('=').map(|(name, _)| name);
            word == "-D" || name.is_some_and(|name| settings.get(name).is_some())
        };
        let words = std::env::args_os().skip(1);
        let arguments: Vec<_> =
            words.filter(|word| !word.to_str().is_some_and(is_setting)).collect();
        all.add("the program's command line", arguments.join("\0".as_ref()).as_bytes());
    }
}

/// Digests of the things that tasks depend on, each under the words by which a message names it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Facts {
    digests: BTreeMap<String, String>,
    /// By name: where each file is, and its stamp before it was read.
    #[serde(skip)]
    files: BTreeMap<String, (PathBuf, Option<String>)>,
    #[serde(skip)]
    disk: Disk,
}

impl Facts {
    /// Files that are added will be read from `disk`.
    pub(super) fn new(disk: &Disk) -> Self {
        Self { disk: disk.clone(), ..Self::default() }
    }

    pub fn disk(&self) -> &Disk {
        &self.disk
    }

    pub fn add(&mut self, name: impl Into<String>, bytes: impl AsRef<[u8]>) {
        self.digests.insert(name.into(), digest(bytes));
    }

    /// Adds a file's contents. That it is missing or unreadable is a fact too.
    pub fn add_file(&mut self, name: impl Into<String>, path: &Path) {
        let name = name.into();
        self.files.insert(name.clone(), (path.to_owned(), stamp(path, &self.disk).ok()));
        self.add(name, contents(path, &self.disk).unwrap_or_else(|cause| cause.to_string()));
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.digests.keys().map(String::as_str)
    }

    pub(super) fn get(&self, name: &str) -> Option<&String> {
        self.digests.get(name)
    }

    /// The name of a file that has been written to since it was added.
    pub(super) fn touched_file(&self) -> Option<&str> {
        let touched =
            self.files.iter().find(|(_, (path, then))| stamp(path, &self.disk).ok() != *then);
        touched.map(|(name, _)| name.as_str())
    }
}

fn contents(path: &Path, disk: &Disk) -> io::Result<String> {
    let status = disk.status(path)?;
    if !status.is_file {
        return Ok("no file".to_owned());
    } else if status.len > LARGEST_READ {
        return stamp(path, disk);
    }
    let (mut file, mut hasher, mut buffer) =
        (disk.open(path, 0)?, Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex(hasher)),
            len => hasher.update(&buffer[..len]),
        }
    }
}

/// Has the time of change beside that of modification, because a program can set only the latter back.
pub(super) fn stamp(path: &Path, disk: &Disk) -> io::Result<String> {
    let status = disk.status(path)?;
    let (Stamp { len, modified }, changed) = (Stamp::of(status), status.changed);
    Ok(format!("{:?}", (len, modified.0, modified.1, changed.0, changed.1)))
}

pub(super) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex(Sha256::new_with_prefix(bytes))
}

fn hex(hasher: Sha256) -> String {
    let half = *hasher.finalize().first_chunk().expect("a digest has 32 bytes");
    format!("{:032x}", u128::from_be_bytes(half))
}
