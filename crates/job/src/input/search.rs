//! Finds the paths that a glob matches, with as few requests to a remote store as it can.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use overhand_storage::commit::{COMMITTING, SUCCESS};
use overhand_storage::{Disk, Entry, Error, Result, Status, parallel};

use super::glob::{self, NamePattern};
use super::location::is_remote;

/// A path that exists, with its status if that is known already. There is one for every file of
/// the input, and a local file's status is not known, so it is boxed.
pub(super) type Found = (PathBuf, Option<Box<Status>>);

/// What `pattern` matches, from `base` if it is relative. As in Hadoop, only a wildcard in its last
/// name passes over the `hidden` ones.
pub fn glob_matches(
    pattern: &Path,
    base: &Path,
    hidden: fn(&[u8]) -> bool,
    disk: &Disk,
) -> Result<Vec<PathBuf>> {
    Ok(find(pattern, base, hidden, disk)?.into_iter().map(|(path, _)| path).collect())
}

pub(super) fn find(
    pattern: &Path,
    base: &Path,
    hidden: fn(&[u8]) -> bool,
    disk: &Disk,
) -> Result<Vec<Found>> {
    let malformed =
        |why| Error::invalid(format!("the input {} is not a valid glob: {why}", pattern.display()));
    let mut matches = Vec::new();
    for choice in glob::expand_braces(pattern.as_os_str().as_bytes()).map_err(malformed)? {
        if choice.is_empty() {
            continue;
        }
        let start = if choice.starts_with(b"/") { "/".into() } else { base.to_owned() };
        let mut found = vec![(start, None)];
        let mut names = choice.split_str("/").filter(|name| !name.is_empty()).peekable();
        while let Some(name) = names.next() {
            let (name, is_last) =
                (NamePattern::parse(name).map_err(malformed)?, names.peek().is_none());
            let step = |folder: &Found| match name.literal() {
                // A missing folder shows at the next step, and the user may have no right to ask.
                Some(name) if !is_last => Ok(vec![(folder.0.join(OsStr::from_bytes(&name)), None)]),
                Some(name) => {
                    look_up(folder.0.join(OsStr::from_bytes(&name)), disk).map(Vec::from_iter)
                }
                None => matching(folder, |it| name.matches(it) && !(is_last && hidden(it)), disk),
            };
            found = parallel::map(&found, width(Some(base), disk), step)?
                .into_iter()
                .flatten()
                .collect();
        }
        matches.extend(found);
    }
    matches.sort_by(|a, b| a.0.cmp(&b.0));
    matches.dedup_by(|a, b| a.0 == b.0);
    Ok(matches)
}

pub(super) fn look_up(path: PathBuf, disk: &Disk) -> Result<Option<Found>> {
    match disk.status(&path) {
        Ok(status) => Ok(Some((path, Some(status.into())))),
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(Error::io("read", &path, cause)),
    }
}

/// The `wanted` entries of something that may not be a folder, or may not exist.
fn matching(
    (path, known): &Found,
    wanted: impl Fn(&[u8]) -> bool,
    disk: &Disk,
) -> Result<Vec<Found>> {
    let folder = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let is_folder = match known.as_deref().copied().map_or_else(|| disk.status(folder), Ok) {
        Ok(status) => status.is_folder,
        // A link that leads nowhere holds nothing, but a store that does not answer may.
        Err(cause) if is_remote(folder) && cause.kind() != ErrorKind::NotFound => {
            return Err(Error::io("list", folder, cause));
        }
        Err(_) => false,
    };
    if is_folder { entries(folder, wanted, disk) } else { Ok(Vec::new()) }
}

pub(super) fn entries(
    folder: &Path,
    wanted: impl Fn(&[u8]) -> bool,
    disk: &Disk,
) -> Result<Vec<Found>> {
    let entries = disk.entries(folder)?;
    let has = |name: &str| entries.iter().any(|entry| entry.name == name);
    if is_remote(folder) && !wanted(COMMITTING.as_bytes()) && has(COMMITTING) && !has(SUCCESS) {
        return Err(Error::invalid(format!(
            "the input {} is incomplete: the job that writes it has not finished its commit",
            folder.display()
        )));
    }
    let wanted = entries.into_iter().filter(|entry| wanted(entry.name.as_bytes()));
    let found = |Entry { name, status, .. }| {
        // `join` would allocate up to twice as much.
        let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
        path.extend([folder, name.as_ref()]);
        (path, status.map(Box::new))
    };
    Ok(wanted.map(found).collect())
}

/// How many of some paths to ask about at once, judged by the `first` of them.
pub(super) fn width(first: Option<impl AsRef<OsStr>>, disk: &Disk) -> usize {
    if first.is_some_and(is_remote) && !disk.takes_uris() { parallel::REQUESTS } else { 1 }
}
