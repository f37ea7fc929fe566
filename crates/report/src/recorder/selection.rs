//! Which attempts the record lists, and which of those keep their spills and merges.

use std::cmp::Reverse;

use overhand_job::{Attempt, Side};

use crate::record::{AttemptRecord, Ending};

/// How many maps, and how many reducers, are listed. They are taken at even steps.
const LISTED: [u32; 2] = [2000, 500];
/// How many of those are listed in full, with their spills and merges.
const IN_FULL: u32 = 16;
/// This many of the slowest maps, and of the slowest reducers, are always listed in full.
const SLOWEST: usize = 4;
/// This many failed attempts are always listed in full.
const FAILURES: usize = 16;
/// How many spills and merges the other listed attempts of a side may keep between them.
const SPARE_STEPS: usize = 500;

#[derive(Clone, Default)]
pub struct Selection {
    sides: [Sample; 2],
    failures: usize,
    listed: Vec<(Attempt, AttemptRecord)>,
}

#[derive(Clone, Default)]
struct Sample {
    /// A task whose number is a multiple of this is listed.
    stride: u32,
    /// A task whose number is a multiple of this is listed in full.
    full_stride: u32,
    /// How many more attempts may be listed. Without a limit, retries could add any number.
    places_left: u32,
    spare_steps: usize,
    slowest: Vec<(Attempt, AttemptRecord)>,
}

impl Selection {
    pub fn new(maps: u32, reduces: u32) -> Self {
        let sample = |tasks: u32, listed: u32| {
            let stride = tasks.div_ceil(listed).max(1);
            Sample {
                stride,
                full_stride: stride * (tasks / stride).div_ceil(IN_FULL).max(1),
                places_left: listed + listed / 4,
                spare_steps: SPARE_STEPS,
                slowest: Vec::new(),
            }
        };
        Self { sides: [sample(maps, LISTED[0]), sample(reduces, LISTED[1])], ..Self::default() }
    }

    pub fn offer(&mut self, attempt: Attempt, mut record: AttemptRecord) {
        if record.ending == Ending::Failed && self.failures < FAILURES {
            self.failures += 1;
            return self.listed.push((attempt, record));
        }
        record.error = None;
        let sample = &mut self.sides[usize::from(attempt.side == Side::Reduce)];
        sample.slowest.push((attempt, record));
        sample.slowest.sort_by_key(|(_, record)| Reverse(record.busy()));
        if sample.slowest.len() > SLOWEST {
            let quicker =
                sample.slowest.pop().and_then(|(attempt, record)| sample.admit(attempt, record));
            self.listed.extend(quicker);
        }
    }

    /// Maps first, each side by task.
    pub fn finish(mut self) -> impl Iterator<Item = (Attempt, AttemptRecord)> {
        self.listed.extend(self.sides.into_iter().flat_map(|sample| sample.slowest));
        self.listed.sort_by_key(|&(attempt, _)| attempt);
        self.listed.into_iter()
    }
}

impl Sample {
    fn admit(
        &mut self,
        attempt: Attempt,
        mut record: AttemptRecord,
    ) -> Option<(Attempt, AttemptRecord)> {
        if !attempt.task.is_multiple_of(self.stride) {
            return None;
        }
        self.places_left = self.places_left.checked_sub(1)?;
        if attempt.number > 0 || !attempt.task.is_multiple_of(self.full_stride) {
            let steps = record.spills.len() + record.merges.len();
            match self.spare_steps.checked_sub(steps) {
                Some(left) => self.spare_steps = left,
                None => {
                    let is_map = attempt.side == Side::Map;
                    record.steps_left_out +=
                        if is_map { record.spills.len() } else { steps } as u64;
                    record.passes_left_out +=
                        record.merges.iter().flat_map(|it| it.partitions).sum::<u64>();
                    (record.spills, record.merges) = Default::default();
                }
            }
        }
        Some((attempt, record))
    }
}
