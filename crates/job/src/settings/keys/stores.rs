use std::path::PathBuf;

use super::*;

area! {
    "Stores";

    /// For an output on a remote store: the folder, seen by every task, in which the job keeps its
    /// manifests and a failed job its record.
    STAGING_DIR: PathBuf = text("overhand.staging.dir").chosen("`overhand.job.dir`, or the current folder");
}
