//! The files that Hadoop is to put in every container's folder.

use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};

use overhand_job::input::{is_remote, local_path};
use overhand_job::{Settings, keys};
use overhand_shuffle::{Error, Result};

use crate::shipped::{self, file_uri};

/// The binary's name in a container's folder, by which `WorkerProcess.java` runs it.
pub const BINARY_LINK: &str = "overhand-binary";

/// Hadoop unpacks an archive by its extension.
const ARCHIVE_EXTENSIONS: [&str; 5] = [".zip", ".jar", ".tar", ".tar.gz", ".tgz"];

/// The binary for the nodes: a local file, or a URI on the cluster.
pub fn find_binary(settings: &Settings) -> Result<PathBuf> {
    let named = settings.value(&keys::YARN_BINARY);
    let found = named.map_or_else(std::env::current_exe, Ok);
    found.map_err(|cause| Error::io("find", Path::new("this program"), cause))
}

/// Each item is a URI, with its link's name after `#`. Hadoop fails on many names that users give
/// their files, so it gets links with plain names of ours.
pub struct DistributedCache<'a> {
    pub files: Vec<String>,
    pub archives: Vec<String>,
    folder: &'a Path,
}

impl<'a> DistributedCache<'a> {
    /// A cache that holds only the binary. Links to local files are made in `folder`.
    pub fn new(settings: &Settings, folder: &'a Path) -> Result<Self> {
        let mut cache = Self { files: Vec::new(), archives: Vec::new(), folder };
        cache.add(&find_binary(settings)?, BINARY_LINK)?;
        Ok(cache)
    }

    pub fn add(&mut self, source: &Path, link: &str) -> Result<()> {
        self.files.push(self.uri(source, link, "")?);
        Ok(())
    }

    /// Adds the job's files and archives. Returns the link and the user's name of each.
    pub fn add_users(&mut self, settings: &Settings) -> Result<Vec<(String, String)>> {
        let mut names = Vec::new();
        for (key, unpack) in [(keys::CACHE_FILES, false), (keys::CACHE_ARCHIVES, true)] {
            for item in settings.value(&key).unwrap_or_default() {
                let (source, name) = shipped::parse(&item);
                let link = format!("overhand-shipped-{}", names.len());
                let lowercase = source.to_string_lossy().to_lowercase();
                let extension = ARCHIVE_EXTENSIONS.iter().find(|it| lowercase.ends_with(*it));
                match extension.filter(|_| unpack) {
                    Some(extension) => self.archives.push(self.uri(&source, &link, extension)?),
                    None => self.add(&source, &link)?,
                }
                names.push((link, name.to_owned()));
            }
        }
        Ok(names)
    }

    fn uri(&self, source: &Path, link: &str, extension: &str) -> Result<String> {
        if is_remote(source) {
            return Ok(format!("{}#{link}", source.display()));
        }
        let alias = self.folder.join(format!("{link}{extension}"));
        let source = local_path(source)?;
        source
            .canonicalize()
            .and_then(|source| symlink(source, &alias))
            .and_then(|()| path::absolute(&alias))
            .map(|alias| format!("{}#{link}", file_uri(&alias)))
            .map_err(|cause| Error::io("ship", &source, cause))
    }
}
