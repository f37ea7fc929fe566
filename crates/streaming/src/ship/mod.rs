//! What a script finds in its task's folder: links to shipped files, to unpacked archives, and to
//! the files that its command names.

mod archive;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use overhand_job::settings::format_size;
use overhand_job::{Settings, keys};
use overhand_storage::uri::is_remote;
use overhand_storage::{Cancel, Disk, Error, Result, tree};

use crate::uri;
use archive::{Kind, Unpacker};

/// A larger file is data, to be linked to and not copied, unless it starts as a program does.
const COPY_LIMIT: u64 = 8 << 20;

#[derive(PartialEq)]
struct Item {
    source: PathBuf,
    archive: Option<Kind>,
}

/// The job's files and archives, by the names that scripts know them by.
pub struct Shipment {
    items: BTreeMap<OsString, Item>,
    /// The folder in which the job was started.
    origin: PathBuf,
    disk: Disk,
    archive_limit: u64,
    /// Whether links lead to the cluster's own copies, which are unpacked and have run bits.
    trusts_links: bool,
    /// Where the items have been copied and unpacked.
    staged: Mutex<Option<PathBuf>>,
}

impl Shipment {
    pub fn new(
        settings: &Settings,
        origin: &Path,
        disk: &Disk,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mut items = BTreeMap::new();
        for (key, unpack) in [(keys::CACHE_FILES, false), (keys::CACHE_ARCHIVES, true)] {
            for entry in settings.value(&key).unwrap_or_default() {
                let (source, name) = match uri::shipped(&entry, origin, disk) {
                    Ok((source, name)) if !is_remote(&source) => (source, name),
                    // The cluster fetches a remote file, and a worker's settings name the copy.
                    _ if settings.placement().localizes_shipped_files => continue,
                    remote => remote?,
                };
                let unshipped = |cause| Error::io("ship", &source, cause);
                let is_file = disk.status(&source).map_err(unshipped)?.is_file;
                if !is_remote(&source) {
                    File::open(&source).map_err(unshipped)?;
                }
                let archive = Kind::of(&source).filter(|_| unpack && is_file);
                if unpack && archive.is_none() && is_file {
                    warnings.push(format!(
                        "{} is shipped as it is, not unpacked: its name does not end in .zip, .jar, \
                         .tar, .tar.gz or .tgz",
                        source.display()
                    ));
                }
                add(&mut items, name, Item { source, archive })?;
            }
        }
        let archive_limit = settings.or_default(&keys::ARCHIVE_MAX);
        Ok(Self {
            items,
            origin: origin.to_owned(),
            disk: disk.clone(),
            archive_limit,
            trusts_links: settings.placement().localizes_shipped_files,
            staged: Mutex::default(),
        })
    }

    pub fn origin(&self) -> &Path {
        &self.origin
    }

    /// The name and the source of each item.
    pub fn sources(&self) -> impl Iterator<Item = (&OsStr, &Path)> {
        self.items.iter().map(|(name, item)| (name.as_os_str(), item.source.as_path()))
    }

    /// The file that a path in a command will lead to, or `None` if it is still packed or remote.
    pub fn source_of(&self, path: &Path) -> Option<PathBuf> {
        match first_name(path).and_then(|(name, rest)| Some((self.items.get(name)?, rest))) {
            Some((Item { archive: Some(_), .. }, _)) => None,
            Some((item, _)) if is_remote(&item.source) => None,
            Some((item, rest)) => Some(item.source.iter().chain(rest).collect()),
            None => Some(self.origin.join(path)),
        }
    }

    /// Fills a task's `folder`. The first call copies and unpacks into `shared`, for all tasks.
    ///
    /// Of the `named` paths, those that exist where the job was started are linked too, since
    /// Hadoop's local runner finds them without their being shipped.
    pub fn furnish<'a>(
        &self,
        folder: &Path,
        named: impl Iterator<Item = &'a str>,
        shared: impl FnOnce() -> Result<PathBuf>,
        cancel: &Cancel,
    ) -> Result<()> {
        if !self.items.is_empty() {
            let staged = self.stage(shared()?.join("shipped"), cancel)?;
            self.items.keys().try_for_each(|name| link(&staged, folder, name))?;
        }
        named
            .map(Path::new)
            .filter(|path| self.origin.join(path).exists())
            .filter_map(first_name)
            .try_for_each(|(name, _)| link(&self.origin, folder, name))
    }

    fn stage(&self, folder: PathBuf, cancel: &Cancel) -> Result<PathBuf> {
        let mut staged = self.staged.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if staged.as_ref() != Some(&folder) {
            // An attempt that failed may have left a part.
            let _ = self.disk.remove_dir_all(&folder);
            fs::create_dir(&folder).map_err(|cause| Error::io("create", &folder, cause))?;
            for (name, item) in &self.items {
                let result = self.stage_item(item, &folder.join(name), cancel);
                cancel.check()?;
                result?;
            }
            *staged = Some(folder.clone());
        }
        Ok(folder)
    }

    fn stage_item(&self, item: &Item, target: &Path, cancel: &Cancel) -> Result<()> {
        if is_remote(&item.source) {
            let folder = target.parent().unwrap_or(target).with_file_name("downloaded");
            let source = folder.join(target.file_name().unwrap_or_default());
            // An attempt that failed may have left a part.
            let _ = self.disk.remove_dir_all(&source).or_else(|_| self.disk.remove_file(&source));
            self.disk.create_dir_all(&folder)?;
            tree::copy(&self.disk, &item.source, &source)?;
            return self.stage_item(&Item { source, archive: item.archive }, target, cancel);
        }
        if self.trusts_links && item.archive.is_none() && item.source.is_symlink() {
            return symlink(&item.source, target)
                .map_err(|cause| Error::io("create", target, cause));
        }
        let Some(kind) = item.archive else { return copy(&item.source, target, cancel) };
        let unpacker = Unpacker { root: target, room: self.archive_limit, cancel };
        unpacker.unpack(&item.source, kind).map_err(|cause| {
            let cause = match (cause.kind(), cause.raw_os_error()) {
                (io::ErrorKind::QuotaExceeded, None) => format!(
                    "it holds more than {}; raise {} if that is right",
                    format_size(self.archive_limit),
                    keys::ARCHIVE_MAX
                ),
                _ if overhand_storage::is_exhaustion(&cause) => {
                    return Error::io("unpack", &item.source, cause);
                }
                _ => cause.to_string(),
            };
            Error::invalid(format!("cannot unpack {}: {cause}", item.source.display()))
        })
    }
}

fn add(items: &mut BTreeMap<OsString, Item>, name: OsString, item: Item) -> Result<()> {
    if Path::new(&name).file_name() != Some(&name) {
        let source = item.source.display();
        return Err(Error::invalid(format!(
            "cannot ship {source} as {name:?}: give a plain name after `#`"
        )));
    }
    if let Some(other) = items.get(&name).filter(|&other| *other != item) {
        let (first, second) = (other.source.display(), item.source.display());
        return Err(Error::invalid(format!(
            "{first} and {second} are both shipped as {name:?}; rename one with PATH#NAME"
        )));
    }
    items.insert(name, item);
    Ok(())
}

/// The first name in a path that leads down from the current folder, and the rest.
fn first_name(path: &Path) -> Option<(&OsStr, &Path)> {
    let mut components = path.strip_prefix(".").unwrap_or(path).components();
    match components.next()? {
        Component::Normal(name) => Some((name, components.as_path())),
        _ => None,
    }
}

/// Links `name` in `folder` to the same name in `home`, unless it is taken.
fn link(home: &Path, folder: &Path, name: &OsStr) -> Result<()> {
    let path = folder.join(name);
    match symlink(home.join(name), &path) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            Err(Error::io("create", &path, cause))
        }
        _ => Ok(()),
    }
}

/// Copies a file or a folder, with run bits, so that the user's own files need not be changed.
fn copy(source: &Path, target: &Path, cancel: &Cancel) -> Result<()> {
    cancel.check()?;
    let failed = |cause| Error::io("ship", source, cause);
    if !source.is_dir() {
        return copy_file(source, target).map_err(failed);
    }
    fs::create_dir(target).map_err(failed)?;
    let scratch = target.canonicalize().map_err(failed)?;
    for entry in source.canonicalize().and_then(fs::read_dir).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let (source, target) = (entry.path(), target.join(entry.file_name()));
        // Following a link to a folder, or entering the one that we are filling, might never end.
        if source.is_symlink() && !source.is_file() || scratch.starts_with(&source) {
            symlink(source, target).map_err(failed)?;
        } else {
            copy(&source, &target, cancel)?;
        }
    }
    Ok(())
}

fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    let metadata = source.metadata()?;
    let is_program = || {
        let mut magic = [0; 4];
        File::open(source).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && (magic.starts_with(b"#!") || magic == *b"\x7fELF")
    };
    if !metadata.is_file() || metadata.len() > COPY_LIMIT && !is_program() {
        return symlink(source, target);
    }
    overhand_storage::local::copy(source, target)?;
    fs::set_permissions(
        target,
        fs::Permissions::from_mode(metadata.permissions().mode() & 0o777 | 0o500),
    )
}
