//! The plan of a failed job, kept in the hidden folder beside its output.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use overhand_job::{Control, Event, Plan, Staging, Stored, keys};
use overhand_storage::{Disk, Error, Result};

const FILE: &str = "plan";

/// Makes `control` keep the plan of a job that has scripts, should it fail.
pub fn keep_plan_on_failure(control: Control) -> Control {
    let (started, warner) = (Mutex::new(None), control.clone());
    control.observed_by(move |event: Event| {
        let started = || started.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::JobStarted(plan) => *started() = has_scripts(plan).then(|| Arc::clone(plan)),
            Event::Failing { folder, .. } => {
                if let Some(Err(error)) = started().take().map(|plan| store(&plan, folder)) {
                    warner.warn("replay", &format!("this job cannot be replayed: {error}"));
                }
            }
            _ => {}
        }
    })
}

fn has_scripts(plan: &Plan) -> bool {
    let commands = [keys::MAP_COMMAND, keys::COMBINE_COMMAND, keys::REDUCE_COMMAND];
    commands.iter().any(|key| plan.settings.is_set(key))
}

/// Stores the plan so that only its owner can read it, since it holds the values of `-cmdenv`.
fn store(plan: &Plan, folder: &Path) -> Result<()> {
    let (path, draft) = (folder.join(FILE), folder.join(format!("{FILE}.{}.draft", plan.id)));
    let disk = Disk::default();
    let write = || {
        let mut file = disk.create_private(&draft)?;
        plan.write_to(&mut file).map_err(|cause| file.error(cause))?;
        file.sync()?;
        file.close()?;
        disk.rename(&draft, &path)
    };
    // An earlier job's plan must not pass for this one's.
    write().inspect_err(|_| _ = [&draft, &path].map(fs::remove_file))
}

/// The plan of the last job that failed to make `output`.
pub fn load(output: &Path, control: &Control) -> Result<Plan> {
    let path = Staging::hidden_folder(output).join(FILE);
    Plan::load(&control.disk, &path)?.ok_or_else(|| {
        let why = if output.exists() {
            "a job that succeeds keeps no plan".to_owned()
        } else {
            format!("a streaming job that had failed would have left {}", path.display())
        };
        Error::invalid(format!("there is no failed job for {}: {why}", output.display()))
    })
}
