//! The site's `hadoop` command, running the shim's submitter.

use std::env;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use overhand_job::{Settings, keys};
use overhand_shuffle::{Cancel, Error, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::wire::{self, Wire};

const SHIM_VARIABLE: &str = "OVERHAND_SHIM";
const SHIM_NAME: &str = "overhand-shim.jar";
const LOG_LINES_SHOWN: usize = 15;

/// How long Hadoop may take to kill an application.
const PATIENCE: Duration = Duration::from_secs(60);

/// Gives the shim's replies descriptor 7, since a site's `hadoop` script may print to stdout.
const WITH_REPLIES_ON_7: &str = r#"exec "$@" /dev/fd/7 7>&1 >&2"#;

pub struct Hadoop {
    program: PathBuf,
    process: Child,
    log: PathBuf,
    has_job: Arc<AtomicBool>,
    /// The thread that ends the process when the job is cancelled. Dropping the sender stops it.
    canceller: (Sender<()>, JoinHandle<()>),
}

impl Hadoop {
    /// What the command prints goes to a file in `folder`.
    pub fn start(settings: &Settings, folder: &Path, cancel: &Cancel) -> Result<Self> {
        let (program, shim) = (find_program(settings)?, find_shim(settings)?);
        let log = folder.join("hadoop.log");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WITH_REPLIES_ON_7, "sh"]).arg(&program).arg("jar").arg(shim);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(File::create(&log).map_err(|cause| Error::io("create", &log, cause))?);
        // Ctrl-C must not reach the shim, which has to stay alive to kill the application.
        command.process_group(0);
        if home_program().is_some_and(|program| is_our_link(&program)) {
            command.env_remove("HADOOP_HOME");
        }
        let process = command.spawn().map_err(|cause| Error::io("run", &program, cause))?;
        let has_job = Arc::default();
        let canceller = canceller(Pid::from_child(&process), cancel.clone(), Arc::clone(&has_job));
        Ok(Self { program, process, log, has_job, canceller })
    }

    /// Notes that an application may exist from now on, which the shim needs time to kill.
    pub fn expect_job(&self) {
        self.has_job.store(true, Relaxed);
    }

    /// Waits for the shim's greeting.
    pub fn connect(&mut self) -> Result<Arc<Wire>> {
        let pipes = self.process.stdout.take().zip(self.process.stdin.take());
        let (replies, requests) = pipes.expect("it is connected once");
        Wire::connect(replies, requests).map(Arc::new).map_err(|cause| self.explain(cause))
    }

    /// Waits for the command to end. Returns false if it may have left a job running.
    pub fn finish(mut self) -> bool {
        let is_clean = self.process.wait().is_ok_and(|status| status.success());
        drop(self.canceller.0);
        let _ = self.canceller.1.join();
        is_clean || !self.has_job.load(Relaxed)
    }

    /// The error for a failed request: Hadoop's message, or the command's last lines if it has ended.
    pub fn explain(&self, cause: io::Error) -> Error {
        if !wire::is_broken(&cause) {
            return Error::invalid(cause.to_string());
        }
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().filter(|line| !line.starts_with("\tat ")).collect();
        let last = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
        Error::failed(format!("`{} jar` ended early. It printed:\n{last}", self.program.display()))
    }
}

/// Starts a thread that ends the process group once the job is cancelled. Hadoop's clients try an
/// absent server for many minutes, so a cancellation cannot wait for them.
fn canceller(group: Pid, cancel: Cancel, has_job: Arc<AtomicBool>) -> (Sender<()>, JoinHandle<()>) {
    let (alive, ended) = mpsc::channel();
    let thread = thread::spawn(move || {
        let mut cancelled = None;
        while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
            if cancel.is_cancelled() {
                let since = cancelled.get_or_insert_with(Instant::now);
                if !has_job.load(Relaxed) || since.elapsed() > PATIENCE {
                    let _ = kill_process_group(group, Signal::TERM);
                    return;
                }
            }
        }
    });
    (alive, thread)
}

fn find_program(settings: &Settings) -> Result<PathBuf> {
    let candidates = match settings.value(&keys::YARN_HADOOP) {
        Some(program) => vec![program],
        None => env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join("hadoop"))
            .chain(home_program())
            .collect(),
    };
    candidates.into_iter().find(|path| is_program(path) && !is_our_link(path)).ok_or_else(|| {
        Error::invalid(format!(
            "cannot find the cluster's own `hadoop` command (a link to overhand will not do); \
             put it on the PATH, or give its path in {}",
            keys::YARN_HADOOP
        ))
    })
}

fn home_program() -> Option<PathBuf> {
    env::var_os("HADOOP_HOME").map(|home| Path::new(&home).join("bin/hadoop"))
}

fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// Whether `path` leads to this binary, or to another copy of overhand.
fn is_our_link(path: &Path) -> bool {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    fs::canonicalize(path).is_ok_and(|target| {
        target.ends_with("overhand")
            || env::current_exe().is_ok_and(|us| identity(&us) == identity(&target))
    })
}

pub fn find_shim(settings: &Settings) -> Result<PathBuf> {
    let named = env::var_os(SHIM_VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from);
    let beside_us = env::current_exe().unwrap_or_default().with_file_name(SHIM_NAME);
    let shim = settings.value(&keys::YARN_SHIM).or(named).unwrap_or_else(|| beside_us.clone());
    if shim.is_file() {
        return Ok(shim);
    }
    Err(Error::invalid(format!(
        "jobs on Hadoop need the Java shim, and {} does not exist. Build it in overhand's source with \
         `mvn -f shim package -Dinto={}`, or give its path in {SHIM_VARIABLE}",
        shim.display(),
        beside_us.parent().unwrap_or(&beside_us).display(),
    )))
}
