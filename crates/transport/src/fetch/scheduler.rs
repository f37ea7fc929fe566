//! The host scheduler of one reducer: what to ask of which host, when, and when to report
//! a failure. Time is an argument, measured from the start of the copy.
//!
//! ```text
//!   Idle --offer--> Pending --next--> Busy --release--> Pending
//!    ^                |  ^              |
//!    +--nothing left--+  +-- Penalized <+ failure or 429
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet, VecDeque};
use std::time::Duration;

use super::{Fault, FetchRules};
use crate::{Attempt, Completion};

const MAX_OUTPUTS_A_REQUEST: usize = 20;

pub struct Scheduler {
    rules: FetchRules,
    random: fastrand::Rng,
    hosts: Vec<Host>,
    host_numbers: HashMap<String, usize>,
    pending: Vec<usize>,
    penalized: BinaryHeap<Reverse<(Duration, usize)>>,
    /// The outputs that could be fetched and are still needed.
    offers: BTreeMap<Attempt, Offer>,
    withdrawn: HashSet<Attempt>,
    done: Vec<bool>,
    missing: usize,
    failures: usize,
    last_copy: Duration,
    longest_map: Duration,
}

#[derive(Default)]
struct Host {
    name: String,
    queue: VecDeque<Attempt>,
    /// Whether the host is pending, busy or penalized.
    is_active: bool,
    failures: u32,
    /// When the present spell of uncounted failures began.
    uncounted_since: Option<Duration>,
}

#[derive(Default)]
struct Offer {
    rank: u32,
    failures: u32,
    /// Set after a 500. One missing output fails a whole request, so each is then asked for alone.
    ask_alone: bool,
}

/// One request. Its host is busy until the batch is released.
#[derive(Debug)]
pub struct Batch {
    pub host: String,
    pub attempts: Vec<Attempt>,
}

#[derive(Debug)]
pub enum Next {
    Fetch(Batch),
    /// Wait until something changes, or until the given time.
    Wait(Option<Duration>),
    Done,
}

/// What a failed request leads to.
#[derive(Debug, Default, PartialEq)]
pub struct FailureVerdict {
    /// How many outputs the failure counted against.
    pub failures: usize,
    /// The outputs to report to the coordinator.
    pub reports: Vec<Attempt>,
    /// Whether the reducer should fail.
    pub give_up: bool,
}

impl Scheduler {
    pub fn new(maps: u32, rules: FetchRules, seed: u64) -> Self {
        Self {
            rules,
            random: fastrand::Rng::with_seed(seed),
            hosts: Vec::new(),
            host_numbers: HashMap::new(),
            pending: Vec::new(),
            penalized: BinaryHeap::new(),
            offers: BTreeMap::new(),
            withdrawn: HashSet::new(),
            done: vec![false; maps as usize],
            missing: maps as usize,
            failures: 0,
            last_copy: Duration::ZERO,
            longest_map: Duration::ZERO,
        }
    }

    pub fn apply(&mut self, completion: &Completion) {
        match *completion {
            Completion::Succeeded { attempt, rank, ref host, run_time } => {
                self.longest_map = self.longest_map.max(run_time);
                let is_new =
                    !self.withdrawn.contains(&attempt) && !self.offers.contains_key(&attempt);
                if is_new && self.lacks(attempt.task) {
                    self.offers.insert(attempt, Offer { rank, ..Offer::default() });
                    self.enqueue(host, attempt);
                }
            }
            Completion::Failed(attempt) | Completion::Obsolete(attempt) => self.withdraw(attempt),
            Completion::Abandoned { map } => _ = self.mark_done(map),
        }
    }

    pub fn is_done(&self) -> bool {
        self.missing == 0
    }

    /// Whether some map that is needed has no output on offer.
    pub fn awaits_maps(&self) -> bool {
        self.offers.len() < self.missing
    }

    /// The rank of this output, if it is still wanted.
    pub fn wanted(&self, attempt: Attempt) -> Option<u32> {
        self.offers.get(&attempt).map(|offer| offer.rank)
    }

    pub fn next(&mut self, now: Duration) -> Next {
        if self.is_done() {
            return Next::Done;
        }
        while let Some(&Reverse((until, host))) = self.penalized.peek()
            && until <= now
        {
            self.penalized.pop();
            self.pending.push(host);
        }
        while !self.pending.is_empty() {
            let host = self.pending.swap_remove(self.random.usize(..self.pending.len()));
            let attempts = self.dequeue(host);
            if !attempts.is_empty() {
                return Next::Fetch(Batch { host: self.hosts[host].name.clone(), attempts });
            }
            self.hosts[host].is_active = false;
        }
        Next::Wait(self.penalized.peek().map(|&Reverse((until, _))| until))
    }

    /// Notes that a whole, checked segment has arrived. Returns whether it is the first of its map.
    pub fn accept(&mut self, batch: &Batch, attempt: Attempt, now: Duration) -> bool {
        let host = &mut self.hosts[self.host_numbers[&batch.host]];
        (host.failures, host.uncounted_since) = (0, None);
        self.last_copy = now;
        self.mark_done(attempt.task)
    }

    /// Ends a request, and puts back what did not arrive.
    pub fn release(
        &mut self,
        mut batch: Batch,
        fault: Option<Fault>,
        now: Duration,
    ) -> FailureVerdict {
        let host = self.host_numbers[&batch.host];
        batch.attempts.retain(|attempt| self.offers.contains_key(attempt));
        let (pause, verdict) = match fault {
            None => Default::default(),
            Some(Fault::Lost(attempt)) => {
                self.withdraw(attempt);
                (
                    Duration::ZERO,
                    FailureVerdict { failures: 1, reports: vec![attempt], give_up: false },
                )
            }
            Some(fault) => match self.uncounted_pause(host, fault, now) {
                Some(pause) => (pause, FailureVerdict::default()),
                None => self.count_failure(host, &batch.attempts, fault, now),
            },
        };
        // An output that has failed goes last, so that it cannot keep the others waiting.
        batch.attempts.sort_by_key(|attempt| self.offers.get(attempt).map(|offer| offer.failures));
        self.hosts[host].queue.extend(batch.attempts);
        self.penalized.push(Reverse((now.saturating_add(pause), host)));
        verdict
    }

    /// The pause before the next try, if this fault is not to be counted.
    fn uncounted_pause(&mut self, host: usize, fault: Fault, now: Duration) -> Option<Duration> {
        let (pause, limit) = match (fault, self.rules.reconnect) {
            (Fault::Busy(pause), _) => (pause.min(self.rules.max_penalty), self.rules.max_busy),
            (_, Some(again)) if fault.is_connection_error() => (again.interval, again.timeout),
            _ => return None,
        };
        let since = *self.hosts[host].uncounted_since.get_or_insert(now);
        (now - since < limit).then_some(pause)
    }

    fn count_failure(
        &mut self,
        host: usize,
        outstanding: &[Attempt],
        fault: Fault,
        now: Duration,
    ) -> (Duration, FailureVerdict) {
        self.hosts[host].failures += 1;
        let is_read_error =
            fault.is_read_error() || (fault == Fault::Unavailable && outstanding.len() == 1);
        let report_all = fault == Fault::Refused
            || (is_read_error && self.rules.report_read_errors)
            || self.hosts[host].failures > self.rules.max_host_failures;

        let mut verdict = FailureVerdict::default();
        let mut worst = 0;
        for &attempt in outstanding {
            if matches!(fault, Fault::Unreadable(culprit) if culprit != attempt) {
                continue;
            }
            let offer = self.offers.get_mut(&attempt).expect("what is outstanding is on offer");
            offer.failures += 1;
            offer.ask_alone = fault == Fault::Unavailable;
            worst = worst.max(offer.failures);
            verdict.failures += 1;
            if report_all || offer.failures.is_multiple_of(self.rules.report_every) {
                verdict.reports.push(attempt);
            }
        }
        self.failures += verdict.failures;
        verdict.give_up = self.should_give_up(worst, now);
        (if worst == 0 { Duration::ZERO } else { self.rules.penalty(worst) }, verdict)
    }

    /// Hadoop's test of a reducer's health, with one more condition: an output has failed ten times.
    /// Without it, one dropped connection fails a reducer that has few maps.
    fn should_give_up(&self, worst: u32, now: Duration) -> bool {
        let maps = self.done.len();
        if worst as usize >= (maps / 10).max(30) {
            return true;
        }
        if worst < self.rules.report_every.max(10) {
            return false;
        }
        let copied = maps - self.missing;
        let failing = self.offers.values().filter(|offer| offer.failures > 0).count();
        let is_widespread = failing >= maps.min(5) || failing == self.missing;
        let is_stalled = now - self.last_copy >= self.last_copy.max(self.longest_map) / 2;
        is_widespread && self.failures >= copied && (2 * copied < maps || is_stalled)
    }

    fn lacks(&self, map: u32) -> bool {
        self.done.get(map as usize) == Some(&false)
    }

    /// Marks a map as done, and returns whether it was missing.
    fn mark_done(&mut self, map: u32) -> bool {
        let was_missing = self.lacks(map);
        if was_missing {
            self.done[map as usize] = true;
            self.missing -= 1;
            let attempts = Attempt::map(map, 0)..=Attempt::map(map, u32::MAX);
            self.offers.extract_if(attempts, |_, _| true).for_each(drop);
        }
        was_missing
    }

    fn withdraw(&mut self, attempt: Attempt) {
        self.offers.remove(&attempt);
        self.withdrawn.insert(attempt);
    }

    fn enqueue(&mut self, name: &str, attempt: Attempt) {
        let number = *self.host_numbers.entry(name.to_owned()).or_insert_with(|| {
            self.hosts.push(Host { name: name.to_owned(), ..Host::default() });
            self.hosts.len() - 1
        });
        let host = &mut self.hosts[number];
        host.queue.push_back(attempt);
        if !std::mem::replace(&mut host.is_active, true) {
            self.pending.push(number);
        }
    }

    fn dequeue(&mut self, host: usize) -> Vec<Attempt> {
        let queue = &mut self.hosts[host].queue;
        let mut attempts = Vec::new();
        while attempts.len() < MAX_OUTPUTS_A_REQUEST
            && let Some(attempt) = queue.pop_front()
        {
            match self.offers.get(&attempt).map(|offer| offer.ask_alone) {
                None => {}
                Some(false) => attempts.push(attempt),
                Some(true) if attempts.is_empty() => return vec![attempt],
                Some(true) => {
                    queue.push_front(attempt);
                    break;
                }
            }
        }
        attempts
    }
}
