//! Queues a worker's messages and events, and forwards them to the submitter.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, iter};

use overhand_job::{Attempt, Control, Event, Observer, Progress};

use super::message::Message;
use super::wait::TICK;
use crate::relay::RemoteEvent;

/// Where a worker's threads put what the submitter should know. Clones share one queue.
#[derive(Clone)]
pub struct Outbox {
    messages: Sender<Message>,
    running: Arc<Mutex<BTreeMap<Attempt, RunningAttempt>>>,
}

struct RunningAttempt {
    progress: Arc<Progress>,
    /// The progress as it was last sent.
    sent: (u64, u64),
    /// A script may set its status for every record, so only the latest is sent, with the progress.
    status: Option<String>,
}

/// Takes what is put in an [`Outbox`] to the submitter.
pub struct Forwarder {
    messages: Receiver<Message>,
    running: Arc<Mutex<BTreeMap<Attempt, RunningAttempt>>>,
}

impl Outbox {
    pub fn new() -> (Self, Forwarder) {
        let (sender, receiver) = mpsc::channel();
        let outbox = Self { messages: sender, running: Arc::default() };
        let forwarder = Forwarder { messages: receiver, running: outbox.running.clone() };
        (outbox, forwarder)
    }

    pub fn send(&self, message: impl Into<Message>) {
        // Without a forwarder the worker is stopping, and nobody listens.
        _ = self.messages.send(message.into());
    }
}

impl Observer for Outbox {
    fn observe(&self, event: Event) {
        let running = || self.running.lock().unwrap();
        let event = match event {
            Event::TaskStarted { attempt, progress } => {
                let task =
                    RunningAttempt { progress: progress.clone(), sent: (0, 0), status: None };
                running().insert(attempt, task);
                RemoteEvent::Started(attempt)
            }
            Event::PhaseStarted { attempt, phase } => RemoteEvent::Phase(attempt, phase),
            Event::Shuffle { attempt, step } => RemoteEvent::Shuffle(attempt, step.clone()),
            Event::ScriptEnded { attempt, run } => RemoteEvent::Script(attempt, run.clone()),
            Event::Status { attempt, text } => {
                running().entry(attempt).and_modify(|task| task.status = Some(text.to_owned()));
                return;
            }
            // The outcome is sent as a `TaskUpdate`, once its manifest is published.
            Event::TaskEnded { attempt, .. } => {
                running().remove(&attempt);
                RemoteEvent::Ended(attempt)
            }
            _ => return,
        };
        self.send(event);
    }
}

impl Forwarder {
    /// Sends messages as they come and progress every `interval`, until [`Message::Finished`].
    /// `send` is called at every tick, even with no messages, and told whether an interval is up.
    pub fn forward(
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
            let warnings =
                warnings.map(|(kind, text)| Message::from(RemoteEvent::Warning { kind, text }));
            let mut messages: Vec<_> = warnings.chain(queued).collect();
            let is_last = messages.iter().any(|message| matches!(message, Message::Finished(_)));
            let is_due = Instant::now() >= due;
            if is_due {
                due = Instant::now() + interval;
                messages.extend(self.progress().into_iter().map(Message::from));
            }
            send(&messages, is_due)?;
            if is_last {
                return Ok(());
            }
        }
    }

    fn progress(&self) -> Vec<RemoteEvent> {
        let mut running = self.running.lock().unwrap();
        let changes = running.iter_mut().flat_map(|(&attempt, task)| {
            let bytes = task.progress.bytes();
            let has_moved = std::mem::replace(&mut task.sent, bytes) != bytes;
            let status = task.status.take().map(|text| RemoteEvent::Status(attempt, text));
            iter::chain(has_moved.then_some(RemoteEvent::Progress(attempt, bytes)), status)
        });
        changes.collect()
    }
}
