//! Sorts the rows of the sort benchmark, into parts that are in order one after another.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use overhand::{Input, Job, Output};

use super::Runner;
use super::rows::{KEY_LEN, ROW_LEN};

type RowKey = [u8; KEY_LEN];

/// The sample is Hadoop's, so that each part is too: so many keys, from the starts of so many
/// splits of this size.
const SAMPLE_KEYS: u64 = 100_000;
const SAMPLE_SPLITS: u64 = 10;
const SPLIT_LEN: u64 = 32 << 20;

pub fn run(runner: &Runner, input: PathBuf, output: PathBuf) -> Result<()> {
    let parts = runner.number(&["mapreduce.job.reduces", "mapred.reduce.tasks"]).unwrap_or(1);
    let mut cuts = Vec::new();
    if parts > 1 {
        let size = runner.number(&["mapreduce.terasort.partitions.sample"]).unwrap_or(SAMPLE_KEYS);
        cuts = choose_cuts(sample(&Input::fixed(&input, ROW_LEN).files()?, size)?, parts);
    }
    runner.run(runner.job(job, (input, cuts)), Output::raw(output))
}

pub fn job((input, cuts): (PathBuf, Vec<RowKey>)) -> Job<Vec<u8>, Vec<u8>> {
    // Each cut is serialised as a `Text`: its length, then its bytes.
    let listed: Vec<u8> =
        cuts.iter().flat_map(|cut| [&[KEY_LEN as u8], &cut[..]].concat()).collect();
    Input::fixed(input, ROW_LEN)
        .map_task(move |rows, out| {
            if out.task().number() == 0 {
                overhand_storage::local::write(
                    &out.task().output_folder()?.join("_partition.lst"),
                    &listed,
                )?;
            }
            while let Some(row) = rows.next()? {
                out.emit(&row[..KEY_LEN], &row[KEY_LEN..])?;
            }
            Ok(())
        })
        .total_order_at(cuts.iter().map(RowKey::as_slice))
        .sorted()
}

fn sample(files: &[PathBuf], size: u64) -> Result<Vec<RowKey>> {
    let cannot_read = |path: &Path| format!("cannot read {}", path.display());
    let mut splits = Vec::new();
    for path in files {
        let (mut start, len) = (0, path.metadata().with_context(|| cannot_read(path))?.len());
        while len - start > SPLIT_LEN + SPLIT_LEN / 10 {
            splits.push((path, start..start + SPLIT_LEN));
            start += SPLIT_LEN;
        }
        splits.push((path, start..len));
    }
    let (count, row_len) = (splits.len().clamp(1, SAMPLE_SPLITS as usize), ROW_LEN as u64);
    let mut keys = Vec::new();
    for (path, split) in splits.iter().step_by((splits.len() / count).max(1)).take(count) {
        let (first, end) = (split.start.div_ceil(row_len), split.end / row_len);
        let mut read = || {
            let (mut file, mut row) = (BufReader::new(File::open(path)?), [0; ROW_LEN]);
            file.seek(SeekFrom::Start(first * row_len))?;
            (first..end).take(size as usize / count).try_for_each(|_| {
                file.read_exact(&mut row).map(|()| keys.extend(row.first_chunk::<KEY_LEN>()))
            })
        };
        read().with_context(|| cannot_read(path))?;
    }
    Ok(keys)
}

/// Picks the cuts of a total order. With too few distinct keys there are fewer, and the last parts
/// stay empty.
fn choose_cuts(mut sample: Vec<RowKey>, parts: u64) -> Vec<RowKey> {
    sample.sort_unstable();
    let step = sample.len() as f32 / parts as f32;
    let cut = |part| sample.get((step * part as f32).round() as usize).copied();
    let mut cuts: Vec<_> = (1..parts.min(1 << 24)).map_while(cut).collect();
    cuts.dedup();
    cuts
}
