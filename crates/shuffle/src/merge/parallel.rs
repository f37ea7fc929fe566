//! One partition's merge on several threads, with its output put back in order.

use overhand_storage::Place;

use super::key_ranges::KeyRanges;
use super::limits::{Layout, MergeLimits};
use super::one_pass::open;
use super::range_output::{FailOnPanic, RangeOutput, WRITE_LEN, WriteTurns};
use super::serial::prepare_final;
use crate::{Event, Groups, Result, Segment, Shuffle};

/// With fewer bytes than this to merge, another thread costs more than it saves.
const BYTES_PER_THREAD: u64 = 256 << 10;

/// Like [`super::serial::merge`], but calls `reduce` for ranges of keys, on up to `threads` threads. What
/// the calls put out reaches `write` in the order of the keys. A group is never cut.
///
/// `write` either takes the bytes, or gives a place for them, which is filled while others go on.
pub fn merge_in_ranges(
    shuffle: &Shuffle,
    segments: Vec<Segment>,
    limits: MergeLimits,
    threads: usize,
    reduce: impl Fn(&mut Groups, &mut RangeOutput) -> Result<()> + Sync,
    mut write: impl FnMut(&[u8]) -> Result<Option<Place>> + Send,
) -> Result<()> {
    let segments = prepare_final(shuffle, segments, limits)?;
    let turns = WriteTurns::new(&mut write, threads, limits.memory / 16);
    let run = |range, mut groups: Groups, out: &mut RangeOutput| {
        out.begin(range);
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
    let share = limits.memory * 7 / 16 / threads;
    let gathered = (share - Place::WINDOW.min(share / 2)).max(WRITE_LEN);
    let work = || {
        let _guard = FailOnPanic(&turns);
        let mut out = RangeOutput::new(&turns, gathered);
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
    let in_turn = turns.finish()?;
    shuffle.report(|| Event::WroteInTurn { threads, took: in_turn });
    Ok(())
}

/// The most threads whose blocks fit in half of the memory, if that is more than one, and their layout.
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
