use std::path::PathBuf;

use super::*;

area! {
    "Stores";

    /// For an output on a remote store: the folder, seen by every task, in which the job keeps its
    /// manifests and a failed job its record.
    STAGING_DIR: PathBuf = text("overhand.staging.dir").chosen("`overhand.job.dir`, or the current folder");
    /// For how many seconds a request to a remote store is tried again after throttling, a server's
    /// error or a broken connection.
    STORE_RETRY_SECONDS: u64 = int("overhand.store.retry.seconds", 0..=MAX).or("60");
}
