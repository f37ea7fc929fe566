//! `dedup`, as two jobs, neither of which shuffles a record.
//!
//! ```text
//! choose   input ─► (hash of the key, record's number) ─► the number to keep for each hash
//! copy     those numbers, sorted ─► a reducer that reads each split again, and writes those records
//! ```

use std::collections::BinaryHeap;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use overhand_job::input::{FixedLengthInput, InputFile, Piece, ReadContext, Splits};
use overhand_job::output::{OutputFormat, RawRows};
use overhand_job::{Identity, Input, Job, Partitioning, Reducer, Settings, Task};
use overhand_shuffle::{Grouping, Groups, KeyOrder, Sink, TotalOrder};
use overhand_storage::{Disk, Error, Result};
use siphasher::{sip, sip128};

use super::input::{Record, RecordMapper, input};
use super::skipped::SkippedRecords;
use super::{JobSpec, RecordOutput, new_job};
use crate::text::{reader_memory, without_line_end};
use crate::{Format, Table};

/// Among the first job's output: the splits that its numbers refer to.
pub(crate) const SPLITS_FILE: &str = "_splits";

/// A record's number is its split's, followed by this many bits of its number within the split.
const BITS_IN_SPLIT: u32 = 44;
const NUMBER_LEN: usize = size_of::<u64>();

pub(super) fn choosing_job(
    spec: &JobSpec,
    settings: &Settings,
    table: Arc<dyn Table>,
    keep_last: bool,
    hash_key: [u8; 16],
) -> Job {
    let mapper = ByHash {
        hasher: sip128::SipHasher13::new_with_key(&hash_key),
        ignores_line_end: matches!(spec.format, Format::Csv | Format::Tsv | Format::JsonLines),
    };
    let skipped = SkippedRecords::new(spec, vec![table.clone()]);
    let output = OutputFormat::Rows { format: Arc::new(RawRows), codec: None };
    Job {
        reducer: Arc::new(Chooser { keep_last, skipped }),
        ..new_job(settings, vec![input(spec, table, mapper)], output)
    }
}

/// The hash has a key that is drawn for each run, so no input can be made to collide.
struct ByHash {
    hasher: sip128::SipHasher13,
    ignores_line_end: bool,
}

impl RecordMapper for ByHash {
    /// The number of the split's first record.
    type State = u64;

    fn begin(&self, task: &Task) -> Result<u64> {
        if task.partition() == 0 {
            let json = serde_json::to_vec(&task.plan().splits).expect("splits hold only lists");
            let mut file = task.create_output(SPLITS_FILE)?;
            file.write_all(&json).map_err(|cause| file.error(cause))?;
            file.close()?;
        }
        Ok(u64::from(task.partition()) << BITS_IN_SPLIT)
    }

    #[inline]
    fn map(&self, first: &mut u64, record: Record, out: &mut dyn Sink) -> Result<()> {
        let key = match record.key {
            [] if self.ignores_line_end => without_line_end(record.bytes),
            [] => record.bytes,
            fields => fields,
        };
        out.emit(&self.hasher.hash(key).as_bytes(), &(*first + record.number).to_be_bytes())
    }
}

struct Chooser {
    keep_last: bool,
    skipped: SkippedRecords,
}

impl Reducer for Chooser {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let mut kept = Vec::new();
        while groups.next_group()? {
            if self.skipped.take(task, groups)? {
                continue;
            }
            while let Some((_, number)) = groups.next_value()? {
                number.clone_into(&mut kept);
                if !self.keep_last {
                    break;
                }
            }
            out.emit(&[], &kept)?;
        }
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        true
    }
}

pub(super) fn copying_job(
    spec: &JobSpec,
    settings: &Settings,
    table: Arc<dyn Table>,
    splits_file: &Path,
    cuts: &[u64],
    costliest: &Piece,
) -> Result<Job> {
    let format = Arc::new(FixedLengthInput::new(NUMBER_LEN, 0));
    let numbers = Input { paths: Vec::new(), format, mapper: Arc::new(Identity) };
    let cuts: Vec<_> = cuts.iter().map(|cut| cut.to_be_bytes().to_vec()).collect();
    let output = RecordOutput::format(table.layout(false)?, &spec.parts);
    Ok(Job {
        partitioning: Partitioning::Custom(Arc::new(TotalOrder::new(KeyOrder::Bytes, &cuts)?)),
        grouping: Some(Arc::new(BySplit)),
        reducer: Arc::new(Copier {
            reader_memory: table.reader_memory(costliest),
            table,
            splits_file: splits_file.to_owned(),
            splits: OnceLock::new(),
        }),
        ..new_job(settings, vec![numbers], output)
    })
}

/// The piece of `files` whose reader takes the most memory.
pub(crate) fn costliest_piece(files: &[InputFile]) -> Piece {
    files.iter().map(Piece::whole).max_by_key(reader_memory).expect("a table has a file")
}

struct BySplit;

impl Grouping for BySplit {
    fn same_group(&self, first: &[u8], next: &[u8]) -> bool {
        let split = |key| number_in(key).map(|number| number >> BITS_IN_SPLIT);
        split(first) == split(next)
    }
}

fn number_in(key: &[u8]) -> Option<u64> {
    key.first_chunk().copied().map(u64::from_be_bytes)
}

struct Copier {
    table: Arc<dyn Table>,
    reader_memory: usize,
    splits_file: PathBuf,
    splits: OnceLock<Splits>,
}

impl Copier {
    fn splits(&self, disk: &Disk) -> Result<&Splits> {
        if let Some(splits) = self.splits.get() {
            return Ok(splits);
        }
        let splits = serde_json::from_slice(&disk.read(&self.splits_file)?)
            .map_err(|cause| Error::io("read", &self.splits_file, cause.into()))?;
        Ok(self.splits.get_or_init(|| splits))
    }
}

impl Reducer for Copier {
    fn is_stateless(&self) -> bool {
        true
    }

    fn reader_memory(&self) -> Option<usize> {
        Some(self.reader_memory)
    }

    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let disk = &task.control().disk;
        let splits = self.splits(disk)?;
        let mut next_number =
            || groups.next_record().map(|record| record.and_then(|(key, _)| number_in(key)));
        // The merge of the numbers already tells how far the task has come.
        let cancel = task.cancel().clone();
        let progress = Arc::new(move |_| cancel.check());
        let context = ReadContext { progress, ..task.reducer_read_context(splits.len())? };

        let mut wanted = next_number()?;
        while let Some(split) = wanted.map(|number| number >> BITS_IN_SPLIT) {
            let piece = &splits.get(split as usize).pieces[0];
            piece.stamp.check(&piece.path, disk)?;
            let (mut rows, mut number) =
                (self.table.open(piece, &context)?, split << BITS_IN_SPLIT);
            while wanted.is_some_and(|wanted| wanted >> BITS_IN_SPLIT == split) {
                let Some(row) = rows.next(None)? else {
                    let path = piece.path.display();
                    return Err(Error::invalid(format!(
                        "the input {path} changed between two reads"
                    )));
                };
                if wanted == Some(number) {
                    out.emit(&[], row.bytes)?;
                    wanted = next_number()?;
                }
                number += 1;
            }
            piece.stamp.check(&piece.path, disk)?;
        }
        Ok(())
    }
}

/// The numbers that cut the chosen records in `files` into `shards` of about equal count.
///
/// The files' order follows the run's hash key, so the sample is those numbers that have the least
/// hashes under a fixed one.
pub(crate) fn even_cuts(files: &[InputFile], shards: u32, disk: &Disk) -> Result<Vec<u64>> {
    const SAMPLE: usize = 1 << 17;
    if shards <= 1 {
        return Ok(Vec::new());
    }
    let mut sample = BinaryHeap::new();
    for InputFile { path, stamp } in files {
        let unreadable = |cause| Error::io("read", path, cause);
        let mut file = BufReader::with_capacity(256 << 10, disk.open(path, 0).map_err(unreadable)?);
        for _ in 0..stamp.len / NUMBER_LEN as u64 {
            let mut number = [0; NUMBER_LEN];
            file.read_exact(&mut number).map_err(unreadable)?;
            let entry = (sip::SipHasher13::new().hash(&number), u64::from_be_bytes(number));
            if sample.len() < SAMPLE {
                sample.push(entry);
            } else if let Some(mut greatest) = sample.peek_mut().filter(|it| entry < **it) {
                *greatest = entry;
            }
        }
    }
    let mut sample: Vec<_> = sample.into_iter().map(|(_, number)| number).collect();
    sample.sort_unstable();
    let cut = |shard: usize| sample.get((shard * sample.len()).div_ceil(shards as usize)).copied();
    let mut cuts: Vec<_> = (1..shards as usize).filter_map(cut).collect();
    cuts.dedup();
    Ok(cuts)
}
