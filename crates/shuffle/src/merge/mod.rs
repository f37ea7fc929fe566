//! The merger: segments in, one sorted stream out.

mod block;
mod bundle;
mod feed;
mod lane;
mod limits;
mod parallel;
mod passes;
mod reader;
mod slices;
mod tree;

use std::time::{Duration, Instant};

use feed::Feed;
pub use limits::MergeLimits;
pub use parallel::{SliceOutput, merge_in_slices};
pub(crate) use passes::{merge_down, merge_down_with};
use reader::SegmentCursor;
pub(crate) use tree::Merger;

use crate::combine::combine;
use crate::cursor::{Code, Cursor};
use crate::run::segment::TAG_LEN;
use crate::run::store::StoreWriter;
use crate::run::writer::{RunWriter, SegmentSink};
use crate::{Combiner, Event, Groups, Merge, MergeKind, Result, Run, Segment, Shuffle, Sink};

/// The segments of `partition` that have records, in the order of `runs`.
pub fn segments_of<'a>(
    shuffle: &Shuffle,
    runs: impl IntoIterator<Item = &'a Run>,
    partition: u32,
) -> Result<Vec<Segment>> {
    let mut segments = Vec::new();
    for run in runs {
        let segment = run.segment(shuffle.scratch.disk(), partition)?;
        segments.extend(segment.filter(|segment| !segment.is_empty()));
    }
    Ok(segments)
}

/// Merges all of a partition's segments, in passes if it must. A key's values come in the order of
/// their maps, and within a map in the order of `segments`.
pub fn merge(
    shuffle: &Shuffle,
    segments: Vec<Segment>,
    limits: MergeLimits,
) -> Result<Groups<'static>> {
    let segments = prepare_final(shuffle, segments, limits)?;
    Ok(Groups::new(open(shuffle, segments, limits)?, &shuffle.order, shuffle.grouping.clone()))
}

/// Merges all of a partition's segments into one on disk, in the order that [`merge`] gives.
pub fn merge_into_one(
    shuffle: &Shuffle,
    mut segments: Vec<Segment>,
    limits: MergeLimits,
) -> Result<Vec<Segment>> {
    segments.retain(|segment| !segment.is_empty());
    if segments.len() < 2 {
        return Ok(segments);
    }
    segments.sort_by_key(|segment| segment.maps.start);
    let segments = merge_down(shuffle, segments, limits)?;
    shuffle.tally.add(crate::Count::IntermediateMergePasses, 1);
    let how = Rewrite { kind: MergeKind::Intermediate, has_gaps: false, combiner: None };
    Ok(vec![rewrite(shuffle, segments, limits, how)?])
}

fn prepare_final(
    shuffle: &Shuffle,
    mut segments: Vec<Segment>,
    limits: MergeLimits,
) -> Result<Vec<Segment>> {
    segments.retain(|segment| !segment.is_empty());
    segments.sort_by_key(|segment| segment.maps.start);
    let segments = merge_down(shuffle, segments, limits)?;
    shuffle.report(|| {
        let inputs = segments.iter().map(Segment::summary).collect();
        Event::Merged(Merge { took: Duration::ZERO, kind: MergeKind::Final, inputs, output: None })
    });
    Ok(segments)
}

/// One pass over `segments`, which are in the order of their maps.
pub(crate) fn open(
    shuffle: &Shuffle,
    mut segments: Vec<Segment>,
    limits: MergeLimits,
) -> Result<Merger<SegmentCursor<Feed>>> {
    segments.retain(|segment| !segment.is_empty());
    let interleaved = segments.iter().any(|segment| segment.tagged);
    let feeds = Feed::all(shuffle, &segments, limits.serial_layout(shuffle, &segments))?;
    Ok(Merger::new(feeds.into_iter().map(SegmentCursor::new).collect(), interleaved))
}

pub(crate) fn copy(mut cursor: impl Cursor, out: &mut SegmentSink) -> Result<()> {
    while cursor.advance()? != Code::END {
        let (key, value) = cursor.record();
        out.emit(key, value)?;
    }
    Ok(())
}

pub(crate) struct Rewrite<'a> {
    pub kind: MergeKind,
    /// Whether maps that are not among the inputs may lie between them.
    pub has_gaps: bool,
    pub combiner: Option<&'a dyn Combiner>,
}

/// Merges `inputs` into one new segment: on disk, but for a memory-to-memory merge.
pub(crate) fn rewrite(
    shuffle: &Shuffle,
    mut inputs: Vec<Segment>,
    limits: MergeLimits,
    how: Rewrite,
) -> Result<Segment> {
    let started = Instant::now();
    inputs.sort_by_key(|segment| segment.maps.start);
    let maps = inputs[0].maps.start..inputs.iter().fold(0, |end, input| input.maps.end.max(end));
    let is_unbroken = inputs.iter().all(|input| !input.tagged)
        && (!how.has_gaps || inputs.windows(2).all(|pair| pair[0].is_followed_by(&pair[1])));
    let tagged = how.combiner.is_none() && !is_unbroken;

    let len: u64 = inputs.iter().map(|input| input.len.raw).sum();
    let out = if how.kind == MergeKind::MemoryToMemory {
        // Pages that stay untouched cost nothing, so allow for the shortest records all being tagged.
        let growth = if tagged { 2 + TAG_LEN / 2 } else { 1 };
        StoreWriter::in_memory(len as usize * growth + TAG_LEN, None, &shuffle.scratch)?
    } else {
        StoreWriter::on_disk(&shuffle.scratch, "merged.out")?
    };
    let summaries = inputs.iter().map(Segment::summary).collect();
    let mut merged = open(shuffle, inputs, limits)?;
    let segment =
        RunWriter::new(shuffle, out, len).lone_segment(maps, tagged, |out| match how.combiner {
            Some(combiner) => combine(shuffle, combiner, merged, out),
            None if tagged => {
                while merged.advance()? != Code::END {
                    let (key, value) = merged.record();
                    out.emit_joined(key, value, &merged.map().to_ne_bytes())?;
                }
                Ok(())
            }
            None => copy(merged, out),
        })?;
    let output = Some(segment.summary());
    shuffle.report(|| {
        Event::Merged(Merge { took: started.elapsed(), kind: how.kind, inputs: summaries, output })
    });
    Ok(segment)
}
