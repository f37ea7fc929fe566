//! Brings the events of attempts on other machines to the submitter's observers, with their times.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use overhand_job::{Attempt, Control, Counters, Event, Phase, Progress, ScriptRun};
use overhand_shuffle::Error;
use serde::{Deserialize, Serialize};

/// An event on a worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum RemoteEvent {
    Started(Attempt),
    Phase(Attempt, Phase),
    /// The bytes that are done, and their total.
    Progress(Attempt, (u64, u64)),
    Status(Attempt, String),
    Shuffle(Attempt, overhand_shuffle::Event),
    Script(Attempt, ScriptRun),
    /// The attempt's work is over. Its outcome comes later, in the executor's own way.
    Ended(Attempt),
    Warning {
        kind: String,
        text: String,
    },
}

/// An event, with its time by the worker's clock.
#[derive(Debug, Serialize, Deserialize)]
pub struct TimedEvent(pub RemoteEvent, pub SystemTime);

impl RemoteEvent {
    pub fn now(self) -> TimedEvent {
        TimedEvent(self, SystemTime::now())
    }
}

pub struct Relay<'a> {
    control: &'a Control,
    /// No attempt began before this, whatever its worker's clock says.
    since: Instant,
    running: BTreeMap<Attempt, RemoteAttempt>,
}

struct RemoteAttempt {
    progress: Arc<Progress>,
    /// The attempt's start by its worker's clock, and by ours. Later times count from it, so that
    /// a wrong clock can move the attempt, but cannot change its length.
    started: (SystemTime, Instant),
    ended: Option<Instant>,
}

impl RemoteAttempt {
    fn on_our_clock(&self, time: SystemTime) -> Instant {
        self.started.1 + time.duration_since(self.started.0).unwrap_or_default()
    }
}

impl<'a> Relay<'a> {
    pub fn new(control: &'a Control) -> Self {
        Self { control, since: Instant::now(), running: BTreeMap::new() }
    }

    pub fn report(&mut self, TimedEvent(event, time): TimedEvent) {
        match event {
            RemoteEvent::Started(attempt) => {
                let ago = time.elapsed().unwrap_or_default().min(self.since.elapsed());
                let (progress, started) = (Arc::default(), Instant::now() - ago);
                self.control
                    .report_at(Event::TaskStarted { attempt, progress: &progress }, started);
                let started = (time, started);
                self.running.insert(attempt, RemoteAttempt { progress, started, ended: None });
            }
            RemoteEvent::Phase(attempt, phase) => {
                self.report_within(attempt, time, Event::PhaseStarted { attempt, phase });
            }
            RemoteEvent::Progress(attempt, (done, total)) => {
                self.running.get(&attempt).inspect(|task| task.progress.set(done, total));
            }
            RemoteEvent::Status(attempt, text) => {
                self.report_within(attempt, time, Event::Status { attempt, text: &text });
            }
            RemoteEvent::Shuffle(attempt, step) => {
                self.report_within(attempt, time, Event::Shuffle { attempt, step: &step });
            }
            RemoteEvent::Script(attempt, run) => {
                self.report_within(attempt, time, Event::ScriptEnded { attempt, run: &run });
            }
            RemoteEvent::Ended(attempt) => {
                let end = |task: &mut RemoteAttempt| task.ended = Some(task.on_our_clock(time));
                self.running.entry(attempt).and_modify(end);
            }
            RemoteEvent::Warning { kind, text } => self.control.warn(&kind, &text),
        }
    }

    fn report_within(&self, attempt: Attempt, time: SystemTime, event: Event) {
        if let Some(task) = self.running.get(&attempt) {
            self.control.report_at(event, task.on_our_clock(time));
        }
    }

    /// Reports the attempt's outcome, if it has started and has not had one.
    pub fn end(&mut self, attempt: Attempt, outcome: Result<&Counters, &Error>) {
        if let Some(task) = self.running.remove(&attempt) {
            let ended = task.ended.unwrap_or_else(Instant::now);
            self.control.report_at(Event::TaskEnded { attempt, outcome }, ended);
        }
    }

    pub fn running(&self) -> Vec<Attempt> {
        self.running.keys().copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::time::Duration;

    use overhand_job::Observer;

    use super::*;

    struct Times(Arc<Mutex<Vec<Instant>>>);

    impl Observer for Times {
        fn observe(&self, _: Event) {}

        fn observe_at(&self, _: Event, happened: Instant) {
            self.0.lock().unwrap().push(happened);
        }
    }

    #[test]
    fn an_attempt_keeps_its_length_whatever_its_workers_clock_says() {
        let (hour, took) = (Duration::from_secs(3600), Duration::from_secs(7));
        for start in [SystemTime::now() - hour, SystemTime::now(), SystemTime::now() + hour] {
            let (times, before) = (Arc::<Mutex<Vec<_>>>::default(), Instant::now());
            let control = Control::default().observed_by(Times(times.clone()));
            let (mut relay, attempt) = (Relay::new(&control), Attempt::map(0, 0));
            relay.report(TimedEvent(RemoteEvent::Started(attempt), start));
            relay.report(TimedEvent(RemoteEvent::Ended(attempt), start + took));
            relay.end(attempt, Ok(&Counters::default()));
            let times = times.lock().unwrap();
            assert!((before..=Instant::now()).contains(&times[0]));
            assert_eq!(times[1] - times[0], took);
        }
    }
}
