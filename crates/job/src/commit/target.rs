//! Where a job's output goes, and where its runs are staged.

use std::env;
use std::path::{Path, PathBuf};

use overhand_storage::Result;
use overhand_storage::commit::{Layout, Target};
use overhand_storage::uri::{self, Uri};
use rustix::fs::{Access, access};

use crate::input::local_path;
use crate::{Settings, keys};

pub(super) fn target(output: &Path, settings: &Settings, staging: PathBuf) -> Target {
    let layout = match settings.or_default(&keys::OUTPUT_LAYOUT).eq_ignore_ascii_case("file") {
        true => Layout::File { may_replace: settings.or_default(&keys::OUTPUT_REPLACE) },
        false => Layout::Folder,
    };
    let must_sync = settings.or_default(&keys::OUTPUT_SYNC);
    Target { path: output.to_owned(), layout, must_sync, staging }
}

/// The folder that holds the stagings of every run for `output`. That of a local output lies beside
/// it, so that a rename can publish it.
pub(super) fn hidden_folder(output: &Path, staging_dir: Option<PathBuf>) -> PathBuf {
    let Some(remote) = Uri::parse(output).filter(|uri| !uri.is_local()) else {
        return uri::hidden_sibling(output);
    };
    let (user, key) = (rustix::process::geteuid().as_raw(), remote.relative_path());
    let key = PathBuf::from_iter(key.components());
    let identity = [&user.to_be_bytes(), remote.authority, key.as_os_str().as_encoded_bytes()];
    let name: String =
        key.file_name().unwrap_or_default().to_string_lossy().chars().take(40).collect();
    let name = format!(".{name}-{:08x}.overhand", crc32fast::hash(&identity.join(&0)));
    staging_dir.unwrap_or_else(default_staging_dir).join(name)
}

/// Fixes the folder in which a remote output is staged, so that every process finds the same one.
pub(crate) fn choose_staging_dir(settings: &mut Settings) -> Result<()> {
    let folder = match settings.value(&keys::STAGING_DIR).or(settings.value(&keys::JOB_DIR)) {
        Some(folder) => uri::absolute(&local_path(folder)?)?,
        None => default_staging_dir(),
    };
    settings.set(keys::STAGING_DIR.name(), folder.display());
    Ok(())
}

fn default_staging_dir() -> PathBuf {
    let is_usable =
        |folder: &PathBuf| folder.to_str().is_some() && access(folder, Access::WRITE_OK).is_ok();
    env::current_dir().ok().filter(is_usable).unwrap_or_else(env::temp_dir)
}
