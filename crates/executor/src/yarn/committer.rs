//! The commit on YARN, which Hadoop's application master does.

use std::fs;
use std::path::PathBuf;

use overhand_job::{Control, Event, Job, Plan, Staging};
use overhand_shuffle::{Error, Result};

use crate::finished::Done;
use crate::lifecycle::JobCommitter;

pub struct HadoopCommitter {
    pub output: PathBuf,
}

impl JobCommitter for HadoopCommitter {
    /// Hadoop removes the work of a job that fails, so there is never any to reuse.
    type Reused = ();

    fn recover(&self, _: &Job, _: &Plan, _: &Control) -> Result<()> {
        Ok(())
    }

    /// The output was published when the application succeeded. Observers add their files to it.
    fn commit_job(&self, plan: &Plan, done: &Done, control: &Control) -> Result<()> {
        control.report(Event::Publishing { folder: &plan.output, counters: &done.counters });
        // The folder of an earlier failure is empty by now, if there was one.
        let _ = fs::remove_dir(Staging::hidden_folder(&self.output));
        Ok(())
    }

    /// Hadoop has cleared up. Observers get the folder on this machine that any remote output has.
    fn abort_job(&self, error: &Error, control: &Control) {
        let folder = &Staging::hidden_folder(&self.output);
        if error.is_cancelled()
            || control.cancel.is_cancelled()
            || fs::create_dir_all(folder).is_err()
        {
            return;
        }
        control.report(Event::Failing { folder, error });
        if fs::remove_dir(folder).is_err() {
            let output = self.output.to_string_lossy();
            let output = shlex::try_quote(&output).unwrap_or_default();
            control.report(Event::Notice(&format!("To see what it did: overhand report {output}")));
        }
    }
}
