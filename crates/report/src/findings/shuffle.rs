//! Work that the shuffle did for nothing, or could not share out.

use overhand_job::{Counter, keys};

use super::{FEWEST_RECORDS, Finding, FindingKind, Verdict};
use crate::Record;
use crate::record::Face;
use crate::text::{count, counted, micros, percent, ratio, size};

const NEEDS_SUCCESS: &str = "Not judged, as the job failed.";

/// Judged from end to end, as a combiner's later runs see what its first has already folded.
pub(super) fn useless_combiner(job: &Record) -> Verdict {
    let emitted = job.counter(Counter::MapOutputRecords);
    let reduced = job.counter(Counter::ReduceInputRecords);
    let evidence = format!(
        "Maps emitted {}, and {} ({}) still reached the reducers.",
        counted(emitted, "record"),
        count(reduced),
        percent(ratio(reduced, emitted)),
    );
    match job.counter(Counter::CombineInputRecords) {
        0 => Verdict::Absent,
        _ if job.failure.is_some() => Verdict::Noted(NEEDS_SUCCESS.to_owned()),
        FEWEST_RECORDS.. if ratio(reduced, emitted) >= 0.9 => {
            let advice = format!(
                "Remove the combiner{}. If keys do repeat, but far apart, let it see more at once with a \
                 larger `{}` or `{}`.",
                if job.face == Face::Streaming { " (`-combiner`)" } else { "" },
                keys::MEMORY,
                keys::IO_SORT_MB,
            );
            Finding::new(
                FindingKind::UselessCombiner,
                "The combiner does not help",
                evidence,
                advice,
            )
            .into()
        }
        _ => Verdict::Noted(evidence),
    }
}

pub(super) fn extra_merge_passes(job: &Record) -> Verdict {
    let passes = [Counter::IntermediateMergePasses, Counter::DiskToDiskMerges];
    let passes = passes.iter().fold(0, |sum, &it| job.counter(it).saturating_add(sum));
    let share = ratio(job.bytes.extra_passes, job.bytes.combined);
    let evidence = format!(
        "After {}, {} wrote {} again, which is {} of the map output.",
        counted(job.counter(Counter::Spills), "spill"),
        counted(passes, "extra merge pass"),
        size(job.bytes.extra_passes),
        percent(share),
    );
    match passes {
        0 if job.reduces.tasks == 0 || job.bytes.combined == 0 => return Verdict::Absent,
        0 => return Verdict::Noted("No task that finished needed an extra pass.".to_owned()),
        _ if job.bytes.extra_passes == 0 => {
            return Verdict::Noted(format!(
                "Not judged: the bytes of {} are not recorded.",
                counted(passes, "extra pass")
            ));
        }
        _ if share < 0.1 => return Verdict::Noted(evidence),
        _ => {}
    }
    let set = |name| job.settings.get(name).map(|value| format!("`{name}` (now {value})"));
    let ring = set(keys::IO_SORT_MB.name()).unwrap_or_else(|| format!("`{}`", keys::MEMORY));
    let factor = keys::IO_SORT_FACTOR;
    let advice = match set(factor.name()) {
        Some(factor) => {
            format!("Raise or unset {factor}, or spill less often with a larger {ring}.")
        }
        None => format!(
            "Raise {ring}. The merge factor, `{factor}`, follows the budget and the limit on open files \
             (`ulimit -n`)."
        ),
    };
    Finding::new(
        FindingKind::ExtraMergePasses,
        "Extra merge passes write the data again",
        evidence,
        advice,
    )
    .into()
}

pub(super) fn unsplittable_input(job: &Record) -> Verdict {
    let Some(map) = &job.largest_unsplit else { return Verdict::Absent };
    if job.failure.is_some() {
        return Verdict::Noted(NEEDS_SUCCESS.to_owned());
    }
    let records = job.counter(Counter::MapInputRecords);
    let evidence = format!(
        "{} ({}) cannot be split, so map {} read {} of the records by itself. It took {} of the job's {}.",
        map.path,
        size(map.bytes),
        map.task,
        percent(ratio(map.records, records)),
        micros(map.took),
        micros(job.elapsed),
    );
    let usual = records.saturating_sub(map.records) / u64::from(job.maps.tasks.max(2) - 1);
    let is_large = map.records >= 200_000 || map.bytes >= 2 << 20;
    let is_most_of_the_input = ratio(map.records, records) >= 0.6;
    let ran_on_alone = ratio(map.records, usual) >= 4.0 && ratio(map.alone, job.maps.span()) >= 0.4;
    let is_serial = job.settings.get(keys::THREADS.name()).is_some_and(|threads| threads == "1");
    let holds_up = is_large && !is_serial && (is_most_of_the_input || ran_on_alone);
    if !holds_up {
        return Verdict::Noted(evidence);
    }
    let format = if map.codec == ".gz" { "gzip" } else { &map.codec };
    let advice = "Store it as several files, uncompressed, or with `bzip2`, which can be split.";
    Finding::new(
        FindingKind::UnsplittableInput,
        format!("One {format} file holds up the job"),
        evidence,
        advice,
    )
    .into()
}

pub(super) fn serial_output(job: &Record) -> Verdict {
    let Some(writing) = job.serial_writing.filter(|it| it.took >= 500_000) else {
        return Verdict::Absent;
    };
    let share = ratio(writing.took, job.reduces.span());
    let evidence = format!(
        "A reducer's {} threads took turns at writing its file for {}, which is {} of the reducers' time.",
        writing.threads,
        micros(writing.took),
        percent(share.min(1.0)),
    );
    if share < 0.6 {
        return Verdict::Noted(evidence);
    }
    let shards = match job.face {
        Face::Table => "--shards N",
        Face::Streaming => "-numReduceTasks N",
        _ => "mapreduce.job.reduces",
    };
    let advice =
        format!("One thread at a time writes this output. Write several shards, with `{shards}`.");
    Finding::new(FindingKind::SerialOutput, "One output file holds up the job", evidence, advice)
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::SerialWriting;

    #[test]
    fn shards_are_advised_only_when_writing_takes_most_of_a_long_reduce() {
        let verdict = |took, span| {
            let mut job = Record { face: Face::Table, ..Record::default() };
            (job.reduces.end, job.serial_writing) =
                (span, Some(SerialWriting { threads: 8, took }));
            serial_output(&job)
        };
        assert!(matches!(verdict(9_000, 10_000), Verdict::Absent));
        assert!(matches!(verdict(5_000_000, 10_000_000), Verdict::Noted(_)));
        let Verdict::Found(found) = verdict(7_000_000, 10_000_000) else {
            panic!("nothing is found")
        };
        assert!(found[0].evidence.contains("70%") && found[0].advice.contains("--shards"));
    }
}
