//! One partition's merge on several threads, with its output put back in order.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::limits::Layout;
use super::slices::Slices;
use super::{MergeLimits, open, prepare_final};
use crate::{Error, ErrorKind, Groups, Result, Segment, Shuffle};

/// How much output the slice whose turn it is gathers for each write.
const WRITE_LEN: usize = 1 << 20;
/// Below this, a thread costs more than it saves.
const BYTES_PER_THREAD: u64 = 256 << 10;

/// Like [`super::merge`], but calls `reduce` for ranges of keys, on up to `threads` threads. What
/// the calls put out reaches `write` in the order of the keys. A group is never cut.
pub fn merge_in_slices(
    shuffle: &Shuffle,
    segments: Vec<Segment>,
    limits: MergeLimits,
    threads: usize,
    reduce: impl Fn(&mut Groups, &mut SliceOutput) -> Result<()> + Sync,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    let segments = prepare_final(shuffle, segments, limits)?;
    let turns = Turns {
        state: Mutex::new(State { turn: 0, write: &mut write, failure: None }),
        bells: (0..threads.max(1)).map(|_| Condvar::new()).collect(),
    };
    let run = |slice, mut groups: Groups, out: &mut SliceOutput| {
        out.slice = slice;
        reduce(&mut groups, out)?;
        groups.drain()?;
        // Its blocks are free for others while it waits for its turn.
        drop(groups);
        out.finish()
    };

    let Some((threads, layout)) = share_out(shuffle, &segments, limits, threads) else {
        let groups =
            Groups::new(open(shuffle, segments, limits)?, &shuffle.order, shuffle.grouping.clone());
        return run(0, groups, &mut SliceOutput::new(&turns, WRITE_LEN));
    };
    let slices = Slices::new(shuffle, &segments, layout)?;
    let work = || {
        let _alarm = PanicAlarm(&turns);
        let mut out = SliceOutput::new(&turns, (limits.memory / 2 / threads).max(WRITE_LEN));
        loop {
            match slices.with_next(|slice, groups| run(slice, groups, &mut out)) {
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

/// How many threads half of the memory can feed, if more than one, and their layout.
fn share_out(
    shuffle: &Shuffle,
    segments: &[Segment],
    limits: MergeLimits,
    threads: usize,
) -> Option<(usize, Layout)> {
    // Only equal keys are known to be one group without asking the grouping about each.
    if shuffle.grouping.is_some() {
        return None;
    }
    let bytes: u64 = segments.iter().map(|segment| segment.len.raw).sum();
    let half = MergeLimits::within(limits.memory / 2);
    // A lane holds up to two blocks and a part of a third, and each slice up to two of them.
    (2..=threads.min((bytes / BYTES_PER_THREAD) as usize))
        .rev()
        .find_map(|threads| Some((threads, half.layout(shuffle, segments, 3 + 2 * threads)?)))
}

/// Takes the output of a slice.
pub struct SliceOutput<'a, 'w> {
    turns: &'a Turns<'w>,
    slice: usize,
    bytes: Vec<u8>,
    /// Past this, the slice waits for its turn rather than gather more.
    limit: usize,
    next_look: usize,
}

impl<'a, 'w> SliceOutput<'a, 'w> {
    fn new(turns: &'a Turns<'w>, limit: usize) -> Self {
        Self { turns, slice: 0, bytes: Vec::new(), limit, next_look: WRITE_LEN }
    }

    /// Lets `append` add to the end of the output.
    #[inline]
    pub fn append(&mut self, append: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        append(&mut self.bytes);
        if self.bytes.len() >= self.next_look { self.write_if_due() } else { Ok(()) }
    }

    #[inline(never)]
    fn write_if_due(&mut self) -> Result<()> {
        let is_our_turn = self.turns.state.try_lock().is_ok_and(|state| state.turn == self.slice);
        if is_our_turn || self.bytes.len() >= self.limit {
            drop(self.write()?);
        }
        self.next_look = (self.bytes.len() + WRITE_LEN).min(self.limit);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.write()?.turn += 1;
        self.turns.bell(self.slice + 1).notify_all();
        self.next_look = WRITE_LEN;
        Ok(())
    }

    fn write(&mut self) -> Result<MutexGuard<'a, State<'w>>> {
        let must_wait = |state: &mut State| state.turn != self.slice && state.failure.is_none();
        let waited = self.turns.bell(self.slice).wait_while(self.turns.lock(), must_wait);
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

/// Lets slices write in the order of their numbers.
struct Turns<'w> {
    state: Mutex<State<'w>>,
    /// One for each slice that can be under way, so that a turn wakes one thread and not all.
    bells: Vec<Condvar>,
}

struct State<'w> {
    turn: usize,
    write: &'w mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    failure: Option<Error>,
}

impl<'w> Turns<'w> {
    fn lock(&self) -> MutexGuard<'_, State<'w>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bell(&self, slice: usize) -> &Condvar {
        &self.bells[slice % self.bells.len()]
    }

    /// Keeps the first failure, and wakes those who wait for a turn that will not come.
    fn fail(&self, error: Error) {
        self.lock().failure.get_or_insert(error);
        self.bells.iter().for_each(Condvar::notify_all);
    }
}

struct PanicAlarm<'a, 'w>(&'a Turns<'w>);

impl Drop for PanicAlarm<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(ErrorKind::Cancelled.into());
        }
    }
}
