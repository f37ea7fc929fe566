//! Puts the output of ranges back in the order of their keys.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use overhand_storage::Place;
use overhand_storage::serial::{Section, thread_time};

use crate::{Error, ErrorKind, Result};

/// How much output the range whose turn it is gathers for each write, unless it can have a place.
pub(super) const WRITE_LEN: usize = 1 << 20;

type Write<'w> = &'w mut (dyn FnMut(&[u8]) -> Result<Option<Place>> + Send);

/// Takes the output of a range.
pub struct RangeOutput<'a, 'w> {
    turns: &'a WriteTurns<'w>,
    range: usize,
    bytes: Vec<u8>,
    /// Past this many bytes, the range waits for its turn rather than gather more.
    limit: usize,
    next_check: usize,
}

impl<'a, 'w> RangeOutput<'a, 'w> {
    pub(super) fn new(turns: &'a WriteTurns<'w>, limit: usize) -> Self {
        Self { turns, range: 0, bytes: Vec::new(), limit, next_check: WRITE_LEN }
    }

    pub(super) fn begin(&mut self, range: usize) {
        (self.range, self.next_check) = (range, WRITE_LEN);
    }

    /// Lets `append` add to the end of the output.
    #[inline]
    pub fn append(&mut self, append: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        append(&mut self.bytes);
        if self.bytes.len() >= self.next_check { self.write_if_due() } else { Ok(()) }
    }

    #[inline(never)]
    fn write_if_due(&mut self) -> Result<()> {
        // A place is best filled after the turn has passed, so that the next range does not wait.
        let is_due = |state: MutexGuard<State>| state.turn == self.range && !state.gives_places;
        if self.turns.state.try_lock().is_ok_and(is_due) || self.bytes.len() >= self.limit {
            let place = self.wait_for_turn(self.turns.lock())?.write(&self.bytes)?;
            fill(place, &self.bytes)?;
            self.bytes.clear();
        }
        self.next_check = (self.bytes.len() + WRITE_LEN).min(self.limit);
        Ok(())
    }

    /// Short output is left for the range before it to write, so that a slow range holds up no thread.
    pub(super) fn finish(&mut self) -> Result<()> {
        let mut state = self.turns.lock();
        let is_early = state.turn != self.range && state.failure.is_none();
        let cost = parked_memory(&self.bytes);
        if is_early && self.bytes.len() < WRITE_LEN && cost <= state.parking_room {
            state.parking_room -= cost;
            state.parked.insert(self.range, self.bytes.clone());
        } else {
            let mut state = self.wait_for_turn(state)?;
            let place = state.write(&self.bytes)?;
            let parked = state.pass_turn()?;
            self.turns.wakeup(state.turn).notify_all();
            drop(state);
            fill(place, &self.bytes)?;
            for (place, bytes) in parked {
                fill(Some(place), &bytes)?;
                self.turns.lock().parking_room += parked_memory(&bytes);
            }
        }
        self.bytes.clear();
        Ok(())
    }

    fn wait_for_turn(&self, state: MutexGuard<'a, State<'w>>) -> Result<MutexGuard<'a, State<'w>>> {
        let must_wait = |state: &mut State| state.turn != self.range && state.failure.is_none();
        let waited = self.turns.wakeup(self.range).wait_while(state, must_wait);
        let state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.failure.is_some() { Err(ErrorKind::Cancelled.into()) } else { Ok(state) }
    }
}

fn fill(place: Option<Place>, bytes: &[u8]) -> Result<()> {
    let filled = place.map_or(Ok(()), |place| place.fill(bytes));
    filled.map_err(|cause| Error::io("write", Path::new("the output"), cause))
}

fn parked_memory(bytes: &[u8]) -> usize {
    bytes.len() + 128
}

/// Lets ranges write in the order of their numbers.
pub(super) struct WriteTurns<'w> {
    state: Mutex<State<'w>>,
    /// A condition variable for each thread, so that a turn wakes few of them.
    wakeups: Vec<Condvar>,
}

struct State<'w> {
    turn: usize,
    write: Write<'w>,
    gives_places: bool,
    /// The output of ranges that ended before their turn.
    parked: BTreeMap<usize, Vec<u8>>,
    parking_room: usize,
    /// The processor time of `write`.
    spent: Duration,
    failure: Option<Error>,
}

impl State<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<Option<Place>> {
        if bytes.is_empty() {
            return Ok(None);
        }
        let (_timer, started) = (Section::Ordering.enter(), thread_time());
        let place = (self.write)(bytes)?;
        self.spent += thread_time() - started;
        self.gives_places |= place.is_some();
        Ok(place)
    }

    /// Moves on to the next range that has not ended. Returns the parked output that is left to fill.
    fn pass_turn(&mut self) -> Result<Vec<(Place, Vec<u8>)>> {
        let mut placed = Vec::new();
        self.turn += 1;
        while let Some(bytes) = self.parked.remove(&self.turn) {
            match self.write(&bytes)? {
                Some(place) => placed.push((place, bytes)),
                None => self.parking_room += parked_memory(&bytes),
            }
            self.turn += 1;
        }
        Ok(placed)
    }
}

impl<'w> WriteTurns<'w> {
    pub fn new(write: Write<'w>, threads: usize, parking_room: usize) -> Self {
        let (parked, spent) = (BTreeMap::new(), Duration::ZERO);
        Self {
            state: Mutex::new(State {
                turn: 0,
                write,
                gives_places: false,
                parked,
                parking_room,
                spent,
                failure: None,
            }),
            wakeups: (0..threads.max(1)).map(|_| Condvar::new()).collect(),
        }
    }

    /// Returns the first failure, or else the processor time that was spent in turns.
    pub fn finish(self) -> Result<Duration> {
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        state.failure.map_or(Ok(state.spent), Err)
    }

    /// Keeps the first failure, and wakes those who wait for a turn that will not come.
    pub fn fail(&self, error: Error) {
        self.lock().failure.get_or_insert(error);
        self.wakeups.iter().for_each(Condvar::notify_all);
    }

    fn lock(&self) -> MutexGuard<'_, State<'w>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wakeup(&self, range: usize) -> &Condvar {
        &self.wakeups[range % self.wakeups.len()]
    }
}

/// Wakes the threads that wait for a turn if its own thread panics.
pub(super) struct FailOnPanic<'a, 'w>(pub &'a WriteTurns<'w>);

impl Drop for FailOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(ErrorKind::Cancelled.into());
        }
    }
}
