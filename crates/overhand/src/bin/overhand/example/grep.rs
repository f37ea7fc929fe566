//! Counts the matches of a pattern, then ranks them in a second job.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use overhand::{Input, Job, Output};
use regex::bytes::Regex;

use super::Runner;

pub fn run(
    runner: &Runner,
    input: PathBuf,
    output: &Path,
    pattern: String,
    group: usize,
) -> anyhow::Result<()> {
    let groups = Regex::new(&pattern)?.captures_len();
    ensure!(group < groups, "the pattern has no group {group}");
    ensure!(!output.exists(), "the output folder {} already exists", output.display());

    // Beside the job's staging, where every node of a cluster can reach it, and the next run finds it.
    let output = overhand_storage::uri::absolute(output)?;
    let between = overhand_job::Staging::hidden_folder(&output).with_extension("grep");
    let lock = fs::create_dir_all(&between)
        .and_then(|()| File::open(&between))
        .with_context(|| format!("cannot create {}", between.display()))?;
    let is_taken = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
    ensure!(!is_taken, "another grep is writing {}", output.display());
    let counts = between.join("counts");
    let _ = fs::remove_dir_all(&counts);

    let outcome =
        runner.run(runner.job(count, (input, pattern, group)), Output::records(&counts)).and_then(
            |()| runner.run(runner.job(rank, counts.clone()).reducers(1), Output::text(&output)),
        );
    // What a failed count has kept for a resume stays.
    let _ = fs::remove_dir_all(&counts);
    let _ = fs::remove_dir(&between);
    outcome
}

pub fn count((input, pattern, group): (PathBuf, String, usize)) -> Job<Vec<u8>, u64> {
    Input::byte_lines(input)
        .map_task(move |lines, out| {
            let regex = Regex::new(&pattern)?;
            while let Some(line) = lines.next()? {
                if group == 0 {
                    regex.find_iter(line).try_for_each(|found| out.emit(found.as_bytes(), 1u64))?;
                } else {
                    for found in regex.captures_iter(line).filter_map(|groups| groups.get(group)) {
                        out.emit(found.as_bytes(), 1u64)?;
                    }
                }
            }
            Ok(())
        })
        .combine(|total, count| *total += count)
        .reduce(|text, counts, out| out.emit(text, counts.sum::<u64>()))
}

pub fn rank(counts: PathBuf) -> Job<(Reverse<u64>, Vec<u8>), ()> {
    Input::<(Vec<u8>, u64)>::records(counts)
        .map(|(text, count), out| out.emit((Reverse(count), text), ()))
        .sorted()
}
