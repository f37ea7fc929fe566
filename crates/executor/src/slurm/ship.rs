//! Puts shipped files where every node finds them, as they were when the job was submitted.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use overhand_job::input::{is_remote, locate};
use overhand_job::{Plan, keys};
use overhand_shuffle::{Disk, Error, Result};

use crate::shipped::{self, file_uri};

/// A larger file stays where it is, if that is on the job folder's file system.
const ALWAYS_COPIED_UP_TO: u64 = 64 << 20;

/// `plan`, with its shipped files replaced by copies in `job_folder`.
pub fn plan_for_workers(plan: &Plan, job_folder: &Path, disk: &Disk) -> Result<Plan> {
    let mut plan = plan.clone();
    let mut numbers = BTreeMap::new();
    for key in [keys::CACHE_FILES, keys::CACHE_ARCHIVES] {
        let mut items = plan.settings.value(&key).unwrap_or_default();
        for item in &mut items {
            let (source, name) = shipped::parse(item);
            let source = locate(source, disk)?;
            // Each source gets a folder of its own, since two files may have the same name.
            let next = numbers.len();
            let number = *numbers.entry(source.clone()).or_insert(next);
            let folder = job_folder.join("shipped").join(number.to_string());
            disk.create_dir_all(&folder)?;
            let copy = match is_remote(&source) {
                true => Some(download(&source, &folder, disk)?),
                false => {
                    copy(&source, &folder).map_err(|cause| Error::io("ship", &source, cause))?
                }
            };
            if let Some(copy) = copy {
                *item = format!("{}#{name}", file_uri(&copy));
            }
        }
        plan.settings.set(key.name(), items.join(","));
    }
    Ok(plan)
}

/// Fetches a file or a folder once, for all workers.
fn download(source: &Path, folder: &Path, disk: &Disk) -> Result<PathBuf> {
    let copy = folder.join(source.file_name().unwrap_or_default());
    if !disk.exists(&copy)? {
        overhand_storage::tree::copy(disk, source, &copy)?;
    }
    Ok(copy)
}

/// Returns the copy, or `None` for a folder or a large file that workers read in place.
fn copy(source: &Path, folder: &Path) -> io::Result<Option<PathBuf>> {
    let file = source.metadata()?;
    if !file.is_file() || file.len() > ALWAYS_COPIED_UP_TO && file.dev() == folder.metadata()?.dev()
    {
        return Ok(None);
    }
    // The copy keeps the name, because an archive is known by its extension.
    let copy = folder.join(source.file_name().unwrap_or_default());
    if !copy.exists() {
        overhand_storage::local::copy(source, &copy)?;
    }
    Ok(Some(copy))
}
