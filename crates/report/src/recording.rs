//! Attaches a recorder to every job that runs under a `Control`.

use std::sync::{PoisonError, RwLock};

use overhand_job::{Control, Event, Observer};

use crate::{Recorder, StepLog};

/// Makes each job that runs under the returned control leave a record. The jobs must run one after
/// another. Call it last, so that the other observers hear the recorder's warnings.
pub fn recording(control: Control) -> Control {
    record_each(control, None)
}

/// As [`recording`], for a pipeline: each record lists the `steps` before it, and is added to them.
pub fn recording_steps(control: Control, steps: &StepLog) -> Control {
    record_each(control, Some(steps.clone()))
}

fn record_each(control: Control, steps: Option<StepLog>) -> Control {
    let (unrecorded, recorder) = (control.clone(), RwLock::new(None));
    control.observed_by(move |event: Event| {
        if let Event::JobBuilt { job, disk } = event {
            let mut control = unrecorded.clone();
            control.disk = disk.clone();
            *recorder.write().unwrap_or_else(PoisonError::into_inner) =
                Some(Recorder::new(job, &control).after(steps.clone()));
        } else if let Some(recorder) = &*recorder.read().unwrap_or_else(PoisonError::into_inner) {
            recorder.observe(event);
        }
    })
}
