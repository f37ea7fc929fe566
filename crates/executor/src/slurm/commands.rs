//! Runs Slurm's own programs.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use overhand_storage::{Disk, Error, Result};

/// A command that Ctrl-C does not reach, so that the submitter alone decides how a job ends.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.process_group(0).stdin(Stdio::null());
    // These variables hold a user's filters, which would hide our jobs.
    let is_filter =
        |name: &str| ["SQUEUE_", "SCANCEL_", "SINFO_"].iter().any(|p| name.starts_with(p));
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_filter)) {
        command.env_remove(name);
    }
    command
}

/// Holds the settings that are a store's credentials, as JSON. They are in no file and on no command
/// line, so workers get them by their environment.
const SECRETS: &str = "OVERHAND_SECRETS";

/// Like [`command`], for a program that starts workers.
pub fn command_with_secrets(program: &str, disk: &Disk) -> Command {
    let (mut command, secrets) = (command(program), disk.secrets());
    if !secrets.is_empty() {
        command.env(SECRETS, serde_json::to_string(&secrets).expect("the keys are strings"));
    }
    command
}

/// In a worker: the settings that [`command_with_secrets`] passed on.
pub fn inherited_secrets() -> BTreeMap<String, String> {
    env::var(SECRETS).ok().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

/// The command without its environment, which may hold secrets.
fn words(command: &Command) -> Vec<&OsStr> {
    std::iter::once(command.get_program()).chain(command.get_args()).collect()
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    tracing::debug!(command = ?words(command), "starting");
    command.spawn().map_err(|cause| Error::io("run", command.get_program().as_ref(), cause))
}

/// What the command prints. If it fails, the error quotes its stderr.
pub fn output(command: &mut Command) -> Result<String> {
    tracing::debug!(command = ?words(command), "running");
    let output = command.output();
    let program = command.get_program();
    let output = output.map_err(|cause| Error::io("run", program.as_ref(), cause))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::failed(format!("{} failed: {}", program.display(), said.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
