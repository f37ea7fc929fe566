//! A copy of this program that a cluster has started, to run tasks of a job.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::Mutex;
use std::{env, process};

use overhand_job::{Job, Plan};
use overhand_shuffle::Result;

use crate::cluster_worker::ClusterWorker;

/// Holds `PID:` and then `yarn`, `java` or the path of a Slurm work order. The process id keeps
/// scripts that inherit the variable from becoming workers. An argument would clash with the
/// program's own.
const VARIABLE: &str = "OVERHAND_WORKER";

/// What this process was started for, if it is a worker.
pub(crate) fn assigned_work() -> Option<OsString> {
    let value = env::var_os(VARIABLE)?;
    let work = value.as_bytes().strip_prefix(format!("{}:", process::id()).as_bytes())?;
    Some(OsStr::from_bytes(work).to_owned())
}

/// A program that can submit jobs starts by calling [`Worker::from_env`]. If that gives a worker,
/// the program builds the job from the worker's plan, runs it, and exits.
pub struct Worker(Box<dyn ClusterWorker>);

static PUT_BACK: Mutex<Option<Worker>> = Mutex::new(None);

impl Worker {
    /// Returns `None` unless a cluster has started this process.
    pub fn from_env() -> Result<Option<Self>> {
        if let Some(worker) = PUT_BACK.lock().unwrap().take() {
            return Ok(Some(worker));
        }
        match assigned_work() {
            #[cfg(feature = "cluster")]
            Some(work) if work == "yarn" => {
                Ok(Some(Self(Box::new(crate::yarn::YarnWorker::connect()?))))
            }
            #[cfg(feature = "cluster")]
            Some(work) => Ok(Some(Self(Box::new(crate::slurm::SlurmWorker::new(work.as_ref())?)))),
            _ => Ok(None),
        }
    }

    /// Leaves the worker to the next caller of [`Self::from_env`], for a job that is not ours.
    pub fn put_back(self) {
        *PUT_BACK.lock().unwrap() = Some(self);
    }

    pub fn plan(&self) -> &Plan {
        self.0.plan()
    }

    /// Returns when this worker's share of the job is done, or no longer wanted.
    pub fn run(self, job: &Job) -> Result<()> {
        self.0.run(job)
    }
}
