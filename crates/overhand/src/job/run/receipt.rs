//! What a resumable pipeline notes of a finished step.

use std::path::Path;

use overhand_job::{Counters, Stored};
use overhand_report::StepSummary;
use overhand_shuffle::{Disk, Result};
use overhand_storage::{Stamp, tree};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    /// A digest of the step's program, settings and input files.
    pub fingerprint: String,
    /// The name, size and time of each file of the step's output.
    pub output: Vec<(String, Stamp)>,
    pub counters: Counters,
    pub summary: Option<StepSummary>,
}

impl Stored for Receipt {
    const KIND: &'static str = "step";
    const VERSION: u32 = 1;
}

pub(super) fn list_output(disk: &Disk, folder: &Path) -> Result<Vec<(String, Stamp)>> {
    let stamp = |name: std::path::PathBuf| {
        let path = folder.join(&name);
        let status = disk
            .status(&path)
            .map_err(|cause| overhand_shuffle::Error::io("read", &path, cause))?;
        Ok((name.display().to_string(), Stamp::of(status)))
    };
    tree::files(disk, folder)?.into_iter().map(stamp).collect()
}
