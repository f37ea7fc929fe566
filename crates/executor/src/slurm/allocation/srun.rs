//! The `srun` process that starts one worker on each node of the allocation.

use std::collections::{BTreeMap, VecDeque};
use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use overhand_shuffle::{Cancel, Disk, Error, Result};
use rustix::process::{Pid, Signal, kill_process};

use crate::slurm::commands::{command, command_with_secrets, output, spawn};
use crate::slurm::grant;
use crate::slurm::wait::wait_for;
use crate::slurm::work_order::start_script;

/// How long `srun` gets to exit before each harder signal. By itself it waits long for a lost node.
const EXIT_WITHIN: Duration = Duration::from_secs(2);

const STDERR_LINES_KEPT: usize = 10;
const MAX_LINE_LEN: u64 = 4096;

/// The variables that shape the user's own tasks. `srun` reads each as an option, and refuses some
/// of those beside ours, such as `--exact` beside `--whole`.
const TASK_SHAPE_VARIABLES: [&str; 16] = [
    "SLURM_CPUS_PER_GPU",
    "SLURM_CPUS_PER_TASK",
    "SLURM_DISTRIBUTION",
    "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    "SLURM_GPUS_PER_TASK",
    "SLURM_GPU_BIND",
    "SLURM_HINT",
    "SLURM_HOSTFILE",
    "SLURM_NTASKS_PER_CORE",
    "SLURM_NTASKS_PER_GPU",
    "SLURM_NTASKS_PER_SOCKET",
    "SLURM_NTASKS_PER_TRES",
    "SLURM_TRES_BIND",
    "SLURM_TRES_PER_TASK",
    "SRUN_CPUS_PER_TASK",
];

/// Dropping it ends the step.
pub struct Srun {
    process: Child,
    /// Gives the last lines of the step's stderr, once that has been closed.
    stderr: Option<JoinHandle<String>>,
}

impl Srun {
    /// `arguments` are those of the script that starts a worker.
    pub fn start(
        allocation: &str,
        nodes: usize,
        arguments: &[OsString],
        disk: &Disk,
    ) -> Result<Self> {
        let mut srun = command_with_secrets("srun", disk);
        for name in TASK_SHAPE_VARIABLES {
            srun.env_remove(name);
        }
        srun.args([format!("--nodes={nodes}"), format!("--ntasks={nodes}")]);
        // A worker has all of its node's share of the allocation, beside any other step.
        srun.args(["--ntasks-per-node=1", "--whole", "--overlap", "--cpu-bind=none", "--mpi=none"]);
        // If one worker is lost, the others carry on.
        srun.args(["--no-kill", "--kill-on-bad-exit=0", "--wait=0"]);
        srun.args(["--job-name=overhand", "--input=none", "--export=ALL", "--quiet", "env"]);
        let is_unset = |name| env::var_os(name).is_none_or(|value| value.is_empty());
        if is_unset("SLURM_MEM_PER_CPU") && is_unset("SLURM_MEM_PER_NODE") {
            let job = output(command("scontrol").args(["--oneliner", "show", "job", allocation]))?;
            srun.args(grant::memory_variable(&job));
        }
        srun.args(["sh", "-c", &start_script(), "sh"]).args(arguments);

        let mut srun = Self { process: spawn(srun.stderr(Stdio::piped()))?, stderr: None };
        let stderr = srun.process.stderr.take().expect("it was piped");
        let reader = thread::Builder::new().name("srun".into()).spawn(|| read_stderr(stderr));
        srun.stderr = Some(reader.map_err(|cause| Error::resource("start a thread", cause))?);
        Ok(srun)
    }

    /// The exit status would tell nothing more: it is 0 even if a node has failed.
    pub fn has_exited(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(Some(_)))
    }

    /// The last lines that `srun` and the workers wrote to stderr, if the step ends promptly.
    pub fn last_lines(&mut self) -> String {
        let has_ended = || Ok(self.stderr.take_if(|reader| reader.is_finished()));
        let reader = wait_for(Instant::now() + EXIT_WITHIN, &Cancel::default(), has_ended);
        reader.ok().flatten().and_then(|reader| reader.join().ok()).unwrap_or_default()
    }
}

impl Drop for Srun {
    fn drop(&mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            let (deadline, never) = (Instant::now() + EXIT_WITHIN, Cancel::default());
            if let Ok(Some(())) = wait_for(deadline, &never, || Ok(self.has_exited().then_some(())))
            {
                // The workers' last output should come before whatever this process prints next.
                self.last_lines();
                return;
            }
            _ = kill_process(Pid::from_child(&self.process), signal);
        }
        _ = self.process.wait();
    }
}

/// Passes on what workers print, such as the scripts' stderr that the user has asked to see. The
/// messages of `srun` itself are only traced. Returns the last lines of both.
fn read_stderr(stderr: ChildStderr) -> String {
    let (mut stderr, mut last) = (BufReader::new(stderr), VecDeque::new());
    let mut line = Vec::new();
    while (&mut stderr).take(MAX_LINE_LEN).read_until(b'\n', &mut line).is_ok_and(|len| len > 0) {
        let text = String::from_utf8_lossy(&line).trim_end().to_owned();
        if text.starts_with("srun: ") {
            tracing::debug!("{text}");
        } else {
            _ = io::stderr().write_all(&line);
        }
        if last.len() == STDERR_LINES_KEPT {
            last.pop_front();
        }
        last.push_back(text);
        line.clear();
    }
    Vec::from(last).join("\n")
}

/// The address by which Slurm itself reaches each node. Empty, where a site keeps them private.
pub fn node_addresses(nodes: &str) -> BTreeMap<String, String> {
    let mut sinfo = command("sinfo");
    sinfo.args(["--all", "--Node", "--noheader", "--format=%N %o"]).arg(format!("--nodes={nodes}"));
    let listing = output(&mut sinfo).unwrap_or_default();
    let rows = listing.lines().filter_map(|line| line.split_once(' '));
    rows.map(|(node, address)| (node.to_owned(), address.to_owned())).collect()
}
