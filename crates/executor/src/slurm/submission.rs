//! A job, as the process that was asked to run it sees it.

use std::path::Path;

use overhand_job::{Control, Plan, Staging};

#[derive(Clone, Copy)]
pub struct Submission<'a> {
    /// The plan as workers get it, with the copies of the shipped files.
    pub plan: &'a Plan,
    /// The job's folder on the shared file system.
    pub folder: &'a Path,
    pub staging: &'a Staging,
    pub control: &'a Control,
}
