//! Merging whole runs, partition by partition: a map's spills into its output file, or the runs of
//! neighbouring maps into one.

use std::time::Instant;

use crate::merge::{copy, merge_down, open};
use crate::run::data::DataWriter;
use crate::run::writer::RunWriter;
use crate::{
    Combiner, Count, Event, Hold, Merge, MergeKind, MergeLimits, Result, Run, Shuffle, Spill,
    SpillOptions,
};

/// About how many segments are looked up at once, over all the runs of a merge.
const SEGMENTS_AT_ONCE: usize = 2048;

/// Merges the spills of `map`, none of them held in memory, into a run for [`Run::keep_as`]. The
/// combiner runs again if there are at least `spills_to_combine`.
pub fn merge_spills(
    shuffle: &Shuffle,
    map: u32,
    mut spills: Vec<Run>,
    limits: MergeLimits,
    spills_to_combine: usize,
) -> Result<Run> {
    if spills.len() == 1 {
        shuffle.tally.add(Count::SpillsRenamed, 1);
        return Ok(spills.remove(0));
    }
    let started = Instant::now();
    let combiner = shuffle.combiner.as_deref().filter(|_| spills.len() >= spills_to_combine);
    let out = DataWriter::on_disk(&shuffle.scratch, "file.out")?;
    let mut writer = RunWriter::new(shuffle, out, spills.iter().map(|run| run.facts().len).sum());
    merge_partitions(shuffle, &Vec::from_iter(&spills), limits, combiner, &mut writer)?;
    let run = writer.finish(map)?;
    shuffle.report(|| {
        let (inputs, output) = (spills.iter().map(Run::summary).collect(), Some(run.summary()));
        Event::Merged(Merge { took: started.elapsed(), kind: MergeKind::MapOutput, inputs, output })
    });
    Ok(run)
}

/// Merges the `runs` of neighbouring maps, in input order, into one that counts as `options.map`'s.
/// It is stored as a spill with these options would be. No combiner runs.
pub fn merge_runs(
    shuffle: &Shuffle,
    runs: &[&Run],
    limits: MergeLimits,
    options: &SpillOptions,
) -> Result<Run> {
    let started = Instant::now();
    let len = runs.iter().map(|run| run.facts().len).sum::<u64>() as usize;
    // No segment with a record is shorter than 8 bytes.
    let segments = (len / 8).min(shuffle.partitions as usize);
    let reservation = match &options.hold {
        Hold::EveryBuffer(budget) => budget.try_reserve(len + Run::overhead(segments)),
        Hold::LoneBuffer(_) | Hold::Nothing => None,
    };
    let is_held = reservation.is_some();
    let out = match reservation {
        Some(paid) => DataWriter::in_memory(len, Some(paid), &shuffle.scratch)?,
        None => DataWriter::on_disk(&shuffle.scratch, "spill.out")?,
    };
    let mut writer = RunWriter::new(shuffle, out, len as u64);
    merge_partitions(shuffle, runs, limits, None, &mut writer)?;
    let mut run = writer.finish(options.map)?;
    if !is_held && let Some(budget) = &options.index_budget {
        match budget.try_reserve(run.index_memory()) {
            Some(reservation) => run.pay_for_index(reservation),
            None => run.write_index(shuffle)?,
        }
    }
    shuffle.tally.add(Count::Spills, u64::from(run.summary().on_disk));
    shuffle.report(|| {
        let (took, keys, groups) = (started.elapsed(), Vec::new(), Vec::new());
        Event::Spilled(Spill { took, ring: None, run: run.summary(), keys, groups })
    });
    Ok(run)
}

/// Indexes are read a window of partitions at a time, so that empty partitions cost almost nothing.
fn merge_partitions(
    shuffle: &Shuffle,
    runs: &[&Run],
    limits: MergeLimits,
    combiner: Option<&dyn Combiner>,
    writer: &mut RunWriter,
) -> Result<()> {
    let window = (SEGMENTS_AT_ONCE / runs.len().max(1)).max(1);
    let mut found = Vec::new();
    for first in (0..shuffle.partitions).step_by(window) {
        shuffle.cancel.check()?;
        let partitions = first..shuffle.partitions.min(first + window as u32);
        for run in runs {
            run.visit_segments(
                shuffle.scratch.disk(),
                partitions.clone(),
                |partition, segment| {
                    found.extend((!segment.is_empty()).then_some((partition, segment)));
                },
            )?;
        }
        // The sort is stable, so each partition's segments stay in the order of `runs`.
        found.sort_by_key(|&(partition, _)| partition);
        for same in found.chunk_by(|a, b| a.0 == b.0) {
            let segments = same.iter().map(|(_, segment)| segment.clone()).collect();
            let merged = open(shuffle, merge_down(shuffle, segments, limits)?, limits)?;
            writer.segment(same[0].0, |out| match combiner {
                Some(combiner) => shuffle.combine(combiner, merged, out),
                None => copy(merged, out),
            })?;
        }
        found.clear();
    }
    Ok(())
}
