//! What the binary does when a cluster has started it.

use std::process::ExitCode;

use anyhow::Result;
use overhand_executor::Worker;
use overhand_job::keys;
use overhand_shuffle::Disk;

/// Returns `None` unless one of the shim's plug-ins has started this process.
pub fn serve_java_task() -> Result<Option<ExitCode>> {
    let order = |settings: &_, key| overhand_streaming::key_order(settings, key, &mut Vec::new());
    Ok(overhand_executor::serve_java_task(&order)?)
}

pub fn run(worker: Worker) -> Result<ExitCode> {
    if worker.plan().settings.is_set(&keys::TYPED_JOB) {
        let is_python = worker.plan().settings.is_set(&keys::PYTHON_WORKER);
        worker.put_back();
        if is_python {
            crate::python::program()
        } else {
            crate::example::program()
        };
        unreachable!("a program that finds a worker does not return");
    }
    if worker.plan().settings.is_set(&keys::TABLE_JOB) {
        let job = overhand_tables::job(&worker.plan().settings)?;
        return Ok(worker.run(&job).map(|()| ExitCode::SUCCESS)?);
    }
    // The submitter has shown the warnings, and left what it found in the input in the settings.
    let job = overhand_streaming::job(&worker.plan().settings, &Disk::default(), &mut Vec::new())?;
    worker.run(&job)?;
    Ok(ExitCode::SUCCESS)
}
