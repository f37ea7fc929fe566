//! What paths mean under the `hadoop` link: local files, stores, and a folder that stands for `hdfs:///`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::env;
use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use overhand_job::{Settings, input, keys};
use overhand_storage::Disk;
use overhand_storage::uri::Uri;

use super::place::{Entry, Place, path_error};
use super::volume::{self, LocalVolume, Trash, Volume, is_internal};

/// Where an operand with no scheme is.
#[derive(Clone, Copy, PartialEq)]
pub enum Plain {
    /// On the file system that `fs.defaultFS` names.
    OnDefault,
    /// On this machine in any case, as the source of `-put` is.
    Local,
}

pub struct Namespace {
    /// The folder that stands for `hdfs:///`. `None` if it is not set and the user has no home.
    root: Option<PathBuf>,
    /// `fs.defaultFS`, unless that is the local file system.
    default_fs: Option<String>,
    pub trash: Rc<Trash>,
    /// For local paths with no scheme, whose files go to the trash.
    protected: Rc<dyn Volume>,
    local: Rc<dyn Volume>,
    /// The stores that have been opened, by root.
    remote: RefCell<HashMap<PathBuf, Rc<dyn Volume>>>,
    settings: Settings,
}

/// An operand, cut into a fixed folder and the part that may hold wildcards.
struct Resolved {
    volume: Rc<dyn Volume>,
    base: PathBuf,
    /// How `base` is shown to the user.
    prefix: String,
    rest: PathBuf,
}

impl Namespace {
    pub fn new(settings: &Settings) -> Result<Self> {
        let data_home = env::var_os("XDG_DATA_HOME").filter(|path| !path.is_empty());
        let data_home = data_home.map(PathBuf::from);
        let data_home = data_home.or_else(|| Some(env::home_dir()?.join(".local/share")));
        let data = data_home.map(|home| path::absolute(home.join("overhand"))).transpose()?;
        let root = match settings.value(&keys::HDFS_ROOT) {
            Some(root) => Some(path::absolute(input::local_path(root)?)?),
            None => data.as_ref().map(|data| data.join("hdfs")),
        };
        let default_fs = settings.value(&keys::DEFAULT_FS);
        let default_fs = default_fs.filter(|name| name != "local" && !name.starts_with("file:"));
        if let Some(name) = default_fs.as_ref().filter(|name| !input::is_remote(name)) {
            bail!("{} must be a URI such as hdfs:///, not {name:?}", keys::DEFAULT_FS);
        }
        let trash = Rc::new(Trash::new(data));
        let volume = |is_protected| Rc::new(LocalVolume::new(trash.clone(), is_protected));
        let (protected, local) = (volume(true), volume(false));
        let (remote, settings) = (RefCell::default(), settings.clone());
        Ok(Self { root, default_fs, trash, protected, local, remote, settings })
    }

    /// Whether a path with no scheme is anywhere but on this machine's own file system.
    pub fn has_default_fs(&self) -> bool {
        self.default_fs.is_some()
    }

    /// The one place that `given` names, wildcards or not.
    pub fn place(&self, given: &str, plain: Plain) -> Result<Place> {
        let resolved = self.resolve(given, plain)?;
        Ok(resolved.place(&resolved.rest))
    }

    /// What matches `pattern`; failing that, the one thing that has it as its name.
    pub fn matches(&self, pattern: &str, plain: Plain) -> Result<Vec<Entry>> {
        let resolved = self.resolve(pattern, plain)?;
        let Resolved { volume, base, rest, .. } = &resolved;
        let has_wildcards = pattern.contains(['*', '?', '[', '{', '\\']);
        let found = match has_wildcards {
            true => input::glob_matches(rest, base, is_internal, &volume.disk()),
            false => Ok(Vec::new()),
        };
        if !found.as_ref().is_ok_and(|found| !found.is_empty())
            && let Some(literal) = resolved.place(rest).find()?
        {
            return Ok(vec![literal]);
        }
        let mut entries = Vec::new();
        for path in found? {
            // Braces can spell a `..` or a `/` that `resolve` could not see.
            let inside = path.strip_prefix(base).ok().filter(|inside| {
                base.as_os_str().is_empty() || inside.iter().all(|name| name != "..")
            });
            let inside =
                inside.with_context(|| format!("{pattern} lies outside its file system"))?;
            entries.extend(resolved.place(inside).find()?);
        }
        Ok(entries)
    }

    /// Like [`Self::matches`], but it is an error if nothing does.
    pub fn existing(&self, pattern: &str, plain: Plain) -> Result<Vec<Entry>> {
        let entries = self.matches(pattern, plain)?;
        if entries.is_empty() {
            return Err(path_error(pattern, io::Error::from(ErrorKind::NotFound)).into());
        }
        Ok(entries)
    }

    /// `given` as a URI, if it has no scheme and the default file system is not the local one.
    /// As on a cluster, a relative path is under `/user/NAME`.
    pub fn qualify(&self, given: &str) -> Result<Option<String>> {
        let Some(default_fs) = self.default_fs.as_ref().filter(|_| is_plain(given)) else {
            return Ok(None);
        };
        let (scheme, rest) = default_fs.split_once(':').unwrap_or_default();
        let host = rest.strip_prefix("//").and_then(|it| it.split('/').next()).unwrap_or_default();
        let home = if given.starts_with('/') { String::new() } else { user_folder()? + "/" };
        Ok(Some(format!("{scheme}://{host}{home}{given}")))
    }

    /// For a host-less `hdfs:` URI, the root folder and the path within it.
    pub fn stand_in_path(&self, uri: &str) -> Result<Option<(&Path, PathBuf)>> {
        let Some(rest) = uri.strip_prefix("hdfs:/") else { return Ok(None) };
        if rest.starts_with('/') && !rest.starts_with("//") && rest != "/" {
            return Ok(None);
        }
        let root = self.root.as_deref();
        let root = root.with_context(|| format!("cannot use {uri}: set {}", keys::HDFS_ROOT))?;
        std::fs::create_dir_all(root).with_context(|| {
            format!("cannot create {}, the {}", root.display(), keys::HDFS_ROOT)
        })?;
        let inside =
            below_root(rest.as_ref()).with_context(|| format!("{uri} lies outside hdfs:///"))?;
        Ok(Some((root, inside)))
    }

    fn resolve(&self, given: &str, plain: Plain) -> Result<Resolved> {
        if given.is_empty() {
            bail!("a path is empty");
        }
        let qualified = if plain == Plain::OnDefault { self.qualify(given)? } else { None };
        let Some(uri) = qualified else { return self.resolve_as_given(given) };
        let mut resolved = Resolved { prefix: "/".into(), ..self.resolve_as_given(&uri)? };
        if !given.starts_with('/') {
            let home = PathBuf::from(user_folder()?.trim_start_matches('/'));
            if let Ok(rest) = resolved.rest.strip_prefix(&home).map(Path::to_owned) {
                let base = resolved.base.join(home);
                // A cluster's users find their folder made. Making it no sooner than this lets
                // a set-up script make it too.
                if !input::is_remote(&base) {
                    resolved.volume.create_folder(&base)?;
                }
                resolved = Resolved { base, prefix: String::new(), rest, ..resolved };
            }
        }
        Ok(resolved)
    }

    fn resolve_as_given(&self, given: &str) -> Result<Resolved> {
        if let Some((root, rest)) = self.stand_in_path(given)? {
            let (volume, prefix) = (self.local.clone(), "hdfs:///".into());
            return Ok(Resolved { volume, base: root.into(), prefix, rest });
        }
        if let Some(uri) = Uri::parse(given).filter(|uri| !uri.is_local()) {
            return self.resolve_remote(given, uri);
        }
        let rest = input::local_path(given)?;
        let (volume, prefix) =
            if is_plain(given) { (&self.protected, "") } else { (&self.local, "file://") };
        Ok(Resolved { volume: volume.clone(), base: PathBuf::new(), prefix: prefix.into(), rest })
    }

    fn resolve_remote(&self, given: &str, uri: Uri) -> Result<Resolved> {
        Disk::default().check_uri(given.as_ref())?;
        let (base, mut opened) = (uri.root(), self.remote.borrow_mut());
        let volume = match opened.get(&base) {
            Some(volume) => volume.clone(),
            None => volume::open_remote(uri, &self.settings).map_err(|it| path_error(given, it))?,
        };
        opened.insert(base.clone(), volume.clone());
        let rest = below_root(uri.relative_path());
        let rest = rest.with_context(|| format!("{given} lies outside its file system"))?;
        Ok(Resolved { volume, prefix: base.display().to_string(), base, rest })
    }
}

impl Resolved {
    fn place(&self, inside: &Path) -> Place {
        let inside: PathBuf = inside.components().filter(|it| *it != Component::CurDir).collect();
        let or_here = |text: PathBuf| if text.as_os_str().is_empty() { ".".into() } else { text };
        let is_top = inside.file_name().is_none();
        let path =
            if inside.as_os_str().is_empty() { self.base.clone() } else { self.base.join(&inside) };
        let shown = or_here(format!("{}{}", self.prefix, inside.display()).into());
        let shown = shown.display().to_string();
        Place { volume: self.volume.clone(), path: or_here(path), shown, is_top }
    }
}

/// Whether `given` has no scheme.
pub fn is_plain(given: &str) -> bool {
    input::local_path(given).is_ok_and(|path| path.as_os_str() == given)
}

/// `path` without `.`, `..` and its leading slashes. `None` if it climbs above the root.
fn below_root(path: &Path) -> Option<PathBuf> {
    let mut inside = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => inside.push(name),
            Component::ParentDir if !inside.pop() => return None,
            _ => {}
        }
    }
    Some(inside)
}

fn user_folder() -> Result<String> {
    let name = volume::user_name().context("cannot tell which user this is: set USER")?;
    Ok(format!("/user/{name}"))
}
