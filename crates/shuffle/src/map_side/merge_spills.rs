//! The end of a map whose output will be fetched: its spills become one file.

use std::time::Instant;

use crate::merge::{copy, merge_down, open};
use crate::run::data::DataWriter;
use crate::run::writer::RunWriter;
use crate::{Count, Event, Merge, MergeKind, MergeLimits, Result, Run, Shuffle};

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
    for partition in 0..shuffle.partitions {
        let segments = crate::segments_of(shuffle, &spills, partition)?;
        if segments.is_empty() {
            continue;
        }
        let merged = open(shuffle, merge_down(shuffle, segments, limits)?, limits)?;
        writer.segment(partition, |out| match combiner {
            Some(combiner) => shuffle.combine(combiner, merged, out),
            None => copy(merged, out),
        })?;
    }
    let run = writer.finish(map)?;
    shuffle.report(|| {
        let (inputs, output) = (spills.iter().map(Run::summary).collect(), Some(run.summary()));
        Event::Merged(Merge { took: started.elapsed(), kind: MergeKind::MapOutput, inputs, output })
    });
    Ok(run)
}
