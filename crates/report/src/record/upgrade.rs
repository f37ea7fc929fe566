//! Works out from a record of version 1 what later ones store. Its `version` stays, so that a report
//! can tell what was never recorded.

use overhand_job::{Counter, Phase};
use overhand_shuffle::MergeKind;

use super::{AttemptRecord, Ending, Face, Partition, Record};

pub fn from_version_1(job: &mut Record) {
    job.drop_idle_invitations();
    job.face = if job.scripts.is_empty() { Face::Program } else { Face::Streaming };
    job.on_cluster = job.settings.get("overhand.executor").is_some_and(|name| name != "local");
    job.planned = if job.on_cluster { 0 } else { job.maps.start };
    job.maps.covered = job.maps.span();
    job.reduces.covered = job.reduces.end.saturating_sub(job.reduces.start.max(job.maps.end));
    for script in &mut job.scripts {
        script.held[usize::from(script.role == "reducer")] = script.waited;
    }
    job.partitions.records = job.counter(Counter::ReduceInputRecords);
    job.partitions.failed = failed_partitions(&job.attempts);

    let has_merged_to_disk = job.counter(Counter::MemoryToDiskMerges) > 0;
    for reducer in job.attempts.iter_mut().filter(|attempt| attempt.name.starts_with('r')) {
        let copied = reducer.phases.iter().find(|(phase, _)| *phase == Phase::Merge);
        let copied = copied.map_or(reducer.end, |&(_, start)| start);
        if reducer.phases.first().is_some_and(|(phase, _)| *phase == Phase::Copy) {
            reducer.waited = copied.min(job.maps.end).saturating_sub(reducer.start);
        }
        // A flush was stored as a merge from memory to disk, though it was not counted as one.
        let last = reducer.merges.iter_mut().rfind(|it| it.kind == MergeKind::MemoryToDisk);
        if let Some(flush) = last.filter(|merge| !has_merged_to_disk || merge.start >= copied) {
            flush.kind = MergeKind::Flush;
        }
    }
}

/// The attempts are in order, so a task's last one tells how it ended.
fn failed_partitions(attempts: &[AttemptRecord]) -> Vec<Partition> {
    let number = |it: &AttemptRecord| it.name.strip_prefix("r_")?.split('_').next()?.parse().ok();
    let failed = |task: &[AttemptRecord]| {
        let attempt = task.iter().rfind(|attempt| attempt.ending != Ending::Stopped)?;
        let (number, bytes) = (number(attempt)?, attempt.final_merge_bytes());
        (attempt.ending == Ending::Failed).then_some(Partition { number, records: 0, bytes })
    };
    attempts.chunk_by(|a, b| number(a) == number(b)).filter_map(failed).collect()
}
