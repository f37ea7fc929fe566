//! Merging in passes, when there are more segments than one merge may take.

use std::collections::VecDeque;
use std::ops::Range;

use super::limits::MergeLimits;
use super::one_pass::{Rewrite, rewrite};
use crate::{MergeKind, Result, Segment, Shuffle};

/// Merges neighbours among all of a partition's `segments`, until one pass can take the rest.
pub(crate) fn merge_down(
    shuffle: &Shuffle,
    segments: Vec<Segment>,
    limits: MergeLimits,
) -> Result<Vec<Segment>> {
    // As in Hadoop, the factor counts what is on disk.
    let on_disk = segments.iter().filter(|segment| segment.is_on_disk()).count();
    let limits = if on_disk <= limits.factor { MergeLimits::within(limits.memory) } else { limits };
    let has_gaps = segments.iter().any(|segment| segment.tagged);
    merge_down_with(shuffle, segments, Vec::new(), has_gaps, limits)
}

/// `extra` segments join the first pass without counting towards the factor, or are returned with
/// the rest if no pass is needed. `has_gaps` says that other maps may lie between neighbours.
pub(crate) fn merge_down_with(
    shuffle: &Shuffle,
    segments: Vec<Segment>,
    mut extra: Vec<Segment>,
    has_gaps: bool,
    limits: MergeLimits,
) -> Result<Vec<Segment>> {
    let passes = plan(segments.len(), limits.width(shuffle, &segments));
    let mut slots: Vec<_> = segments.into_iter().map(Some).collect();
    for pass in passes {
        let mut inputs: Vec<_> = slots[pass.clone()].iter_mut().filter_map(Option::take).collect();
        inputs.append(&mut extra);
        let how = Rewrite { kind: MergeKind::Intermediate, has_gaps, combiner: None };
        slots[pass.start] = Some(rewrite(shuffle, inputs, limits, how)?);
    }
    Ok(slots.into_iter().flatten().chain(extra).collect())
}

/// For each pass but the last, the original segments that its output will cover.
///
/// The passes have Hadoop's sizes: the first is short, so that the last is full and the fewest
/// bytes are written again. Hadoop then takes the smallest segments, wherever they are. We build
/// the tree that this gives for equal sizes, and lay its leaves over the segments in order, so
/// that each pass takes neighbours.
fn plan(segments: usize, factor: usize) -> Vec<Range<usize>> {
    // Nodes are numbered: first the segments, then the output of each pass.
    let mut leaves = vec![1; segments];
    let mut inputs = Vec::new();
    let mut queue: VecDeque<_> = (0..segments).collect();
    while queue.len() > factor {
        let taken: Vec<_> = queue.drain(..(queue.len() - 2) % (factor - 1) + 2).collect();
        queue.push_back(leaves.len());
        leaves.push(taken.iter().map(|&node| leaves[node]).sum());
        inputs.push(taken);
    }
    inputs.push(queue.into());

    let mut starts = vec![0; leaves.len() + 1];
    for (pass, nodes) in inputs.iter().enumerate().rev() {
        let mut start = starts[segments + pass];
        for &node in nodes {
            starts[node] = start;
            start += leaves[node];
        }
    }
    (segments..leaves.len()).map(|node| starts[node]..starts[node] + leaves[node]).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use overhand_formats::ifile::RecordTypes;

    use super::*;
    use crate::run::data::DataWriter;
    use crate::run::writer::RunWriter;
    use crate::{Count, Disk, Event, Scratch, Sink};

    #[test]
    fn passes_have_hadoops_sizes_and_rewrite_as_little() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/vectors/merge-passes.tsv");
        let table = std::fs::read_to_string(path).unwrap();
        assert!(table.lines().count() > 50);
        let base = Shuffle::new(RecordTypes::TEXT, Scratch::new(Disk::default(), Vec::new()));
        let one_record = |map| {
            let writer = RunWriter::new(&base, DataWriter::on_disk(&base.scratch, "run")?, 0);
            writer.lone_segment(map..map + 1, false, |out| out.emit(b"key", b"value"))
        };
        let segments = (0..400).map(one_record).collect::<Result<Vec<_>>>().unwrap();
        for row in table.lines().skip(1) {
            let cells: Vec<_> = row.split('\t').collect();
            let number = |column: usize| cells[column].parse::<usize>().unwrap();
            let widths = Arc::new(Mutex::new(Vec::new()));
            let seen = widths.clone();
            let observer = Arc::new(move |event| {
                let Event::Merged(merge) = event else { return };
                seen.lock().unwrap().push(merge.inputs.len().to_string());
            });
            let shuffle =
                Shuffle { tally: Arc::default(), observer: Some(observer), ..base.clone() };
            let (counted, extra) = segments[..number(0) + number(2)].split_at(number(0));
            let limits = MergeLimits { factor: number(1), memory: usize::MAX };
            let last =
                merge_down_with(&shuffle, counted.into(), extra.into(), true, limits).unwrap();

            assert_eq!(widths.lock().unwrap().join(","), cells[3].trim_matches('-'), "{row}");
            assert_eq!(last.len(), number(4), "{row}");
            assert_eq!(shuffle.tally.get(Count::RecordsWrittenToDisk), number(5) as u64, "{row}");
        }
    }
}
