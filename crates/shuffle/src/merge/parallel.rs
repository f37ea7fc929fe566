//! One partition's merge on several threads, with its output put back in order.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::key_ranges::KeyRanges;
use super::limits::Layout;
use super::limits::MergeLimits;
use super::one_pass::open;
use super::serial::prepare_final;
use crate::{Error, ErrorKind, Groups, Result, Segment, Shuffle};

/// How much output the range whose turn it is gathers for each write.
const WRITE_LEN: usize = 1 << 20;
/// With fewer bytes than this to merge, another thread costs more than it saves.
const BYTES_PER_THREAD: u64 = 256 << 10;

/// Like [`super::serial::merge`], but calls `reduce` for ranges of keys, on up to `threads` threads. What
/// the calls put out reaches `write` in the order of the keys. A group is never cut.
pub fn merge_in_ranges(
    shuffle: &Shuffle,
    segments: Vec<Segment>,
    limits: MergeLimits,
    threads: usize,
    reduce: impl Fn(&mut Groups, &mut RangeOutput) -> Result<()> + Sync,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let segments = prepare_final(shuffle, segments, limits)?;
    let turns = WriteTurns {
        state: Mutex::new(State { turn: 0, write: &mut write, failure: None }),
        wakeups: (0..threads.max(1)).map(|_| Condvar::new()).collect(),
    };
    let run = |range, mut groups: Groups, out: &mut RangeOutput| {
        out.range = range;
        reduce(&mut groups, out)?;
        groups.drain()?;
        // Other threads can reuse the range's blocks while this one waits for its turn to write.
        drop(groups);
        out.finish()
    };

    let Some((threads, layout)) = share_out(shuffle, &segments, limits, threads) else {
        let groups =
            Groups::new(open(shuffle, segments, limits)?, &shuffle.order, shuffle.grouping.clone());
        return run(0, groups, &mut RangeOutput::new(&turns, WRITE_LEN));
    };
    let ranges = KeyRanges::new(shuffle, &segments, layout)?;
    let work = || {
        let _guard = FailOnPanic(&turns);
        let mut out = RangeOutput::new(&turns, (limits.memory / 2 / threads).max(WRITE_LEN));
        loop {
            match ranges.with_next(|range, groups| run(range, groups, &mut out)) {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => return turns.fail(error),
            }
        }
    };
    std::thread::scope(|scope| {
        // If the system refuses a thread, the others take its share.
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).map_while(start).collect();
        work();
        for other in others {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
    turns.lock().failure.take().map_or(Ok(()), Err)
}

/// How many threads half of the memory can reader, if more than one, and their layout.
fn share_out(
    shuffle: &Shuffle,
    segments: &[Segment],
    limits: MergeLimits,
    threads: usize,
) -> Option<(usize, Layout)> {
    // Without prefixes, a group's end can be found only by asking about each key in turn.
    if shuffle.grouping.as_ref().is_some_and(|grouping| grouping.group_prefix(&[]).is_none()) {
        return None;
    }
    let bytes: u64 = segments.iter().map(|segment| segment.len.raw).sum();
    let half = MergeLimits::within(limits.memory / 2);
    // An input holds up to two blocks and a part of a third, and each range up to two of them.
    (2..=threads.min((bytes / BYTES_PER_THREAD) as usize))
        .rev()
        .find_map(|threads| Some((threads, half.layout(shuffle, segments, 3 + 2 * threads)?)))
}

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
    fn new(turns: &'a WriteTurns<'w>, limit: usize) -> Self {
        Self { turns, range: 0, bytes: Vec::new(), limit, next_check: WRITE_LEN }
    }

    /// Lets `append` add to the end of the output.
    #[inline]
    pub fn append(&mut self, append: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        append(&mut self.bytes);
        if self.bytes.len() >= self.next_check { self.write_if_due() } else { Ok(()) }
    }

    #[inline(never)]
    fn write_if_due(&mut self) -> Result<()> {
        let is_our_turn = self.turns.state.try_lock().is_ok_and(|state| state.turn == self.range);
        if is_our_turn || self.bytes.len() >= self.limit {
            drop(self.write()?);
        }
        self.next_check = (self.bytes.len() + WRITE_LEN).min(self.limit);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.write()?.turn += 1;
        self.turns.wakeup(self.range + 1).notify_all();
        self.next_check = WRITE_LEN;
        Ok(())
    }

    fn write(&mut self) -> Result<MutexGuard<'a, State<'w>>> {
        let must_wait = |state: &mut State| state.turn != self.range && state.failure.is_none();
        let waited = self.turns.wakeup(self.range).wait_while(self.turns.lock(), must_wait);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.failure.is_some() {
            return Err(ErrorKind::Cancelled.into());
        }
        if !self.bytes.is_empty() {
            (state.write)(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(state)
    }
}

/// Lets ranges write in the order of their numbers.
struct WriteTurns<'w> {
    state: Mutex<State<'w>>,
    /// A condition variable for each range that can be under way, so that a turn wakes one thread and not all.
    wakeups: Vec<Condvar>,
}

struct State<'w> {
    turn: usize,
    write: &'w mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    failure: Option<Error>,
}

impl<'w> WriteTurns<'w> {
    fn lock(&self) -> MutexGuard<'_, State<'w>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wakeup(&self, range: usize) -> &Condvar {
        &self.wakeups[range % self.wakeups.len()]
    }

    /// Keeps the first failure, and wakes those who wait for a turn that will not come.
    fn fail(&self, error: Error) {
        self.lock().failure.get_or_insert(error);
        self.wakeups.iter().for_each(Condvar::notify_all);
    }
}

/// Wakes the threads that wait for a turn if its own thread panics.
struct FailOnPanic<'a, 'w>(&'a WriteTurns<'w>);

impl Drop for FailOnPanic<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(ErrorKind::Cancelled.into());
        }
    }
}
