//! The committer for object stores. Tasks send their files as multipart uploads to the final keys,
//! where nothing shows until the job completes them:
//!
//! 1. Put the [`Marker`], which decides a race, and check that the folder holds nothing else.
//! 2. Complete the uploads, and put the files that stayed in the staging folder.
//! 3. Put `_SUCCESS`, remove the marker, and abort the uploads that other attempts and runs left.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::attempt_file::{AttemptFile, SMALL_FILE};
use super::marker::{COMMITTING, Marker};
use super::{Committer, Layout, SUCCESS, Target, join_files, receipt};
use crate::bucket::{Bucket, Condition, Upload, UploadId, Uploader};
use crate::parallel::{self, REQUESTS};
use crate::{Cancel, Disk, Error, FileWriter, Result, tree};

/// In the staging folder: a receipt for each upload that the run has begun, for aborting it.
const BEGUN: &str = "uploads";

pub struct Multipart {
    pub disk: Disk,
    pub bucket: Arc<dyn Bucket>,
    pub target: Target,
}

impl Committer for Multipart {
    fn is_taken(&self) -> Result<bool> {
        let Self { disk, target, .. } = self;
        let status = match disk.status(&target.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(false),
            status => status.map_err(|cause| Error::io("look for", &target.path, cause))?,
        };
        Ok(match target.layout {
            Layout::Folder => !status.is_folder || self.cut_short_commit()?.is_none(),
            Layout::File { may_replace } => status.is_folder || !may_replace,
        })
    }

    fn create(&self, folder: &Path, name: &Path) -> Result<FileWriter> {
        let object = match self.target.layout {
            Layout::Folder => self.target.path.join(name),
            Layout::File { .. } => self.target.path.clone(),
        };
        let uploader = Uploader::new(self.bucket.clone(), &object, self.disk.buffers().write);
        let begun = self.target.staging.join(BEGUN);
        let file = AttemptFile::new(&self.disk, begun, folder.join(name), uploader);
        Ok(FileWriter::new(Box::new(file), &object))
    }

    fn is_intact(&self, folder: &Path) -> Result<bool> {
        for receipt in receipt::all_in(&self.disk, folder)? {
            let Upload { id, .. } = receipt::read(&self.disk, &receipt)?;
            let open = self.bucket.open_uploads(&id.path);
            if !open.map_err(|cause| Error::io("look for", &id.path, cause))?.contains(&id) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn publish(&self, gathered: &Path, cancel: &Cancel) -> Result<bool> {
        let Self { disk, target, .. } = self;
        let staged = tree::files(disk, gathered)?;
        let is_first = match (target.layout, &staged[..]) {
            (Layout::Folder, _) => self.publish_folder(gathered, &staged, cancel)?,
            (Layout::File { may_replace }, [only]) if receipt::stands_for(only).is_some() => {
                match self.complete(&gathered.join(only), may_replace) {
                    Err(error) if error.io_kind() == Some(io::ErrorKind::AlreadyExists) => false,
                    outcome => outcome.map(|()| true)?,
                }
            }
            (Layout::File { .. }, _) => join_files(disk, gathered, &staged, target, cancel)?,
        };
        if is_first {
            // No leftover changes the job's result, and the user may lack the right to list uploads.
            let _ = self.abort_leftovers();
        }
        Ok(is_first)
    }

    fn abort(&self) -> Result<()> {
        let begun = receipt::all_in(&self.disk, &self.target.staging.join(BEGUN))?;
        // A receipt is cut short if its writer was killed.
        let uploads: Vec<_> = begun.iter().flat_map(|it| receipt::read(&self.disk, it)).collect();
        self.abort_uploads(&uploads)
    }
}

impl Multipart {
    fn publish_folder(&self, gathered: &Path, staged: &[PathBuf], cancel: &Cancel) -> Result<bool> {
        // The first look keeps the marker out of an output that is already finished.
        if self.is_taken()? || !self.take_marker()? {
            return Ok(false);
        }
        let Self { disk, target, .. } = self;
        let marker = target.path.join(COMMITTING);
        let is_empty = self.holds_only(&BTreeSet::new());
        if !matches!(is_empty, Ok(true)) {
            // The marker names no file yet, so one that is left behind does no harm.
            let _ = disk.remove_file(&marker);
            return is_empty;
        }
        let name = |staged: &PathBuf| receipt::stands_for(staged).unwrap_or(staged.clone());
        let names: BTreeSet<_> = staged.iter().map(name).collect();
        let fill = || {
            self.put_marker(names.clone(), Condition::Any)?;
            self.put_files(gathered, staged, cancel)?;
            cancel.check()?;
            if !names.contains(Path::new(SUCCESS)) {
                return disk.remove_file(&marker);
            }
            disk.replace_with(&target.path.join(SUCCESS), &[])?;
            // Beside `_SUCCESS`, the marker means nothing.
            let _ = disk.remove_file(&marker);
            Ok(())
        };
        // If undoing the commit fails too, the marker stays, and the next run undoes it.
        let undo = |_: &Error| _ = self.remove(&names).and_then(|()| disk.remove_file(&marker));
        fill().inspect_err(undo).map(|()| true)
    }

    /// Makes the marker, or takes over that of a dead run and removes what that run had published.
    fn take_marker(&self) -> Result<bool> {
        if self.put_marker(BTreeSet::new(), Condition::Absent)? {
            return Ok(true);
        }
        let Some((dead, etag)) = self.cut_short_commit()? else { return Ok(false) };
        if !self.put_marker(dead.names.clone(), Condition::HasEtag(etag))? {
            return Ok(false);
        }
        self.remove(&dead.names).map(|()| true)
    }

    fn put_marker(&self, names: BTreeSet<PathBuf>, condition: Condition) -> Result<bool> {
        let Target { path, staging, .. } = &self.target;
        let put = Marker::new(staging, names).put(&*self.bucket, path, condition);
        put.map_err(|cause| Error::io("publish", path, cause))
    }

    /// The marker and its ETag, if all that the folder holds is the remains of a dead run's commit.
    fn cut_short_commit(&self) -> Result<Option<(Marker, String)>> {
        let path = &self.target.path;
        let dead = Marker::of_dead_run(&*self.bucket, path);
        let Some((marker, etag)) = dead.map_err(|cause| Error::io("look in", path, cause))? else {
            return Ok(None);
        };
        let unfinished = marker.names.iter().filter(|name| *name != Path::new(SUCCESS));
        Ok(self.holds_only(&unfinished.cloned().collect())?.then_some((marker, etag)))
    }

    /// Whether the folder holds no file but the marker and some of `names`.
    fn holds_only(&self, names: &BTreeSet<PathBuf>) -> Result<bool> {
        let files = tree::files(&self.disk, &self.target.path)?;
        Ok(files.iter().all(|name| name == Path::new(COMMITTING) || names.contains(name)))
    }

    /// Publishes all but `_SUCCESS`.
    fn put_files(&self, gathered: &Path, staged: &[PathBuf], cancel: &Cancel) -> Result<()> {
        let Self { disk, target, .. } = self;
        let copy = |name: &Path| disk.copy(&gathered.join(name), &target.path.join(name));
        let is_small = |path: &Path| disk.status(path).is_ok_and(|it| it.len <= SMALL_FILE as u64);
        let large = parallel::map(staged, REQUESTS, |name| {
            cancel.check()?;
            let path = gathered.join(name);
            if receipt::stands_for(name).is_some() {
                self.complete(&path, true)?;
            } else if !is_small(&path) {
                return Ok(Some(name.clone()));
            } else if name != Path::new(SUCCESS) {
                copy(name)?;
            }
            Ok(None)
        })?;
        // Scripts' own files may be of any size, and one at a time they keep to the memory.
        let mut large = large.iter().flatten().filter(|name| *name != Path::new(SUCCESS));
        large.try_for_each(|name| cancel.check().and_then(|()| copy(name)))
    }

    fn complete(&self, receipt: &Path, may_replace: bool) -> Result<()> {
        let upload: Upload = receipt::read(&self.disk, receipt)?;
        let completed = self.bucket.complete(&upload, may_replace);
        completed.map_err(|cause| Error::io("publish", &upload.id.path, cause))
    }

    /// Removes `_SUCCESS` first, so that it never vouches for a part of the output.
    fn remove(&self, names: &BTreeSet<PathBuf>) -> Result<()> {
        let remove = |name: &&Path| self.disk.remove_file(&self.target.path.join(name));
        remove(&Path::new(SUCCESS))?;
        let names: Vec<_> = names.iter().map(PathBuf::as_path).collect();
        parallel::map(&names, REQUESTS, remove).map(drop)
    }

    /// An upload further down may be that of a job whose output lies inside this one.
    fn abort_leftovers(&self) -> Result<()> {
        let Target { path, layout, .. } = &self.target;
        let prefix = if *layout == Layout::Folder { path.join("") } else { path.clone() };
        let open = self.bucket.open_uploads(&prefix);
        let mut open = open.map_err(|cause| Error::io("list the uploads in", path, cause))?;
        open.retain(|upload| upload.path == *path || upload.path.parent() == Some(path));
        self.abort_uploads(&open)
    }

    fn abort_uploads(&self, uploads: &[UploadId]) -> Result<()> {
        let abort = |upload: &UploadId| {
            let aborted = self.bucket.abort(upload);
            aborted.map_err(|cause| Error::io("abort the upload of", &upload.path, cause))
        };
        parallel::map(uploads, REQUESTS, abort).map(drop)
    }
}
