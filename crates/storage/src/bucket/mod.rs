//! Object stores, which have no rename. An object appears whole, when its upload is completed.

mod uploader;

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
pub(crate) use uploader::{ObjectWriter, Uploader};

use crate::Store;

/// The writing side of an object store. Each method retries by itself.
pub trait Bucket: Store {
    /// Makes a small object. If the `condition` does not hold, the error is `AlreadyExists`.
    fn put(&self, path: &Path, bytes: Vec<u8>, condition: Condition) -> io::Result<()>;
    /// A small object's bytes and its ETag.
    fn get(&self, path: &Path) -> io::Result<(Vec<u8>, String)>;
    /// Succeeds if there is no such object, too.
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Puts the empty object `NAME/`, by which Hadoop marks a folder that holds nothing.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;
    /// Removes every object under `folder`, and its folder markers.
    fn remove_folder(&self, folder: &Path) -> io::Result<()>;

    /// Returns the new multipart upload's id.
    fn begin_upload(&self, path: &Path) -> io::Result<String>;
    /// Starts to send the part that follows `earlier` others, and returns at once.
    fn send_part(&self, upload: &UploadId, earlier: usize, bytes: Vec<u8>) -> PendingPart;
    /// Makes the object appear. Unless `may_replace`, an existing one gives `AlreadyExists`.
    fn complete(&self, upload: &Upload, may_replace: bool) -> io::Result<()>;
    /// Succeeds if there is no such upload, too.
    fn abort(&self, upload: &UploadId) -> io::Result<()>;
    /// The uploads that are neither completed nor aborted, and whose URI starts with `prefix`.
    fn open_uploads(&self, prefix: &Path) -> io::Result<Vec<UploadId>>;
}

/// What must be true of an object for a write to take its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Any,
    Absent,
    HasEtag(String),
}

/// Waits for a part to arrive. Gives its ETag, and a buffer to use again. Dropping it stops the part.
pub type PendingPart = Box<dyn FnOnce() -> io::Result<(String, Vec<u8>)> + Send>;

/// Names a multipart upload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UploadId {
    pub path: PathBuf,
    pub id: String,
}

/// A multipart upload whose parts have all arrived. Any process can complete it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    pub id: UploadId,
    pub etags: Vec<String>,
    pub len: u64,
}
