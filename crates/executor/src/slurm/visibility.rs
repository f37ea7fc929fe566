//! Waiting for files that another node has written, which NFS may show late.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use overhand_job::{Attempt, Staging, TaskOutput};
use overhand_shuffle::{Cancel, Error, Result};
use overhand_transport::{Completion, CompletionLog, OutputFiles};

use super::wait::wait_for;

const LOOK_EVERY: Duration = Duration::from_millis(500);

pub fn are_visible(files: &OutputFiles) -> bool {
    files.index.exists() && files.data.exists()
}

/// Returns once a commit would find every file that the tasks have written for the output.
pub fn wait_for_output(
    staging: &Staging,
    outputs: &[TaskOutput],
    patience: Duration,
    cancel: &Cancel,
) -> Result<()> {
    for &output in outputs {
        let look = || Ok(staging.shows_output(output, cancel)?.then_some(()));
        wait_for(Instant::now() + patience, cancel, look)?.ok_or_else(|| {
            Error::failed(format!(
                "after {} s, {} still does not show the files that task {} wrote there",
                patience.as_secs(),
                staging.attempt_folder(output.attempt).display(),
                output.attempt
            ))
        })?;
    }
    Ok(())
}

/// Copies `completions` to `log`, but holds back a map's success until its output `shows`. After
/// `patience` the success is logged anyway, so that a reducer reports the output as lost.
pub fn offer_maps(
    completions: Receiver<Completion>,
    shows: impl Fn(Attempt) -> bool,
    patience: Duration,
    log: &CompletionLog,
) {
    let mut held: Vec<(Attempt, Instant, Completion)> = Vec::new();
    let mut looked = Instant::now();
    loop {
        match completions.recv_timeout(LOOK_EVERY) {
            Ok(success @ Completion::Succeeded { attempt, .. }) if !shows(attempt) => {
                held.push((attempt, Instant::now(), success));
            }
            Ok(completion) => {
                if let Completion::Obsolete(map) = completion {
                    held.retain(|(attempt, ..)| *attempt != map);
                }
                log.push(completion);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if looked.elapsed() >= LOOK_EVERY {
            let due =
                held.extract_if(.., |(map, since, _)| since.elapsed() >= patience || shows(*map));
            due.for_each(|(.., success)| log.push(success));
            looked = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::sync::mpsc;
    use std::{fs, thread};

    use overhand_job::{Counters, JobId, Manifest, Plan, Settings};
    use overhand_shuffle::Disk;

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    #[test]
    fn a_commit_waits_for_a_part_that_is_missing_or_short() {
        let (top, cancel) = (tempfile::tempdir().unwrap(), Cancel::default());
        let plan = Plan {
            id: JobId { started: 1, number: 1 },
            settings: Settings::from_iter([("overhand.executor", "slurm")]),
            splits: Default::default(),
            first_splits: Vec::new(),
            cuts: Vec::new(),
            output: top.path().join("out"),
        };
        let staging = Staging::create(&plan, &Disk::default()).unwrap();
        let (attempt, counters) = (Attempt::reduce(0, 0), Counters::default());
        let part = staging.attempt_folder(attempt).join("part-00000");
        fs::create_dir(staging.attempt_folder(attempt)).unwrap();
        fs::write(&part, "whole").unwrap();
        let manifest =
            Manifest { attempt, counters, has_output: true, longest_record: 0, checksums: None };
        let done = [staging.publish(&manifest, &cancel).unwrap().unwrap().output().unwrap()];
        let wait = |patience| wait_for_output(&staging, &done, patience, &cancel);

        wait(Duration::ZERO).unwrap();
        fs::write(&part, "who").unwrap();
        wait(Duration::ZERO).unwrap_err();
        fs::remove_file(&part).unwrap();
        assert!(wait(Duration::ZERO).unwrap_err().to_string().contains("r_000000_0"));
        thread::scope(|scope| {
            let waiting = scope.spawn(|| wait(LONG));
            thread::sleep(Duration::from_millis(100));
            fs::write(&part, "whole").unwrap();
            waiting.join().unwrap().unwrap();
        });
    }

    fn success(map: u32) -> Completion {
        let (host, run_time) = (String::new(), Duration::ZERO);
        Completion::Succeeded { attempt: Attempt::map(map, 0), rank: map, host, run_time }
    }

    #[test]
    fn a_map_is_offered_when_it_shows_and_holds_up_no_other() {
        let (log, has_come) = (CompletionLog::default(), AtomicBool::new(false));
        let shows = |map: Attempt| map.task == 2 || has_come.load(SeqCst);
        let obsolete = Completion::Obsolete(Attempt::map(0, 0));
        thread::scope(|scope| {
            let (sender, completions) = mpsc::channel();
            scope.spawn(|| offer_maps(completions, shows, LONG, &log));
            for completion in [success(0), success(1), obsolete.clone(), success(2)] {
                sender.send(completion).unwrap();
            }
            assert_eq!(log.read(0, LONG)[0], obsolete);
            assert_eq!(log.read(1, LONG), [success(2)]);
            has_come.store(true, SeqCst);
            assert_eq!(log.read(2, LONG), [success(1)]);
        });
    }

    #[test]
    fn a_map_that_never_shows_is_offered_in_the_end() {
        let log = CompletionLog::default();
        thread::scope(|scope| {
            let (sender, completions) = mpsc::channel();
            scope.spawn(|| offer_maps(completions, |_| false, Duration::ZERO, &log));
            sender.send(success(0)).unwrap();
            assert_eq!(log.read(0, LONG), [success(0)]);
        });
    }
}
