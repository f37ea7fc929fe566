//! The commit on YARN, which Hadoop's application master does.

use overhand_job::{Control, Event, Job, Plan};
use overhand_shuffle::{Error, Result};

use crate::finished::Done;
use crate::lifecycle::JobCommitter;

pub struct HadoopCommitter;

impl JobCommitter for HadoopCommitter {
    /// Hadoop removes the work of a job that fails, so there is never any to reuse.
    type Reused = ();

    fn recover(&self, _: &Job, _: &Plan, _: &Control) -> Result<()> {
        Ok(())
    }

    /// The output was published when the application succeeded. Observers add their files to it.
    fn commit_job(&self, plan: &Plan, done: &Done, control: &Control) -> Result<()> {
        control.report(Event::Publishing { folder: &plan.output, counters: &done.counters });
        Ok(())
    }

    fn abort_job(&self, _: &Error, _: &Control) {}
}
