//! What workers are told before they start, in a folder that every node can reach.
//!
//! ```text
//! JOB/slurm-TOKEN/plan, secret
//!                 step.order                           for an allocation's workers
//!                 overhand-map-ID.order, .sh           for an array, with its script
//!                 overhand-map-ID.7.TOKEN.journal      the messages of one start of element 7
//!                 map.7.log                            what element 7 printed
//! ```

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use overhand_job::input::Stamp;
use overhand_job::{Attempt, Side, Stored};
use overhand_shuffle::{Disk, Error, Result};
use serde::{Deserialize, Serialize};

use super::submission::Submission;
use super::wait::VISIBLE_WITHIN;

pub const PLAN: &str = "plan";
pub const SECRET: &str = "secret";

#[derive(Serialize, Deserialize)]
pub struct WorkOrder {
    /// The submitter's executable. If it is rebuilt while the job waits, workers refuse to run.
    pub program: Stamp,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    Array(ArrayWork),
    Step(StepWork),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ArrayWork {
    pub side: Side,
    /// Element `n` takes task `n` of this list, and then every `elements`th.
    pub tasks: Vec<ArrayTask>,
    pub elements: usize,
    /// Maps whose manifests were removed, which a node's cache may still show.
    pub lost: Vec<Attempt>,
}

/// A task's number, and how many of its attempts may yet fail.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ArrayTask(pub u32, pub u32);

#[derive(Serialize, Deserialize)]
pub struct StepWork {
    /// The port on which the submitter listens.
    pub port: u16,
    /// The address of each node, by its name.
    pub nodes: BTreeMap<String, String>,
    /// Whether the submitter is on the only node, so that loopback is enough.
    pub is_on_one_machine: bool,
    pub spans_nodes: bool,
    /// Whether map outputs go to the shared file system, and are not served.
    pub shares_outputs: bool,
}

impl Stored for WorkOrder {
    const KIND: &'static str = "orders";
    const VERSION: u32 = 1;
}

/// The script that starts a worker. Paths reach it as arguments, so they need no quoting.
pub fn start_script() -> String {
    let patience = VISIBLE_WITHIN.as_secs();
    format!(
        r#"#!/bin/sh
program=$1 order=$2 folder=$3 waited=0
until [ -e "$order" ] || [ $waited -ge {patience} ]; do sleep 1; waited=$((waited + 1)); done
[ -z "$4" ] || exec >> "$4.$SLURM_ARRAY_TASK_ID.log" 2>&1
cd "$folder" && OVERHAND_WORKER=$$:$order exec "$program"
"#
    )
}

/// The folder of one step, or one round of arrays. It is removed on drop, and elements then stop.
pub struct WorkOrderFolder {
    pub path: PathBuf,
    disk: Disk,
}

impl WorkOrderFolder {
    pub fn create(job: Submission) -> Result<Self> {
        let disk = job.control.disk.clone();
        let path = job.folder.join(format!("slurm-{:08x}", fastrand::u32(..)));
        disk.create_private_dir(&path)?;
        let folder = Self { path, disk };
        job.plan.publish(&folder.disk, &folder.path.join(PLAN))?;
        Ok(folder)
    }

    /// Writes a work order, and returns the first three arguments of [`start_script`].
    pub fn publish(&self, name: &str, work: Work) -> Result<[OsString; 3]> {
        let path = self.path.join(name).with_extension("order");
        let (program, stamp) = this_program()?;
        WorkOrder { program: stamp, work }.publish(&self.disk, &path)?;
        let here = env::current_dir().map_err(|cause| Error::io("find", Path::new("."), cause))?;
        Ok([program, path, here].map(PathBuf::into_os_string))
    }
}

impl Drop for WorkOrderFolder {
    fn drop(&mut self) {
        // If this fails, the folder is removed with the job's own.
        _ = self.disk.remove_dir_all(&self.path);
    }
}

pub fn this_program() -> Result<(PathBuf, Stamp)> {
    let path =
        env::current_exe().map_err(|cause| Error::io("find", "this program".as_ref(), cause))?;
    let status = Disk::default().status(&path).map_err(|cause| Error::io("find", &path, cause))?;
    Ok((path, Stamp { len: status.len, modified: status.modified }))
}
