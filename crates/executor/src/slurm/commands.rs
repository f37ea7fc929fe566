//! Runs Slurm's own programs.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use overhand_shuffle::{Error, Result};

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

pub fn spawn(command: &mut Command) -> Result<Child> {
    tracing::debug!(?command, "starting");
    command.spawn().map_err(|cause| Error::io("run", command.get_program().as_ref(), cause))
}

/// What the command prints. If it fails, the error quotes its stderr.
pub fn output(command: &mut Command) -> Result<String> {
    tracing::debug!(?command, "running");
    let output = command.output();
    let program = command.get_program();
    let output = output.map_err(|cause| Error::io("run", program.as_ref(), cause))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::failed(format!("{} failed: {}", program.display(), said.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
