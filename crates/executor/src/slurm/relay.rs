//! Carries a worker's events to the submitter's observers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, iter};

use overhand_job::{Attempt, Control, Event, Observer, Progress};
use overhand_shuffle::Error;

use super::TICK;
use super::message::{Message, RemoteError, Seen};
use crate::runner::TaskUpdate;

/// The worker's end. Clones share it.
#[derive(Clone)]
pub struct Outbox {
    messages: Sender<Message>,
    running: Arc<Mutex<BTreeMap<Attempt, Watched>>>,
}

/// A script may set its status for every record, so only the latest is sent, with the progress.
struct Watched {
    progress: Arc<Progress>,
    sent: (u64, u64),
    status: Option<String>,
}

/// Takes what is put in an [`Outbox`] to the submitter.
pub struct Courier {
    messages: Receiver<Message>,
    running: Arc<Mutex<BTreeMap<Attempt, Watched>>>,
}

impl Outbox {
    pub fn new() -> (Self, Courier) {
        let (sender, receiver) = mpsc::channel();
        let outbox = Self { messages: sender, running: Arc::default() };
        let courier = Courier { messages: receiver, running: outbox.running.clone() };
        (outbox, courier)
    }

    pub fn send(&self, message: impl Into<Message>) {
        // Without a courier the worker is stopping, and nobody listens.
        _ = self.messages.send(message.into());
    }
}

impl Observer for Outbox {
    fn observe(&self, event: Event) {
        let running = || self.running.lock().unwrap();
        let seen = match event {
            Event::TaskStarted { attempt, progress } => {
                let watched = Watched { progress: progress.clone(), sent: (0, 0), status: None };
                running().insert(attempt, watched);
                Seen::Started(attempt)
            }
            Event::PhaseStarted { attempt, phase } => Seen::Phase(attempt, phase),
            Event::Shuffle { attempt, step } => Seen::Shuffle(attempt, step.clone()),
            Event::ScriptEnded { attempt, run } => Seen::Script(attempt, run.clone()),
            Event::Status { attempt, text } => {
                running().entry(attempt).and_modify(|task| task.status = Some(text.to_owned()));
                return;
            }
            // The end of an attempt travels as news, once its manifest is published.
            Event::TaskEnded { attempt, .. } => {
                running().remove(&attempt);
                return;
            }
            _ => return,
        };
        self.send(Message::Seen(seen));
    }
}

impl Courier {
    /// Sends messages as they come and progress every `interval`, until [`Message::Finished`].
    /// `send` is called at every tick, if only with nothing, and told whether an interval is up.
    pub fn deliver(
        self,
        control: &Control,
        interval: Duration,
        mut send: impl FnMut(&[Message], bool) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut due = Instant::now() + interval;
        let mut warned = BTreeSet::new();
        loop {
            let first = match self.messages.recv_timeout(TICK) {
                Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                first => first.ok(),
            };
            let queued: Vec<_> = first.into_iter().chain(self.messages.try_iter()).collect();
            let warnings =
                control.warnings().into_iter().filter(|(kind, _)| warned.insert(kind.clone()));
            let warnings = warnings.map(|(kind, text)| Message::Seen(Seen::Warning { kind, text }));
            let mut messages: Vec<_> = warnings.chain(queued).collect();
            let is_last = messages.iter().any(|message| matches!(message, Message::Finished(_)));
            let is_due = Instant::now() >= due;
            if is_due {
                due = Instant::now() + interval;
                messages.extend(self.progress().into_iter().map(Message::Seen));
            }
            send(&messages, is_due)?;
            if is_last {
                return Ok(());
            }
        }
    }

    fn progress(&self) -> Vec<Seen> {
        let mut running = self.running.lock().unwrap();
        let changes = running.iter_mut().flat_map(|(&attempt, task)| {
            let bytes = task.progress.bytes();
            let has_moved = std::mem::replace(&mut task.sent, bytes) != bytes;
            let status = task.status.take().map(|text| Seen::Status(attempt, text));
            iter::chain(has_moved.then_some(Seen::Progress(attempt, bytes)), status)
        });
        changes.collect()
    }
}

/// The submitter's end: reports remote attempts as if they ran here.
pub struct Mirror<'a> {
    control: &'a Control,
    running: BTreeMap<Attempt, Arc<Progress>>,
}

impl<'a> Mirror<'a> {
    pub fn new(control: &'a Control) -> Self {
        Self { control, running: BTreeMap::new() }
    }

    pub fn show(&mut self, seen: Seen) {
        let control = self.control;
        match seen {
            Seen::Started(attempt) => {
                let progress = self.running.entry(attempt).or_default();
                control.report(Event::TaskStarted { attempt, progress });
            }
            Seen::Phase(attempt, phase) => control.report(Event::PhaseStarted { attempt, phase }),
            Seen::Progress(attempt, (done, total)) => {
                self.running.get(&attempt).inspect(|progress| progress.set(done, total));
            }
            Seen::Status(attempt, text) => control.report(Event::Status { attempt, text: &text }),
            Seen::Shuffle(attempt, step) => control.report(Event::Shuffle { attempt, step: &step }),
            Seen::Script(attempt, run) => control.report(Event::ScriptEnded { attempt, run: &run }),
            Seen::Warning { kind, text } => control.warn(&kind, &text),
        }
    }

    /// Reports the end of an attempt, if that is the news.
    pub fn pass_on(&mut self, news: TaskUpdate<RemoteError>) -> TaskUpdate {
        let news = news.map_error(Error::from);
        let (attempt, outcome) = match &news {
            TaskUpdate::Succeeded { attempt, manifest, .. } => (*attempt, Ok(&manifest.counters)),
            TaskUpdate::Failed { attempt, error } => (*attempt, Err(error)),
            TaskUpdate::Copied(_) | TaskUpdate::FetchFailed { .. } => return news,
        };
        if self.running.remove(&attempt).is_some() {
            self.control.report(Event::TaskEnded { attempt, outcome });
        }
        news
    }

    /// The attempts that have started and have not been heard to end.
    pub fn running(&self) -> Vec<Attempt> {
        self.running.keys().copied().collect()
    }
}
