//! Repeats a job's events as `tracing` events, which only a subscriber ever shows.

use overhand_job::{Control, Event};
use tracing::{Level, debug, trace};

/// `control`, with an observer that traces each attempt if a subscriber wants that.
pub(crate) fn traced(control: &Control) -> Control {
    match tracing::enabled!(Level::DEBUG) {
        true => control.clone().observed_by(trace_event),
        false => control.clone(),
    }
}

fn trace_event(event: Event) {
    match event {
        Event::TaskStarted { attempt, .. } => debug!(%attempt, "attempt started"),
        Event::TaskEnded { attempt, outcome: Ok(_) } => debug!(%attempt, "attempt succeeded"),
        Event::TaskEnded { attempt, outcome: Err(error) } => {
            debug!(%attempt, %error, "attempt failed");
        }
        Event::PhaseStarted { attempt, phase } => trace!(%attempt, ?phase, "phase started"),
        _ => {}
    }
}
