//! A sample of the keys that a job's mappers emit. It depends on the input alone.

use std::path::Path;
use std::sync::Arc;

use overhand_formats::Writable;
use overhand_shuffle::{Result, Sink};

use crate::input::{InputFormat, Piece, ReadContext, RecordReader, Split, Splits};
use crate::{Attempt, Control, Job, Plan, Site};

const SEED: u64 = 0x6f76_6572_6861_6e64;
/// The mapper runs again on this many splits at most...
const SPLITS: usize = 32;
/// ...and reads about this much of them in all...
const BYTES: u64 = 4 << 20;
/// ...from this many places, so that sorted input is sampled evenly too.
const WINDOWS: usize = 512;
/// The bytes of keys kept. A longer key than [`LONGEST_KEY`] makes a poor cut.
const KEPT_BYTES: usize = 2 << 20;
const LONGEST_KEY: usize = 16 << 10;
/// The fold table's size while sampling. The size changes what a mapper emits, so it must not
/// follow the budget.
const FOLD_TABLE: usize = 512 << 10;

pub(crate) fn keys(job: &Job, plan: Arc<Plan>, control: &Control) -> Result<Vec<Vec<u8>>> {
    // The sample's runs of the mapper send no events, and their counters are dropped.
    let mut unobserved = Control::default();
    (unobserved.cancel, unobserved.disk) = (control.cancel.clone(), control.disk.clone());
    let site = Site::new(job, plan.clone(), false, &unobserved)?.with_fold_table(FOLD_TABLE);
    let mut rng = fastrand::Rng::with_seed(SEED);
    let mut kept = Reservoir { rng: rng.fork(), keys: Vec::new(), bytes: 0, halvings: 0 };

    let chosen = choose_splits(&plan.splits, &mut rng);
    let chosen_bytes: u64 = chosen.iter().map(|&(map, _)| plan.splits.bytes_of(map)).sum();
    let shares: usize = chosen.iter().map(|&(_, shares)| shares).sum();
    for (map, share) in chosen {
        let split = &plan.splits.get(map);
        let format = &*job.inputs[split.input].format;
        let task = site.task(Attempt::map(map as u32, 0), site.scratch().unique_path("sample")?);
        let (mut windows, quota) = if chosen_bytes <= BYTES {
            (vec![split.clone()], 16 * BYTES)
        } else {
            let windows = windows(split, format, WINDOWS * share / shares, &mut rng);
            let quota = BYTES * share as u64 / (shares * windows.len()) as u64;
            (windows, quota)
        };
        site.guarded(&task, || {
            let context = task.read_context();
            windows.reverse();
            let current = format.open(&windows.pop().expect("there is always one"), &context)?;
            let mut reader = Windows {
                format,
                context,
                windows,
                current,
                quota,
                left: quota,
                record: Vec::new(),
            };
            job.inputs[split.input].mapper.map(&task, &mut reader, &mut kept)
        })?;
    }
    Ok(kept.keys)
}

/// Splits at even steps through the input's bytes, each with how many of the steps fell in it.
fn choose_splits(splits: &Splits, rng: &mut fastrand::Rng) -> Vec<(usize, usize)> {
    let total = splits.bytes();
    if total <= BYTES && splits.len() <= SPLITS {
        return (0..splits.len()).map(|map| (map, 1)).collect();
    }
    let step = total.div_ceil(SPLITS as u64).max(1);
    let (mut next, mut end) = (rng.u64(..step), 0);
    let mut chosen = Vec::new();
    for (map, split) in splits.iter().enumerate() {
        end += split.bytes();
        let steps = end.saturating_sub(next).div_ceil(step);
        next += steps * step;
        chosen.extend((steps > 0).then_some((map, steps as usize)));
    }
    chosen
}

/// Parts of `split` whose starts are worth reading.
fn windows(
    split: &Split,
    format: &dyn InputFormat,
    count: usize,
    rng: &mut fastrand::Rng,
) -> Vec<Split> {
    let mut windows = Vec::new();
    for piece in split.pieces.iter().step_by(split.pieces.len().div_ceil(count).max(1)) {
        // Entering a compressed file costs a whole block at best.
        let cuts = if piece.codec().is_none() && format.can_split(None) {
            count / split.pieces.len()
        } else {
            1
        };
        let step = (piece.len / cuts.max(1) as u64).max(1);
        let offset = if cuts > 1 { rng.u64(..step.div_ceil(2)) } else { 0 };
        for start in (piece.start + offset..piece.end()).step_by(step as usize) {
            let piece = Piece { start, len: step.min(piece.end() - start), ..piece.clone() };
            windows.push(Split { input: split.input, pieces: vec![piece] });
        }
    }
    if windows.is_empty() { vec![split.clone()] } else { windows }
}

/// The first `quota` bytes of records of each window.
struct Windows<'a> {
    format: &'a dyn InputFormat,
    context: ReadContext,
    /// The windows that are still to be read, last first.
    windows: Vec<Split>,
    current: Box<dyn RecordReader>,
    quota: u64,
    left: u64,
    record: Vec<u8>,
}

impl RecordReader for Windows<'_> {
    fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        loop {
            if self.left > 0
                && let Some((key, value)) = self.current.next()?
            {
                self.left = self.left.saturating_sub((key.len() + value.len() + 1) as u64);
                self.record.clear();
                self.record.extend_from_slice(key);
                self.record.extend_from_slice(value);
                return Ok(Some(self.record.split_at(key.len())));
            }
            let Some(window) = self.windows.pop() else { return Ok(None) };
            self.current = self.format.open(&window, &self.context)?;
            self.left = self.quota;
        }
    }

    fn types(&self) -> (Writable, Writable) {
        self.current.types()
    }

    fn position(&self) -> (&Path, u64) {
        self.current.position()
    }

    fn records_read(&self) -> u64 {
        self.current.records_read()
    }

    fn bytes_read(&self) -> u64 {
        self.current.bytes_read()
    }
}

/// Keeps each key with the same chance, which halves whenever they take too much room.
struct Reservoir {
    rng: fastrand::Rng,
    keys: Vec<Vec<u8>>,
    bytes: usize,
    halvings: u32,
}

impl Sink for Reservoir {
    fn emit(&mut self, key: &[u8], _: &[u8]) -> Result<()> {
        let room = |key: &[u8]| key.len() + 2 * size_of::<Vec<u8>>();
        if key.len() <= LONGEST_KEY && self.rng.u64(..).trailing_zeros() >= self.halvings {
            self.bytes += room(key);
            self.keys.push(key.to_vec());
        }
        if self.bytes > KEPT_BYTES {
            self.halvings += 1;
            self.keys.retain(|_| self.rng.bool());
            self.bytes = self.keys.iter().map(|key| room(key)).sum();
        }
        Ok(())
    }
}
