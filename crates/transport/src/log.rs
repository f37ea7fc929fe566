//! The ordered log from which reducers learn what became of each map attempt.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Attempt;
use crate::hosts::HostNames;

/// The most entries that one read returns.
const MOST_READ: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Completion {
    /// The output is ready. `rank` is the map's place in input order, and `host` is `name:port`
    /// for HTTP.
    Succeeded { attempt: Attempt, rank: u32, host: String, run_time: Duration },
    /// The attempt failed or was killed.
    Failed(Attempt),
    /// The attempt succeeded, but its output is lost. A copy already taken stays good.
    Obsolete(Attempt),
    /// The map has failed for good, and the job goes on without its data.
    Abandoned { map: u32 },
}

/// A log that only grows. Clones share it, and each reader keeps its own cursor.
#[derive(Clone, Default)]
pub struct CompletionLog(Arc<(Mutex<Entries>, Condvar)>);

#[derive(Default)]
struct Entries {
    list: Vec<Entry>,
    hosts: HostNames,
}

/// A [`Completion`] with no allocation of its own, as there is one for each map.
enum Entry {
    Succeeded { attempt: Attempt, rank: u32, host: u32, millis: u32 },
    Failed(Attempt),
    Obsolete(Attempt),
    Abandoned { map: u32 },
}

impl CompletionLog {
    /// A run time is kept to the millisecond.
    pub fn push(&self, completion: Completion) {
        let (entries, grown) = &*self.0;
        let Entries { list, hosts } = &mut *entries.lock().unwrap();
        list.push(match completion {
            Completion::Succeeded { attempt, rank, host, run_time } => {
                let millis = run_time.as_millis().try_into().unwrap_or(u32::MAX);
                Entry::Succeeded { attempt, rank, host: hosts.number(&host), millis }
            }
            Completion::Failed(attempt) => Entry::Failed(attempt),
            Completion::Obsolete(attempt) => Entry::Obsolete(attempt),
            Completion::Abandoned { map } => Entry::Abandoned { map },
        });
        grown.notify_all();
    }

    /// The next entries from `cursor` on, a few thousand at most. If there are none, waits up to
    /// `patience` for the first.
    pub fn read(&self, cursor: usize, patience: Duration) -> Vec<Completion> {
        let (entries, grown) = &*self.0;
        let entries = entries.lock().unwrap();
        let (entries, _) =
            grown.wait_timeout_while(entries, patience, |it| it.list.len() <= cursor).unwrap();
        let unpack = |entry: &Entry| match *entry {
            Entry::Succeeded { attempt, rank, host, millis } => {
                let (host, run_time) =
                    (entries.hosts.name(host), Duration::from_millis(millis.into()));
                Completion::Succeeded { attempt, rank, host: host.to_owned(), run_time }
            }
            Entry::Failed(attempt) => Completion::Failed(attempt),
            Entry::Obsolete(attempt) => Completion::Obsolete(attempt),
            Entry::Abandoned { map } => Completion::Abandoned { map },
        };
        entries.list.iter().skip(cursor).take(MOST_READ).map(unpack).collect()
    }
}
