//! From the paths that a user gives to the files that a job reads.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
pub use overhand_storage::Stamp;
use overhand_storage::uri::Uri;
use overhand_storage::{Disk, Error, Result, Status, parallel};

use super::glob;
use super::location::{anchor, is_remote, local_path};
use super::search::{Found, entries, find, look_up, width};
use crate::{Settings, keys};

/// A file to read, as it was when the job began.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputFile {
    /// Absolute, or a URI.
    pub path: PathBuf,
    pub stamp: Stamp,
}

/// The files that `inputs` name, in input order: as given, then by the bytes of their paths.
///
/// Each input is a file, a folder or a glob, as a path or a URI, or a list of those with commas.
/// Names that start with `_` or `.` are left out unless they are spelt out.
pub fn list(
    inputs: &[impl AsRef<OsStr>],
    settings: &Settings,
    disk: &Disk,
) -> Result<Vec<InputFile>> {
    let walker = Walker {
        disk,
        recursive: settings.or_default(&keys::INPUT_RECURSIVE),
        skip_folders: settings.or_default(&keys::INPUT_IGNORE_SUBDIRS),
    };
    let base = match settings.get("mapreduce.job.working.dir").unwrap_or_default() {
        uri if disk.takes_uris() && is_remote(uri) => uri.into(),
        folder => local_path(folder)?,
    };
    let inputs: Vec<_> = inputs.iter().flat_map(|it| items(it.as_ref(), &base, disk)).collect();
    let width = width(inputs.first().copied(), disk);
    let mut files = Vec::new();
    for named in parallel::map(&inputs, width, |input| resolve(input, &base, disk))? {
        let first = files.len();
        walker.add(named, &mut files)?;
        files[first..].sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    }
    Ok(files)
}

/// The items of a list with commas, unless it is the name of something that exists.
fn items<'a>(input: &'a OsStr, base: &Path, disk: &Disk) -> Vec<&'a OsStr> {
    let items: Vec<_> =
        glob::split_commas(input.as_bytes()).into_iter().map(OsStr::from_bytes).collect();
    let is_there = |(base, rest): (PathBuf, PathBuf)| disk.status(&base.join(rest)).is_ok();
    let may_be_one_name = items.len() > 1 && !items[1..].iter().any(is_remote);
    if may_be_one_name && anchor(input, base, disk).is_ok_and(is_there) {
        vec![input]
    } else {
        items
    }
}

/// What `input` matches; failing that, the thing that has it as its name.
fn resolve(input: &OsStr, base: &Path, disk: &Disk) -> Result<Vec<Found>> {
    let bytes = input.as_bytes();
    if bytes.is_empty() {
        return Err(Error::invalid("an input path is empty"));
    }
    let (base, pattern) = anchor(input, base, disk)?;
    // A web server cannot be listed, and a `?` in its URLs starts a query.
    let is_url = Uri::parse(input).is_some_and(|uri| uri.has_scheme("https"));
    let matches = if is_url { Ok(Vec::new()) } else { find(&pattern, &base, is_hidden, disk) };
    let is_pattern = !is_url && bytes.find_byteset("*?[{").is_some();
    match &matches {
        Ok(found) if !found.is_empty() => return matches,
        Err(error) if error.io_kind().is_some() && !is_pattern => return matches,
        _ => {}
    }
    let whole = base.join(&pattern);
    match look_up(whole.clone(), disk) {
        Ok(Some(found)) => return Ok(vec![found]),
        literal => matches.and(literal)?,
    };
    let problem = if is_pattern { "matches no file" } else { "does not exist" };
    let shown = if is_remote(&whole) { whole } else { pattern };
    let shown = shown.display().to_string();
    let shown = if shown.trim() == shown { shown } else { format!("{shown:?}") };
    Err(Error::invalid(format!("the input {shown} {problem}")))
}

/// Finds the files in the folders that inputs name.
struct Walker<'a> {
    disk: &'a Disk,
    recursive: bool,
    skip_folders: bool,
}

impl Walker<'_> {
    /// Goes down one level at a time, so that a remote store lists many folders at once.
    fn add(&self, named: Vec<Found>, files: &mut Vec<InputFile>) -> Result<()> {
        let (mut level, mut was_named) = (named, true);
        for (path, _) in level.iter_mut().filter(|(path, _)| !is_remote(path)) {
            *path = std::path::absolute(&path).map_err(|cause| Error::io("find", path, cause))?;
        }
        while !level.is_empty() {
            let mut folders = Vec::new();
            for (path, known) in level {
                let status = known.map_or_else(|| self.disk.status(&path), |known| Ok(*known));
                let status = status.map_err(|cause| Error::io("read", &path, cause))?;
                if status.is_file {
                    files.push(InputFile { path, stamp: Stamp::of(status) });
                } else if self.enters(&path, status, was_named)? {
                    folders.push(path);
                }
            }
            let visible = |folder: &PathBuf| entries(folder, |name| !is_hidden(name), self.disk);
            let listed = parallel::map(&folders, width(folders.first(), self.disk), visible)?;
            (level, was_named) = (listed.into_iter().flatten().collect(), false);
        }
        Ok(())
    }

    /// Whether to read what lies in something that is not a file.
    fn enters(&self, path: &Path, status: Status, was_named: bool) -> Result<bool> {
        if !status.is_folder {
            return Err(Error::invalid(format!(
                "the input {} is not a regular file; a task may have to read its input twice, \
                 so save it to a file first",
                path.display()
            )));
        }
        if was_named || self.recursive || self.skip_folders {
            return Ok(was_named || self.recursive);
        }
        Err(Error::invalid(format!(
            "{} is a folder inside an input folder; read it with -D {}=true, \
             or skip it with -D {}=true",
            path.display(),
            keys::INPUT_RECURSIVE,
            keys::INPUT_IGNORE_SUBDIRS
        )))
    }
}

fn is_hidden(name: &[u8]) -> bool {
    matches!(name, [b'_' | b'.', ..])
}
