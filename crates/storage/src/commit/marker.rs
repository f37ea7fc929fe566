//! The object that shows a commit to be under way in a folder of an object store.
//!
//! It is made by a conditional put, so of two racing jobs only one gets it. If its job is killed it
//! stays, and tells the next job which objects are the remains of that commit.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::OwnedFolder;
use crate::bucket::{Bucket, Condition};
use crate::host::THIS_HOST;

/// The marker's name in the output folder.
pub const COMMITTING: &str = "_COMMITTING";

#[derive(Serialize, Deserialize)]
pub struct Marker {
    host: String,
    /// The committing run's staging folder, which that run keeps locked.
    staging: String,
    /// Every file that the commit may have made, relative to the output folder.
    pub names: BTreeSet<PathBuf>,
}

impl Marker {
    pub fn new(staging: &Path, names: BTreeSet<PathBuf>) -> Self {
        Self { host: THIS_HOST.name.clone(), staging: staging.display().to_string(), names }
    }

    /// The marker in `folder` and its ETag, if the run that made it is known to have ended. That can
    /// be known only on the host where it ran.
    pub fn of_dead_run(bucket: &dyn Bucket, folder: &Path) -> io::Result<Option<(Self, String)>> {
        let (bytes, etag) = match bucket.get(&folder.join(COMMITTING)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            object => object?,
        };
        let is_dead = |marker: &Self| {
            // A name that is not UTF-8 has lost the bytes that would find its folder.
            marker.host == THIS_HOST.name
                && !marker.staging.contains(char::REPLACEMENT_CHARACTER)
                && !OwnedFolder::is_in_use(marker.staging.as_ref())
        };
        let marker = serde_json::from_slice(&bytes).ok().filter(Self::stays_in_its_folder);
        Ok(marker.filter(is_dead).map(|marker| (marker, etag)))
    }

    /// The files that a marker names get removed, and anyone who can write to the bucket can edit it.
    fn stays_in_its_folder(&self) -> bool {
        let mut parts = self.names.iter().flat_map(|name| name.components());
        parts.all(|part| matches!(part, Component::Normal(_)))
    }

    /// Returns false if the `condition` does not hold.
    pub fn put(
        &self,
        bucket: &dyn Bucket,
        folder: &Path,
        condition: Condition,
    ) -> io::Result<bool> {
        match bucket.put(&folder.join(COMMITTING), serde_json::to_vec(self)?, condition) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}
