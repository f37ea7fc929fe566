//! The threads of the copy phase: the caller follows the log, and the others fetch.

use std::io::{self, Read};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use overhand_shuffle::{Error, Result};

use super::{
    Batch, Failure, Fault, FetchRules, Next, Scheduler, Segment, SegmentSink, SegmentSource,
    Segments, SinkOutcome, Tracker,
};

/// How often the tracker is polled, if only to notice a cancellation.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// If a fetcher has not read for this long, a closed connection is not the server's fault.
const LONG_WAIT: Duration = Duration::from_secs(1);

/// The copy phase's counters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Copied {
    pub maps: u64,
    pub bytes: u64,
    pub failures: u64,
    pub errors: ShuffleErrors,
}

/// The counters of Hadoop's group "Shuffle Errors".
#[derive(Clone, Copy, Debug, Default)]
pub struct ShuffleErrors {
    pub bad_id: u64,
    pub io_error: u64,
    pub wrong_length: u64,
    pub wrong_map: u64,
    pub wrong_reduce: u64,
}

impl ShuffleErrors {
    fn count(&mut self, fault: Fault) {
        *match fault {
            Fault::BadId => &mut self.bad_id,
            Fault::WrongLength => &mut self.wrong_length,
            Fault::WrongMap => &mut self.wrong_map,
            Fault::WrongReduce => &mut self.wrong_reduce,
            _ => &mut self.io_error,
        } += 1;
    }
}

/// Returns once `sink` has one segment from each of the job's `maps`.
pub fn copy(
    maps: u32,
    rules: FetchRules,
    tracker: &dyn Tracker,
    source: &dyn SegmentSource,
    sink: &dyn SegmentSink,
) -> Result<Copied> {
    let scheduler = Scheduler::new(maps, rules, fastrand::u64(..));
    let state = State { scheduler, copied: Copied::default(), error: None, is_over: false };
    let phase = CopyPhase {
        tracker,
        source,
        sink,
        start: Instant::now(),
        state: Mutex::new(state),
        changed: Condvar::new(),
    };
    thread::scope(|scope| {
        let start_fetcher = |_| {
            let fetcher =
                thread::Builder::new().spawn_scoped(scope, || phase.run(CopyPhase::fetch));
            fetcher.map(drop).map_err(|cause| Error::resource("start a fetcher", cause))
        };
        let started =
            (0..rules.parallel_copies.max(1).min(maps as usize)).try_for_each(start_fetcher);
        phase.run(|phase| started.and_then(|()| phase.follow_log()));
    });
    let state = phase.state.into_inner().unwrap();
    state.error.map_or(Ok(state.copied), Err)
}

struct CopyPhase<'a> {
    tracker: &'a dyn Tracker,
    source: &'a dyn SegmentSource,
    sink: &'a dyn SegmentSink,
    start: Instant,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    scheduler: Scheduler,
    copied: Copied,
    error: Option<Error>,
    is_over: bool,
}

/// Stops the other threads when one ends, even by a panic.
struct StopOnExit<'a>(&'a CopyPhase<'a>);

impl Drop for StopOnExit<'_> {
    fn drop(&mut self) {
        self.0.lock().is_over = true;
        self.0.changed.notify_all();
    }
}

impl CopyPhase<'_> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, work: impl FnOnce(&Self) -> Result<()>) {
        let _stop = StopOnExit(self);
        if let Err(error) = work(self) {
            // One thread's failure may be what cancelled another.
            let first = &mut self.lock().error;
            if first.as_ref().is_none_or(Error::is_cancelled) {
                *first = Some(error);
            }
        }
    }

    fn follow_log(&self) -> Result<()> {
        let mut cursor = 0;
        loop {
            // Blocking on the log when every output is on offer would delay the end of the copy.
            let is_quiet = |state: &mut State| !state.is_over && !state.scheduler.awaits_maps();
            let mut state = self.lock();
            if !state.scheduler.is_done() {
                state = self.changed.wait_timeout_while(state, POLL_INTERVAL, is_quiet).unwrap().0;
            }
            if state.is_over || state.scheduler.is_done() {
                return Ok(());
            }
            let patience =
                if state.scheduler.awaits_maps() { POLL_INTERVAL } else { Duration::ZERO };
            drop(state);

            let completions = self.tracker.completions(cursor, patience)?;
            cursor += completions.len();
            let mut state = self.lock();
            completions.iter().for_each(|completion| state.scheduler.apply(completion));
            self.changed.notify_all();
        }
    }

    fn fetch(&self) -> Result<()> {
        while let Some(batch) = self.next_batch() {
            let failure = self.transfer(&batch)?.err();
            self.release(batch, failure)?;
        }
        Ok(())
    }

    fn next_batch(&self) -> Option<Batch> {
        let mut state = self.lock();
        while !state.is_over {
            let now = self.start.elapsed();
            state = match state.scheduler.next(now) {
                Next::Fetch(batch) => return Some(batch),
                Next::Wait(Some(until)) => self.changed.wait_timeout(state, until - now).unwrap().0,
                Next::Wait(None) => self.changed.wait(state).unwrap(),
                Next::Done => break,
            };
        }
        None
    }

    /// The outer error is this reducer's, and the inner one the host's.
    fn transfer(&self, batch: &Batch) -> Result<Result<(), Failure>> {
        let is_wanted = || {
            let state = self.lock();
            let is_wanted = |&attempt| state.scheduler.wanted(attempt).is_some();
            !state.is_over && batch.attempts.iter().any(is_wanted)
        };
        let mut segments = match self.source.open(batch, &is_wanted) {
            Ok(segments) => segments,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut waited = Duration::ZERO;
        for &due in batch.attempts.iter().take_while(|_| is_wanted()) {
            // No checksum covers the header. Were any order accepted, one flipped bit in an id
            // could file a segment under another map.
            let outcome = match segments.next_segment() {
                Ok(segment) if segment.attempt == due => {
                    self.receive(batch, &segment, &mut *segments, &mut waited)?
                }
                Ok(Segment { attempt, .. }) => {
                    Err(Fault::WrongMap.because(format!("{attempt} came in place of {due}")))
                }
                Err(failure) => Err(failure),
            };
            match outcome {
                Ok(()) => {}
                Err(failure) if failure.fault.is_connection_error() && waited > LONG_WAIT => break,
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(()))
    }

    fn receive(
        &self,
        batch: &Batch,
        segment: &Segment,
        segments: &mut dyn Segments,
        waited: &mut Duration,
    ) -> Result<Result<(), Failure>> {
        let mut bytes = (&mut *segments).take(segment.part_len);
        let mut is_kept = false;
        let mut is_first = || {
            let mut state = self.lock();
            is_kept = state.scheduler.accept(batch, segment.attempt, self.start.elapsed());
            if is_kept {
                state.copied.maps += 1;
                state.copied.bytes += segment.part_len;
            }
            is_kept
        };
        let outcome = loop {
            let Some(rank) = self.lock().scheduler.wanted(segment.attempt) else {
                break io::copy(&mut bytes, &mut io::sink()).map(drop);
            };
            match self.sink.store(rank, segment, &mut bytes, &mut is_first)? {
                SinkOutcome::Whole => break Ok(()),
                SinkOutcome::Damaged(cause) => break Err(cause),
                // Hadoop would disconnect here. Keeping the connection has each byte sent once.
                SinkOutcome::NoRoom => {
                    let start = Instant::now();
                    self.sink.wait_for_room()?;
                    *waited += start.elapsed();
                }
            }
        };
        if is_kept {
            self.tracker.copied(segment.attempt, segment.part_len);
        }
        Ok(outcome.map_err(|cause| segments.fault(segment.attempt).because(cause)))
    }

    fn release(&self, batch: Batch, failure: Option<Failure>) -> Result<()> {
        let host = batch.host.clone();
        let mut state = self.lock();
        let failure = failure.filter(|_| !state.is_over);
        let fault = failure.as_ref().map(|failure| failure.fault);
        let verdict = state.scheduler.release(batch, fault, self.start.elapsed());
        self.changed.notify_all();
        let Some(failure) = failure.filter(|_| verdict.failures > 0) else { return Ok(()) };
        state.copied.failures += verdict.failures as u64;
        state.copied.errors.count(failure.fault);
        drop(state);
        tracing::debug!(host, cause = failure.cause, "fetch failed");

        for attempt in verdict.reports {
            self.tracker.fetch_failed(attempt, &failure);
        }
        if verdict.give_up {
            let cause = format!("too many fetches failed; the last said: {}", failure.cause);
            return Err(Error::io("fetch from", host.as_ref(), io::Error::other(cause)));
        }
        Ok(())
    }
}
