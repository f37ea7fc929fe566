//! What held a job back, and what to try.
//!
//! The rules rest on counts, and on ratios of times, so that a busy machine sets off none of them.
//! `docs/report.md` states each threshold.

use overhand_job::{Counter, keys};
use serde::Serialize;

use crate::Record;
use crate::record::Script;
use crate::text::{count, counted, micros, percent, size};

/// A job with fewer records than this is too small for skew to be reported.
const FEWEST_RECORDS: u64 = 1000;
const SECOND: u64 = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub title: String,
    pub evidence: String,
    /// What stands between backticks is to be typed.
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    HotKey,
    UselessCombiner,
    ExtraMergePasses,
    UnsplittableInput,
    SlowScript,
}

pub(crate) fn findings(job: &Record) -> Vec<Finding> {
    let rules = [hot_key, useless_combiner, extra_merge_passes, unsplittable_input];
    let scripts = job.scripts.iter().filter_map(|script| slow_script(job, script));
    rules.iter().filter_map(|rule| rule(job)).chain(scripts).collect()
}

fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// A common key matters only if its records reach a reducer, and leave the others idle.
fn hot_key(job: &Record) -> Option<Finding> {
    let (reducers, reduced) = (job.reduces.tasks, job.counter(Counter::ReduceInputRecords));
    if reducers < 2 || job.failure.is_some() || reduced < FEWEST_RECORDS {
        return None;
    }
    let (hot, usual) = job.hot_keys.iter().find_map(|hot| {
        let usual = reduced.saturating_sub(hot.partition_records) / u64::from(reducers - 1);
        let was_combined_away = ratio(hot.partition_records, hot.records) < 0.5;
        let stands_out = hot.share >= 0.05
            && ratio(hot.records, usual) >= 1.25
            && ratio(hot.partition_records, usual) >= 2.0;
        (stands_out && !was_combined_away).then_some((hot, usual))
    })?;
    let first_step = match job.counter(Counter::CombineInputRecords) {
        0 => "Add a combiner (`-combiner`), if the values can be folded. Otherwise drop",
        _ => "Drop",
    };
    Some(Finding {
        kind: FindingKind::HotKey,
        title: "One hot key overloads a reducer".to_owned(),
        evidence: format!(
            "The key \"{}\" has about {} of the records. Reducer {} took {}, and the others {} on \
             average.",
            hot.key,
            percent(hot.share),
            hot.partition,
            counted(hot.partition_records, "record"),
            count(usual),
        ),
        advice: format!(
            "{first_step} the key in the mapper, or salt it with a suffix and join the results in \
             a second job. More reducers will not help."
        ),
    })
}

/// Judged from end to end, as a combiner's later runs see what its first has already folded.
fn useless_combiner(job: &Record) -> Option<Finding> {
    let emitted = job.counter(Counter::MapOutputRecords);
    let reduced = job.counter(Counter::ReduceInputRecords);
    let has_run = job.counter(Counter::CombineInputRecords) >= FEWEST_RECORDS;
    (has_run && ratio(reduced, emitted) >= 0.9).then(|| Finding {
        kind: FindingKind::UselessCombiner,
        title: "The combiner does not help".to_owned(),
        evidence: format!(
            "Maps emitted {}, and {} ({}) still reached the reducers.",
            counted(emitted, "record"),
            count(reduced),
            percent(ratio(reduced, emitted)),
        ),
        advice: format!(
            "Remove the combiner (`-combiner`). If keys do repeat, but far apart, let it see more \
             at once with a larger `{}` or `{}`.",
            keys::MEMORY,
            keys::IO_SORT_MB,
        ),
    })
}

fn extra_merge_passes(job: &Record) -> Option<Finding> {
    let passes = [Counter::IntermediateMergePasses, Counter::DiskToDiskMerges];
    let passes = passes.iter().fold(0, |sum, &it| job.counter(it).saturating_add(sum));
    let share = ratio(job.bytes.extra_passes, job.bytes.combined);
    let set = |name| job.settings.get(name).map(|value| format!("`{name}` (now {value})"));
    let ring = set(keys::IO_SORT_MB.name()).unwrap_or_else(|| format!("`{}`", keys::MEMORY));
    let factor = keys::IO_SORT_FACTOR;
    (passes > 0 && share >= 0.1).then(|| Finding {
        kind: FindingKind::ExtraMergePasses,
        title: "Extra merge passes write the data again".to_owned(),
        evidence: format!(
            "After {}, {} wrote {} again, which is {} of the map output.",
            counted(job.counter(Counter::Spills), "spill"),
            counted(passes, "extra merge pass"),
            size(job.bytes.extra_passes),
            percent(share),
        ),
        advice: match set(factor.name()) {
            Some(factor) => {
                format!("Raise or unset {factor}, or spill less often with a larger {ring}.")
            }
            None => format!(
                "Raise {ring}. The merge factor, `{factor}`, follows the budget and the limit on \
                 open files (`ulimit -n`)."
            ),
        },
    })
}

fn unsplittable_input(job: &Record) -> Option<Finding> {
    let map = job.largest_unsplit.as_ref()?;
    let records = job.counter(Counter::MapInputRecords);
    let usual = records.saturating_sub(map.records) / u64::from(job.maps.tasks.max(2) - 1);
    let is_large = map.records >= 200_000 || map.bytes >= 2 << 20;
    let is_most_of_the_input = ratio(map.records, records) >= 0.6;
    let ran_on_alone = ratio(map.records, usual) >= 4.0 && ratio(map.alone, job.maps.span()) >= 0.4;
    let is_serial = job.settings.get(keys::THREADS.name()).is_some_and(|threads| threads == "1");
    let holds_up = is_large && !is_serial && (is_most_of_the_input || ran_on_alone);
    let format = if map.codec == ".gz" { "gzip" } else { &map.codec };
    (holds_up && job.failure.is_none()).then(|| Finding {
        kind: FindingKind::UnsplittableInput,
        title: format!("One {format} file holds up the job"),
        evidence: format!(
            "{} ({}) cannot be split, so map {} read {} of the records on one core. It took {} of \
             the job's {}.",
            map.path,
            size(map.bytes),
            map.task,
            percent(ratio(map.records, records)),
            micros(map.took),
            micros(job.elapsed),
        ),
        advice: "Store it as several files, uncompressed, or with `bzip2`, which can be split."
            .to_owned(),
    })
}

/// A script is the slowest part of almost any job that has one, so it must also be slow outright.
fn slow_script(job: &Record, script: &Script) -> Option<Finding> {
    /// A script is slow below this many bytes read and printed a second. Python's plainest word
    /// count does about twice as many.
    const SLOW: f64 = 4e6;
    let is_reducer = script.role == "reducer";
    let stage = if is_reducer { &job.reduces } else { &job.maps };
    let waiting = ratio(script.waited, stage.busy).min(1.0);
    let speed = ratio(script.bytes, script.needed) * SECOND as f64;
    let is_long = script.longest_needed >= SECOND
        || script.needed >= 2 * SECOND && script.needed / script.runs.max(1) >= SECOND / 4;
    let dominates = waiting >= 0.6 && waiting * ratio(stage.span(), job.elapsed) >= 0.3;
    let more_at_once = match script.role.as_str() {
        "reducer" => "run more at once with `-numReduceTasks`".to_owned(),
        "combiner" => "do without it".to_owned(),
        _ => format!("run more at once with `{}` and `mapreduce.job.maps`", keys::THREADS),
    };
    (is_long && dominates && speed < SLOW).then(|| Finding {
        kind: FindingKind::SlowScript,
        title: format!("The {} script is the bottleneck", script.role),
        evidence: format!(
            "{} spent {} of their time waiting for {}, which read and printed {} in {} ({}/s).",
            if is_reducer { "Reducers" } else { "Maps" },
            percent(waiting),
            script.program,
            size(script.bytes),
            micros(script.needed),
            size(speed as u64),
        ),
        advice: format!("Profile the script, or {more_at_once}. No shuffle setting will help."),
    })
}
