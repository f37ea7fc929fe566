//! The memory of one attempt, when long records or a large decoder need more than a slot.
//!
//! The attempt grows its [`TaskReservation`] if the memory is free. If not, it releases all it has,
//! waits, and starts over. Waiting attempts thus hold no memory, so they can neither pass the
//! budget nor block each other.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use overhand_formats::Codec;
use overhand_shuffle::{Error, Result, Run};

use super::admission::{Role, TaskReservation};
use crate::settings::format_size;
use crate::shares::map_output_codec;
use crate::{Manifest, Shares, Side, Site, Task, allocator, keys};

/// A record whose end is not in sight is taken to be this many times what has been read of it.
const GUESS: usize = 4;
/// A record shorter than this makes no difference to a merge's memory.
const LONG_RECORD: usize = 1 << 10;

/// What an attempt needs beyond a slot's usual buffers.
#[derive(Clone, Copy, Default)]
struct Demand {
    longest_record: usize,
    /// The most that was asked of [`Task::reserve`].
    extra: usize,
}

impl Demand {
    fn max(self, other: Self) -> Self {
        Self {
            longest_record: self.longest_record.max(other.longest_record),
            extra: self.extra.max(other.extra),
        }
    }

    fn halved(self) -> Self {
        Self { longest_record: self.longest_record / 2, extra: self.extra / 2 }
    }

    fn bytes(self, shares: &Shares, side: Side) -> usize {
        // A map's slot has memory beside its ring, which long records and `extra` share.
        let spare =
            if side == Side::Map { shares.spare_beside_ring(self.longest_record) } else { 0 };
        shares.need(side, self.longest_record).saturating_add(self.extra.saturating_sub(spare))
    }
}

/// What a process has learnt of the memory that its job's tasks need.
#[derive(Default)]
pub(super) struct MemoryHistory {
    /// What the next map reserves before it starts.
    expected: Mutex<Demand>,
    /// The longest record of each map that emitted a long one.
    longest_records: Mutex<BTreeMap<u32, usize>>,
    /// Runs held in memory. They move to disk when an attempt needs the whole budget.
    held_runs: Mutex<Vec<Weak<[Run]>>>,
}

/// The memory of a running attempt.
pub(super) struct TaskMemory {
    reservation: TaskReservation,
    /// Whether the attempt has the whole budget, so that there is no more to ask for.
    is_alone: bool,
    demanded: Demand,
    /// Set once the reservation could not grow: the attempt must start over with this much.
    restart_with: Option<Demand>,
}

impl Manifest {
    /// Whether reducers must [expect](Site::expect_output) this map's output.
    pub fn has_long_records(&self) -> bool {
        self.longest_record >= LONG_RECORD
    }
}

impl Site<'_> {
    /// Tells reducers that will fetch this map's output how long its records are.
    pub fn expect_output(&self, map: &Manifest) {
        if map.has_long_records() {
            lock(&self.shared.history.longest_records).insert(map.attempt.task, map.longest_record);
        }
        if map.longest_record > self.shares().longest_within_budget() {
            let text = format!(
                "a record of {} bytes makes this job take more than {} ({}), as a merge holds two",
                map.longest_record,
                keys::MEMORY,
                format_size(self.shares().total as u64)
            );
            self.control().warn("long record", &text);
        }
    }

    /// Runs `body` with memory reserved for the task, and again with more if that was too little.
    pub(super) fn with_memory<T>(
        &self,
        task: &Task,
        role: Role,
        body: impl Fn() -> Result<T>,
    ) -> Result<T> {
        let (shares, expected) = (self.shares(), &self.shared.history.expected);
        let mut demand = if role == Role::Map { *lock(expected) } else { Demand::default() };
        loop {
            let need = demand.bytes(shares, task.attempt().side);
            let slots = if role == Role::Reducer { shares.reducer_threads() } else { 1 };
            let bytes = need.max(slots * shares.whole_slot());
            let reservation = self.shared.admission.reserve(role, bytes, task.cancel())?;
            let is_alone = need > shares.slots * shares.whole_slot();
            if is_alone {
                self.move_held_runs_to_disk()?;
                allocator::map_code_sparingly();
                allocator::return_free_pages_and_code();
            } else if let Some(Codec::Zlib | Codec::Gzip) = map_output_codec(task.settings()) {
                // zlib's state is an aligned block, whose freed place glibc before 2.38 cannot use for
                // the next. Each task would leave a resident hole.
                allocator::return_free_pages();
            }
            let demanded = Demand::default();
            *task.memory() =
                Some(TaskMemory { reservation, is_alone, demanded, restart_with: None });
            let release = ReleaseOnDrop(task);
            let outcome = body();
            let (demanded, restart_with) =
                task.memory().as_ref().map(|it| (it.demanded, it.restart_with)).unwrap_or_default();
            drop(release);
            let Some(restart_with) = restart_with else {
                if role == Role::Map {
                    let expected = &mut *lock(expected);
                    *expected = demanded.max(expected.halved());
                }
                return outcome;
            };
            drop(outcome);
            task.start_over()?;
            demand = demand.max(restart_with);
        }
    }

    pub(super) fn note_held(&self, runs: &Arc<[Run]>) {
        if runs.iter().any(|run| !run.summary().on_disk) {
            let mut held = lock(&self.shared.history.held_runs);
            if held.len() == held.capacity() {
                // A weak pointer keeps its allocation alive.
                held.retain(|runs| runs.strong_count() > 0);
            }
            held.push(Arc::downgrade(runs));
        }
    }

    fn move_held_runs_to_disk(&self) -> Result<()> {
        let mut held = lock(&self.shared.history.held_runs);
        for runs in held.iter().filter_map(Weak::upgrade) {
            self.control().cancel.check()?;
            runs.iter().try_for_each(|run| run.move_to_disk(self.scratch()))?;
        }
        held.clear();
        Ok(())
    }
}

/// Releases the task's reservation, even in a panic.
struct ReleaseOnDrop<'a>(&'a Task);

impl Drop for ReleaseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.memory().take();
    }
}

impl Task {
    /// Call it before a buffer grows to `len` for one record, and pass its error on.
    pub fn make_room(&self, len: usize) -> Result<()> {
        let record = |longest_record| Demand { longest_record, extra: 0 };
        self.grow_or_restart(record(len), record(len.saturating_mul(GUESS)))
    }

    /// Reserves `bytes` beyond the attempt's slot until it ends, such as for a decoder's window.
    /// Calls do not add up: the largest counts. Call it before allocating, with no more than
    /// [`Shares::max_reserve`], and pass its error on.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        let demand = Demand { longest_record: 0, extra: bytes };
        self.grow_or_restart(demand, demand)
    }

    /// Like [`Self::make_room`], for a record whose whole length is known.
    pub(super) fn expect_record(&self, len: usize) -> Result<()> {
        let demand = Demand { longest_record: len, extra: 0 };
        self.grow_or_restart(demand, demand)
    }

    /// Makes room for the records in `len` bytes of a map's output, and says how long they may be.
    pub(super) fn expect_segment(&self, map: u32, len: u64) -> Result<usize> {
        let emitted = lock(&self.shared().history.longest_records).get(&map).copied();
        let longest = emitted.unwrap_or(0).min(len as usize);
        self.expect_record(longest).map(|()| longest)
    }

    pub(super) fn is_alone(&self) -> bool {
        self.memory().as_ref().is_some_and(|memory| memory.is_alone)
    }

    /// A reducer that has fetched everything takes the slots that the maps have left.
    pub(super) fn finish_fetching(&self) {
        if let Some(TaskMemory { reservation, .. }) = &*self.memory() {
            reservation.finish_fetching();
            reservation.try_grow(self.shares().reducer_threads() * self.shares().whole_slot());
        }
    }

    /// Grows the reservation to meet `now`, or else has the attempt start over with `on_restart`.
    fn grow_or_restart(&self, now: Demand, on_restart: Demand) -> Result<()> {
        let mut memory = self.memory();
        let Some(memory) = &mut *memory else { return Ok(()) };
        memory.demanded = memory.demanded.max(now);
        let need = memory.demanded.bytes(self.shares(), self.attempt().side);
        if memory.is_alone || memory.reservation.try_grow(need) {
            return Ok(());
        }
        memory.restart_with = Some(memory.restart_with.unwrap_or(memory.demanded).max(on_restart));
        Err(Error::invalid("the task must start over, with more memory"))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
