//! What the submitter ships to every container.

use std::ops::Range;
use std::path::PathBuf;

use overhand_job::input::Split;
use overhand_job::{Plan, Stored};
use serde::{Deserialize, Serialize};

/// The name of the job's spec in a container's folder.
pub const JOB_SPEC_LINK: &str = "overhand-order";

/// The bytes of input that Hadoop gives one map by default.
const CONTAINER_INPUT: u64 = 128 << 20;

#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    pub plan: Plan,
    /// The plan's splits that each of Hadoop's maps takes.
    pub maps: Vec<Range<u32>>,
    /// Each shipped file's link in a container's folder, and the name that scripts know it by.
    pub shipped: Vec<(String, String)>,
    /// Where attempts leave their histories, unless the shim is too old to name a folder.
    pub history: Option<PathBuf>,
}

impl Stored for JobSpec {
    const KIND: &'static str = "yarn-order";
    const VERSION: u32 = 1;
}

pub fn one_map_per_split(splits: &[Split]) -> Vec<Range<u32>> {
    (0..splits.len() as u32).map(|split| split..split + 1).collect()
}

/// One map for each run of splits that covers a stretch of one file. Splits are those of a
/// local run, so that the output is the same, and may be too small to be worth a container each.
pub fn group_splits(splits: &[Split]) -> Vec<Range<u32>> {
    let mut maps: Vec<Range<u32>> = Vec::new();
    let mut bytes = 0;
    for (number, split) in splits.iter().enumerate() {
        let follows = number > 0 && is_continued_by(&splits[number - 1], split);
        match maps.last_mut() {
            Some(map) if follows && bytes + split.bytes() / 2 <= CONTAINER_INPUT => map.end += 1,
            _ => {
                maps.push(number as u32..number as u32 + 1);
                bytes = 0;
            }
        }
        bytes += split.bytes();
    }
    maps
}

fn is_continued_by(first: &Split, next: &Split) -> bool {
    let ([earlier], [later]) = (&first.pieces[..], &next.pieces[..]) else { return false };
    first.input == next.input && earlier.path == later.path && earlier.end() == later.start
}

#[cfg(test)]
mod tests {
    use overhand_job::input::Piece;

    use super::*;

    #[test]
    fn a_container_takes_about_a_block_of_one_file() {
        let split = |path: &str, start: u64, len: u64| {
            Split::from(Piece {
                path: path.into(),
                start: start << 20,
                len: len << 20,
                ..Piece::default()
            })
        };
        let mut splits: Vec<_> = (0..7).map(|number| split("a", number * 40, 40)).collect();
        splits.extend([
            split("b", 280, 1),
            split("b", 0, 200),
            split("b", 200, 1),
            Split::default(),
        ]);
        assert_eq!(group_splits(&splits), [0..3, 3..6, 6..7, 7..8, 8..9, 9..10, 10..11]);
    }
}
