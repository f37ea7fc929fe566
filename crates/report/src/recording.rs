//! Attaches a recorder to every job that runs under a `Control`.

use std::sync::{PoisonError, RwLock};
use std::time::Instant;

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
    let unrecorded = control.clone();
    control.observed_by(EachJob { unrecorded, steps, recorder: RwLock::new(None) })
}

struct EachJob {
    unrecorded: Control,
    steps: Option<StepLog>,
    recorder: RwLock<Option<Recorder>>,
}

impl Observer for EachJob {
    fn observe(&self, event: Event) {
        self.observe_at(event, Instant::now());
    }

    fn observe_at(&self, event: Event, happened: Instant) {
        if let Event::JobBuilt { job, disk } = event {
            let mut control = self.unrecorded.clone();
            control.disk = disk.clone();
            *self.recorder.write().unwrap_or_else(PoisonError::into_inner) =
                Some(Recorder::new(job, &control).after(self.steps.clone()));
        } else if let Some(recorder) =
            &*self.recorder.read().unwrap_or_else(PoisonError::into_inner)
        {
            recorder.observe_at(event, happened);
        }
    }
}
