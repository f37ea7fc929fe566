//! The Python program that has started this process: its requests, and what it is told meanwhile.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use overhand_job::{Control, Event};
use overhand_report::text::{printable, printable_lines};
use overhand_shuffle::Cancel;
use serde::Serialize;

use super::message::{self, Kind};
use crate::console::{Tracker, progress_line};
use crate::signals;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub struct Caller {
    pub sender: Sender,
    messages: Receiver<(Kind, Vec<u8>)>,
    /// Raised by a signal, and when the caller closes its socket or dies.
    pub cancel: Cancel,
}

#[derive(Clone)]
pub struct Sender(Arc<Mutex<UnixStream>>);

impl Sender {
    pub fn send(&self, kind: Kind, body: &[u8]) -> Result<()> {
        message::write(&*lock(&self.0), kind, body).context("cannot write to the Python program")
    }

    pub fn send_json(&self, kind: Kind, body: &impl Serialize) -> Result<()> {
        self.send(kind, &serde_json::to_vec(body)?)
    }

    /// If this fails the caller is gone, which cancels the job anyway.
    fn tell(&self, kind: Kind, text: &str) {
        let _ = self.send(kind, text.as_bytes());
    }
}

impl Caller {
    pub fn connect() -> Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        socket.local_addr().context("only the Python package can start this command")?;
        let cancel = signals::cancel_on_signals()?;
        let (queue, messages) = mpsc::sync_channel(2);
        let (incoming, on_close) = (socket.try_clone()?, cancel.clone());
        thread::Builder::new().name("caller".into()).spawn(move || {
            while message::read(&incoming).is_ok_and(|message| queue.send(message).is_ok()) {}
            on_close.cancel();
        })?;
        Ok(Self { sender: Sender(Arc::new(socket.into())), messages, cancel })
    }

    pub fn receive(&self) -> Result<(Kind, Vec<u8>)> {
        self.messages.recv().context("the Python program has gone")
    }

    /// Jobs that run under this control send the caller their progress and warnings.
    pub fn control(&self) -> Control {
        let step: Arc<Mutex<(u32, Option<Tracker>)>> = Arc::default();
        let (watched, sender, began) = (Arc::downgrade(&step), self.sender.clone(), Instant::now());
        let show = move || {
            thread::sleep(PROGRESS_INTERVAL);
            let step = watched.upgrade()?;
            let line = match &mut *lock(&step) {
                (_, None) => return Some(()),
                (number, Some(tracker)) => {
                    format!("step {number} {}", progress_line(&tracker.snapshot(), began.elapsed()))
                }
            };
            sender.send(Kind::Progress, printable(line).as_bytes()).ok()
        };
        // A job can do without this thread.
        let _ =
            thread::Builder::new().name("progress".into()).spawn(move || while show().is_some() {});

        let sender = self.sender.clone();
        let mut control = Control::default().observed_by(move |event: Event| match event {
            Event::Warning(text) => sender.tell(Kind::Warning, &printable_lines(text)),
            Event::Notice(text) => sender.tell(Kind::Notice, &printable_lines(text)),
            _ => match (event, &mut *lock(&step)) {
                (Event::JobStarted(plan), (number, tracker)) => {
                    (*number, *tracker) = (*number + 1, Some(Tracker::new(plan.clone())));
                }
                (Event::Publishing { .. } | Event::Failing { .. }, (_, tracker)) => *tracker = None,
                (_, (_, tracker)) => tracker.iter_mut().for_each(|tracker| tracker.hear(event)),
            },
        });
        control.cancel = self.cancel.clone();
        control
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
