//! Scripts that take the job's time, by being slow or by being started too often.

use overhand_job::keys;

use super::{Finding, FindingKind, Verdict};
use crate::Record;
use crate::record::Script;
use crate::text::{count, counted, micros, percent, ratio, size};
use crate::time_split::{UNBUFFERED, in_script, in_starting};

const SECOND: u64 = 1_000_000;

pub(super) fn costly_scripts(job: &Record) -> Verdict {
    let Some(costliest) = job.scripts.iter().max_by_key(|script| in_script(job, script)) else {
        return Verdict::Absent;
    };
    let of_script = |script| match many_starts(job, script) {
        Some(starts) if in_starting(job, script) >= in_script(job, script) / 2 => {
            [Some(starts), None]
        }
        starts => [slow_script(job, script), starts],
    };
    let findings: Vec<_> = job.scripts.iter().flat_map(of_script).flatten().collect();
    if !findings.is_empty() {
        return Verdict::Found(findings);
    }
    Verdict::Noted(format!("{}, the most of any script.", time_taken(job, costliest)))
}

fn time_taken(job: &Record, script: &Script) -> String {
    let (role, program, time) = (&script.role, &script.program, in_script(job, script));
    let share = percent(ratio(time, job.elapsed));
    format!(
        "The {role}, {program}, took {} of the job's {} ({share})",
        micros(time),
        micros(job.elapsed)
    )
}

/// A script is the slowest part of almost any job that has one, so it must be nearly all of the job,
/// or else be slow outright.
fn slow_script(job: &Record, script: &Script) -> Option<Finding> {
    /// A script is slow below this many bytes read and printed a second. Python's plainest word
    /// count does about twice as many.
    const SLOW: f64 = 4e6;
    let speed = ratio(script.bytes, script.needed) * SECOND as f64;
    let is_long = script.longest_needed >= SECOND
        || script.needed >= 2 * SECOND && script.needed / script.runs.max(1) >= SECOND / 4;
    let share = ratio(in_script(job, script), job.elapsed);
    // A run that failed may have read nothing, so its speed says nothing.
    if job.failure.is_some() || !is_long || share < if speed < SLOW { 0.3 } else { 0.7 } {
        return None;
    }
    let (starting, failed) =
        (in_starting(job, script), job.maps.failed_attempts + job.reduces.failed_attempts);
    let is_slow_to_start = starting > in_script(job, script) / 2;
    let work = match is_slow_to_start {
        true => format!("about {} of that passed before it first read", micros(starting)),
        false => format!("it read and printed {}, at {}/s", size(script.bytes), size(speed as u64)),
    };
    let mut evidence =
        format!("{}. In {}, {work}.", time_taken(job, script), counted(script.runs, "run"));
    if failed > 0 {
        evidence += &format!(
            " The job had {}, whose runs count here too.",
            counted(failed, "failed attempt")
        );
    }
    let more_at_once = match script.role.as_str() {
        "reducer" => "run more at once with `-numReduceTasks`".to_owned(),
        "combiner" => "do without it".to_owned(),
        _ => format!("run more at once with `{}` and `mapreduce.job.maps`", keys::THREADS),
    };
    let mut advice = match is_slow_to_start {
        true => "Have it load less before it reads, or start it less often, with fewer and larger tasks.".to_owned(),
        false => format!("Profile the script, or {more_at_once}. No shuffle setting will help."),
    };
    if script.is_unbuffered && !is_slow_to_start {
        evidence += &format!(" {UNBUFFERED}.");
        advice = format!(
            "If the script is Python, unset that with `-cmdenv PYTHONUNBUFFERED=`. {advice}"
        );
    }
    let title = format!("The {} script is the bottleneck", script.role);
    Some(Finding::new(FindingKind::SlowScript, title, evidence, advice))
}

fn many_starts(job: &Record, script: &Script) -> Option<Finding> {
    let (starting, bytes_each) = (in_starting(job, script), script.bytes / script.runs.max(1));
    if script.runs < 50 || ratio(starting, job.elapsed) < 0.15 {
        return None;
    }
    let evidence = format!(
        "The {}, {}, was started {} times, to read and print {} each time. A start took about {}, which \
         makes {} of the job's {} ({}).",
        script.role,
        script.program,
        count(script.runs),
        size(bytes_each),
        micros(script.start_up),
        micros(starting),
        micros(job.elapsed),
        percent(ratio(starting, job.elapsed)),
    );
    let fewer_maps = "`-inputformat CombineTextInputFormat`, which gives a map many small files";
    let fewer_reducers =
        format!("fewer reducers (`-numReduceTasks`, now {})", count(job.reduces.tasks.into()));
    let advice = match script.role.as_str() {
        "mapper" => format!(
            "It starts for each of the {}. Use {fewer_maps}, or larger splits.",
            counted(job.maps.tasks.into(), "map")
        ),
        "reducer" => format!("It starts for each partition. Use {fewer_reducers}."),
        _ if job.maps.tasks > job.reduces.tasks => {
            format!(
                "It starts for each partition of each map's spills. Use {fewer_maps}, or do without it."
            )
        }
        _ => format!(
            "It starts for each partition of each spill. Use {fewer_reducers}, or do without it."
        ),
    };
    let title = format!("Starting the {} takes much of the time", script.role);
    Some(Finding::new(FindingKind::ScriptStarts, title, evidence, advice))
}
