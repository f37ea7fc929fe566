//! Running a script on input that has been set aside in a file.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use overhand_job::Task;
use overhand_shuffle::{Error, Result, Sink};

use super::run::Run;
use super::{BLOCK_LEN, Encoder, Script, failure};

impl Script {
    pub fn role(&self) -> &'static str {
        self.role
    }

    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Runs the script on `input`, as a job does.
    pub fn run_on(&self, task: &Task, input: &Path, out: &mut dyn Sink) -> Result<()> {
        let unread = |cause| Error::io("read", input, cause);
        let mut file = BufReader::with_capacity(BLOCK_LEN, File::open(input).map_err(unread)?);
        let mut run = Run::start(self, task, Some(out))?;
        while let block @ [_, ..] = file.fill_buf().map_err(unread)?
            && run.feed(block)?
        {
            let len = block.len();
            file.consume(len);
        }
        run.finish()
    }

    /// Runs the script with our own stdout, stderr and terminal, and no time limit, so that a
    /// debugger works.
    pub fn run_in_view(&self, task: &Task, input: &Path) -> Result<ExitStatus> {
        let mut file = File::open(input).map_err(|cause| Error::io("read", input, cause))?;
        let child = self.prepare(task)?.stdin(Stdio::piped()).spawn();
        let mut child = child.map_err(|cause| self.cannot_start(failure::to_spawn(&cause)))?;
        // A pipe, as in the job: some programs behave differently when their input is a file.
        let mut stdin = child.stdin.take().expect("it was asked for");
        thread::spawn(move || io::copy(&mut file, &mut stdin));
        loop {
            if task.cancel().is_cancelled() {
                let _ = child.kill();
            }
            match child.try_wait().map_err(Error::user)? {
                Some(status) => return task.cancel().check().map(|()| status),
                None => thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// A sentence on how a run ended.
    pub fn ending(&self, status: ExitStatus) -> String {
        if status.success() {
            return format!("{self} succeeded");
        }
        format!("{self} {}", failure::ending(status))
    }
}
