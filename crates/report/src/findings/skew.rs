//! One reducer with much more to do than the others, and what sent it there.

use overhand_job::Counter;

use super::{FEWEST_RECORDS, Finding, FindingKind, Verdict};
use crate::Record;
use crate::record::{Face, HotKey, Partition};
use crate::text::{count, counted, percent, ratio};

/// A reducer is overloaded if it takes this many times what the others do on average.
const OVERLOAD: f64 = 2.0;

pub(super) fn skew(job: &Record) -> Verdict {
    if job.reduces.tasks == 0 {
        return Verdict::Absent;
    }
    let hot = |keys, kind| {
        let mut culprits = culprits(job, keys);
        let mut finding = hot_finding(job, kind, culprits.next()?);
        finding.evidence.extend(culprits.map(|HotKey { key, share, partition, .. }| {
            format!(
                " \"{key}\", with about {}, likewise overloads reducer {partition}.",
                percent(*share)
            )
        }));
        Some(finding)
    };
    let found = hot(&job.hot_keys, FindingKind::HotKey)
        .or_else(|| hot(&job.hot_groups, FindingKind::HotFields));
    if let Some(finding) = found {
        return finding.into();
    }
    let partitions = &job.partitions;
    let largest = partitions.largest.iter().max_by_key(|partition| partition.records);
    let seen = match largest {
        _ if job.reduces.tasks == 1 => "Not judged: one reducer takes every record.".to_owned(),
        None => "Not judged: no partition is measured.".to_owned(),
        _ if partitions.measured < job.reduces.tasks => format!(
            "Not judged: only {} of {} are measured.",
            count(partitions.measured.into()),
            counted(job.reduces.tasks.into(), "partition")
        ),
        Some(&largest) if partitions.records >= FEWEST_RECORDS => {
            let times = ratio(largest.records, usual(job, largest.records));
            if times >= OVERLOAD && largest.records >= FEWEST_RECORDS {
                return uneven(job, largest).into();
            }
            format!(
                "The largest partition has {}, {times:.1} times the others' average.",
                counted(largest.records, "record")
            )
        }
        _ => format!(
            "Not judged: only {} reached the reducers.",
            counted(partitions.records, "record")
        ),
    };
    Verdict::Noted(seen + &commonest(job, None))
}

/// The average of the other partitions' records, beside one with `records`.
fn usual(job: &Record, records: u64) -> u64 {
    job.partitions.records.saturating_sub(records) / u64::from(job.partitions.measured.max(2) - 1)
}

/// A common key matters only if its records reach a reducer, and leave the others idle.
fn culprits<'a>(job: &'a Record, keys: &'a [HotKey]) -> impl Iterator<Item = &'a HotKey> {
    let reducers = f64::from(job.reduces.tasks);
    let overloads = move |hot: &&HotKey| {
        if is_measured(job, hot) {
            let usual = usual(job, hot.partition_records);
            let was_combined_away = ratio(hot.partition_records, hot.records) < 0.5;
            job.partitions.records >= FEWEST_RECORDS
                && !was_combined_away
                && ratio(hot.records, usual) >= 1.25
                && ratio(hot.partition_records, usual) >= OVERLOAD
        } else {
            // The samples alone tell what reducers were to take, unless a combiner came between.
            job.counter(Counter::MapOutputRecords) >= FEWEST_RECORDS
                && job.counter(Counter::CombineInputRecords) == 0
                && hot.share / ((1.0 - hot.share) / reducers) >= 1.25
        }
    };
    keys.iter().filter(move |hot| reducers > 1.0 && hot.share >= 0.05).filter(overloads)
}

fn is_measured(job: &Record, hot: &HotKey) -> bool {
    hot.partition_records > 0 && job.partitions.measured > 1
}

fn hot_finding(job: &Record, kind: FindingKind, hot: &HotKey) -> Finding {
    let (key, share, reducer) = (&hot.key, percent(hot.share), hot.partition);
    let are_maps_done = job.failure.is_none() || job.partitions.measured > 0;
    let records =
        if are_maps_done { "the records" } else { "the records from the maps that finished" };
    let load = if is_measured(job, hot) {
        let (took, usual) =
            (counted(hot.partition_records, "record"), usual(job, hot.partition_records));
        format!("Reducer {reducer} took {took}, and the others {} on average.", count(usual))
    } else if job.partitions.failed.iter().any(|failed| failed.number == reducer) {
        format!("They all go to reducer {reducer}, which failed.")
    } else {
        format!("They all go to reducer {reducer}, one of {}.", count(job.reduces.tasks.into()))
    };
    let finding = if kind == FindingKind::HotKey {
        let evidence = format!("The key \"{key}\" has about {share} of {records}. {load}");
        Finding::new(kind, "One hot key overloads a reducer", evidence, advice_on_a_key(job))
    } else {
        let evidence = format!(
            "The fields that choose a record's reducer are \"{key}\" in about {share} of {records}. {load}"
        );
        let advice = "Partition by one more field, if the reducer need not see all of those records \
                      together. Otherwise drop or salt that value in the mapper. More reducers will not help.";
        Finding::new(
            kind,
            "One value of the partitioning fields overloads a reducer",
            evidence,
            advice,
        )
    };
    Finding { partition: Some(reducer), ..finding }
}

fn advice_on_a_key(job: &Record) -> String {
    let first_step = match (job.face, job.counter(Counter::CombineInputRecords)) {
        (Face::Table, _) => {
            return "Records with equal keys stay in one shard. To spread them, add a field with `--by`. \
                    More shards will not help."
                .to_owned();
        }
        (Face::Streaming, 0) => {
            "Add a combiner (`-combiner`), if the values can be folded. Otherwise drop"
        }
        (Face::Program, 0) => "Add a combiner, if the values can be folded. Otherwise drop",
        _ => "Drop",
    };
    format!(
        "{first_step} the key in the mapper, or salt it with a suffix and join the results in a second \
         job. More reducers will not help."
    )
}

fn uneven(job: &Record, Partition { number, records, .. }: Partition) -> Finding {
    let evidence = format!(
        "Reducer {number} took {}, and the others {} on average.{}",
        counted(records, "record"),
        count(usual(job, records)),
        commonest(job, Some(number)),
    );
    let advice = "Use another number of reducers, so that common keys fall apart, or partition by more \
                  of the key.";
    let finding =
        Finding::new(FindingKind::UnevenPartitions, "One reducer is overloaded", evidence, advice);
    Finding { partition: Some(number), ..finding }
}

/// A sentence on the commonest key of the job, or of one partition. It is empty if none is known.
fn commonest(job: &Record, partition: Option<u32>) -> String {
    let is_there = |hot: &&HotKey| partition.is_none_or(|number| number == hot.partition);
    let whose = if partition.is_some() { "Its" } else { "The" };
    let (what, hot) =
        match (job.hot_keys.iter().find(is_there), job.hot_groups.iter().find(is_there)) {
            (key, Some(group)) if key.is_none_or(|key| key.records < group.records) => {
                ("value of the partitioning fields", group)
            }
            (Some(key), _) => ("key", key),
            (None, _) => return String::new(),
        };
    format!(
        " {whose} commonest {what}, \"{}\", has about {} of the records that maps sorted.",
        hot.key,
        percent(hot.share)
    )
}
