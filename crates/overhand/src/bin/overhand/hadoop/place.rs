//! A path on a [`Volume`], and errors that name it as Hadoop does.

use std::ffi::OsStr;
use std::fmt;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::rc::Rc;

use super::volume::{FileStatus, ReadSeek, Volume, is_internal};

const COPY_BUFFER_LEN: usize = 1 << 20;

/// A file or a folder, which need not exist.
#[derive(Clone)]
pub struct Place {
    pub volume: Rc<dyn Volume>,
    /// A local path, or a store's URI.
    pub path: PathBuf,
    /// The path in the form that the user gave, which clients expect to get back.
    pub shown: String,
    /// Whether it is a file system's root, or was named as `.` or `..`.
    pub is_top: bool,
}

/// A place that exists.
#[derive(Clone)]
pub struct Entry {
    pub place: Place,
    pub status: FileStatus,
}

impl Place {
    /// Makes `cause` name this place, unless it names another already.
    pub fn blame(&self, cause: io::Error) -> io::Error {
        path_error(&self.shown, cause)
    }

    /// What is here, if anything.
    pub fn find(&self) -> io::Result<Option<Entry>> {
        match self.volume.status(&self.path) {
            Ok(status) => Ok(Some(Entry { place: self.clone(), status })),
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(None)
            }
            Err(cause) => Err(self.blame(cause)),
        }
    }

    pub fn join(&self, name: &OsStr) -> Self {
        let shown = match self.shown.as_str() {
            "." => name.display().to_string(),
            folder if folder.ends_with('/') => format!("{folder}{}", name.display()),
            folder => format!("{folder}/{}", name.display()),
        };
        Self { volume: self.volume.clone(), path: self.path.join(name), shown, is_top: false }
    }

    /// What a folder holds, by name.
    pub fn children(&self) -> io::Result<Vec<Entry>> {
        let mut found = self.volume.list(&self.path).map_err(|cause| self.blame(cause))?;
        found.retain(|(name, _)| !is_internal(name.as_encoded_bytes()));
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let entry =
            |(name, status): (std::ffi::OsString, _)| Entry { place: self.join(&name), status };
        Ok(found.into_iter().map(entry).collect())
    }

    pub fn canonical(&self) -> Option<PathBuf> {
        self.volume.canonical(&self.path).ok()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.canonical().is_some_and(|path| Some(path) == other.canonical())
    }

    /// Fails unless the folder that would hold this place exists.
    pub fn check_parent(&self) -> io::Result<()> {
        let parent = self.path.parent().filter(|it| !it.as_os_str().is_empty());
        let Some(parent) = parent.filter(|_| self.volume.needs_parents()) else { return Ok(()) };
        match self.volume.status(parent) {
            Ok(status) if status.is_folder => Ok(()),
            Ok(_) => Err(self.blame(ErrorKind::NotADirectory.into())),
            Err(cause) => Err(self.blame(cause)),
        }
    }

    pub fn check_removable(&self) -> io::Result<()> {
        let checked = match self.is_top {
            true => Err(io::Error::other("a root, `.` or `..` cannot be removed or moved")),
            false => self.volume.check_removable(&self.path),
        };
        checked.map_err(|cause| self.blame(cause))
    }
}

impl Entry {
    pub fn open(&self) -> io::Result<Box<dyn ReadSeek>> {
        let Place { volume, path, .. } = &self.place;
        let file = match self.status.is_folder {
            true => Err(ErrorKind::IsADirectory.into()),
            false => volume.open(path),
        };
        file.map_err(|cause| self.place.blame(cause))
    }

    /// Errors in reading name this file. Those in writing are left for the caller to name.
    pub fn copy_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let file = NamingReader { file: self.open()?, place: &self.place };
        io::copy(&mut BufReader::with_capacity(COPY_BUFFER_LEN, file), out).map(drop)
    }
}

struct NamingReader<'a> {
    file: Box<dyn ReadSeek>,
    place: &'a Place,
}

impl Read for NamingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).map_err(|cause| self.place.blame(cause))
    }
}

/// Makes `cause` name the path `shown`, unless it names another already.
pub fn path_error(shown: &str, cause: io::Error) -> io::Error {
    if cause.get_ref().is_some_and(|inner| inner.is::<PathError>()) {
        return cause;
    }
    io::Error::new(cause.kind(), PathError { shown: shown.into(), cause })
}

#[derive(Debug)]
struct PathError {
    shown: String,
    cause: io::Error,
}

impl std::error::Error for PathError {}

/// Clients match the ends of these lines, so Rust's "(os error 2)" must not appear.
impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = self.cause.to_string();
        let words = match self.cause.kind() {
            ErrorKind::NotFound => "No such file or directory",
            ErrorKind::AlreadyExists => "File exists",
            ErrorKind::IsADirectory => "Is a directory",
            ErrorKind::NotADirectory => "Is not a directory",
            ErrorKind::DirectoryNotEmpty => "Directory is not empty",
            _ if self.cause.raw_os_error().is_some() => cause.split(" (os").next().unwrap_or(""),
            _ => &cause,
        };
        write!(f, "`{}': {words}", overhand_streaming::escape_invisible(&self.shown))
    }
}
