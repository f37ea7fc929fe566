//! A job's progress and its end, as lines of text.

use std::time::Duration;

use ::console::{Style, truncate_str};
use overhand_executor::Outcome;
use overhand_job::{Attempt, Counter, keys};
use overhand_report::text::{count, counted, printable, size, time};
use overhand_report::{Record, Report};

use super::tracker::{Bar, Snapshot};

const MOST_STATUSES: usize = 4;
/// What a row needs beside its bar.
const TEXT_WIDTH: usize = 56;

/// The rows for a terminal, none wider than `width`.
pub fn bars(job: &Snapshot, elapsed: Duration, width: usize, has_colour: bool) -> Vec<String> {
    let style = Style::new().force_styling(has_colour);
    let dim = style.clone().dim();
    let bar_len = width.saturating_sub(TEXT_WIDTH).clamp(8, 40);
    let tasks_len = count(job.map.tasks.max(job.reduce.tasks).into()).len() * 2 + 1;
    let row = |(name, bar): (&str, &Bar)| {
        let filled = (bar.share() * bar_len as f64) as usize;
        let colour = if bar.is_full() { style.clone().green() } else { style.clone().cyan() };
        format!(
            "{name:<7}{}{} {:>4}  {:>tasks_len$}  {:>11}  {}",
            colour.apply_to("━".repeat(filled)),
            dim.apply_to("┈".repeat(bar_len - filled)),
            percent(bar),
            format!("{}/{}", count(bar.tasks_done.into()), count(bar.tasks.into())),
            speed(bar).unwrap_or_default(),
            time_left(bar).unwrap_or_default(),
        )
    };
    let mut rows: Vec<_> = stages(job).map(row).collect();
    let totals: Vec<_> = [whole_seconds(elapsed)].into_iter().chain(mishaps(job)).collect();
    rows.push(format!("{:7}{}", "", dim.apply_to(totals.join(", "))));
    rows.extend(
        job.statuses.iter().take(MOST_STATUSES).map(|it| format!("{:7}{}", "", status(it))),
    );
    rows.iter().map(|row| truncate_str(row.trim_end(), width, "…").into_owned()).collect()
}

/// The job's progress as one plain line, for a log.
pub fn plain(job: &Snapshot, elapsed: Duration) -> String {
    let mut parts: Vec<_> =
        stages(job).map(|(name, bar)| format!("{name} {}", percent(bar))).collect();
    if let Some((_, current)) = stages(job).find(|(_, bar)| !bar.is_full() && bar.bytes > 0) {
        parts.extend(speed(current).into_iter().chain(time_left(current)));
    }
    parts.extend(mishaps(job).chain(job.statuses.first().map(status)));
    format!("[{}] {}", whole_seconds(elapsed), parts.join(", "))
}

/// What was read and written, where that is, and how long it took.
pub fn closing(Outcome { plan, counters }: &Outcome, maps: u32, elapsed: Duration) -> String {
    let records = |counter| counted(counters.get(counter), "record");
    let (maps, reduces) = (u64::from(maps), u64::from(plan.reduces()));
    let written =
        if reduces == 0 { Counter::MapOutputRecords } else { Counter::ReduceOutputRecords };
    format!(
        "Read {} ({}) with {} and {}\nWrote {} ({}) to {}\nFinished in {}",
        size(counters.get(Counter::BytesRead)),
        records(Counter::MapInputRecords),
        counted(maps, "map"),
        counted(reduces, "reducer"),
        size(counters.get(Counter::BytesWritten)),
        records(written),
        printable(plan.output.as_os_str().as_encoded_bytes()),
        time(elapsed),
    )
}

/// Where the time went, and what held the job back.
pub fn notes(report: &Report) -> impl Iterator<Item = String> {
    let findings = report.findings.iter();
    let findings =
        findings.map(|it| format!("note: {}; `overhand report` has the evidence", it.title));
    report.time_in_brief().map(|parts| format!("Time: {parts}")).into_iter().chain(findings)
}

/// The last line of a summary that leaves the counters out.
pub fn where_to_look(job: &Record) -> String {
    const COUNTERS: &str = "--counters prints the counters";
    // An output that is one file has no place for the record.
    if job
        .settings
        .get(keys::OUTPUT_LAYOUT.name())
        .is_some_and(|it| it.eq_ignore_ascii_case("file"))
    {
        return COUNTERS.to_owned();
    }
    let here = format!("{}/", std::env::current_dir().unwrap_or_default().display());
    let output = job.output.strip_prefix(&here).filter(|rest| !rest.starts_with('-'));
    let quoted = shlex::try_quote(output.unwrap_or(&job.output)).unwrap_or_default();
    format!("`overhand report {quoted}` shows more; {COUNTERS}")
}

fn stages(job: &Snapshot) -> impl Iterator<Item = (&'static str, &Bar)> {
    let all = [("map", &job.map), ("copy", &job.copy), ("reduce", &job.reduce)];
    all.into_iter().take(if job.reduce.tasks == 0 { 1 } else { 3 })
}

fn mishaps(job: &Snapshot) -> impl Iterator<Item = String> {
    let all = [(job.spills, "spill"), (job.failed_attempts, "failed attempt")];
    all.into_iter().filter(|&(number, _)| number > 0).map(|(number, noun)| counted(number, noun))
}

fn status((attempt, text): &(Attempt, String)) -> String {
    format!("{attempt}: {}", printable(text))
}

fn percent(bar: &Bar) -> String {
    format!("{}%", (bar.share() * 100.0) as u32)
}

fn speed(bar: &Bar) -> Option<String> {
    bar.speed().map(|speed| format!("{}/s", size(speed)))
}

fn time_left(bar: &Bar) -> Option<String> {
    bar.time_left().map(|left| format!("{} left", whole_seconds(left + Duration::from_secs(1))))
}

fn whole_seconds(span: Duration) -> String {
    if span.as_secs() < 60 { format!("{} s", span.as_secs()) } else { time(span) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn half_done() -> Snapshot {
        let (bytes, elapsed) = (50_000_000, Duration::from_secs(10));
        let map = Bar { work: 1.0, whole: 2.0, tasks_done: 9, tasks: 20, bytes, elapsed };
        let waiting = Bar { whole: 2.0, tasks: 2, ..Bar::default() };
        let statuses = vec![(Attempt::map(9, 0), "page \x1b[2J 山".into())];
        Snapshot { map, copy: waiting, reduce: waiting, spills: 3, failed_attempts: 0, statuses }
    }

    #[test]
    fn a_plain_line_has_the_pace_the_spills_and_a_harmless_status() {
        assert_eq!(
            plain(&half_done(), Duration::from_secs(10)),
            r"[10 s] map 50%, copy 0%, reduce 0%, 5.0 MB/s, 11 s left, 3 spills, m_000009_0: page \x1b[2J 山"
        );
    }

    #[test]
    fn bars_fit_any_width_and_have_no_escape_without_colour() {
        for width in 2..130 {
            let rows = bars(&half_done(), Duration::ZERO, width, false);
            assert_eq!(rows.len(), 5);
            assert!(rows.iter().all(|row| ::console::measure_text_width(row) <= width));
            assert!(!rows.concat().contains('\x1b'));
        }
        assert!(
            bars(&half_done(), Duration::ZERO, 80, true)[0].contains("\x1b[36m━━━━━━━━━━━━\x1b")
        );
    }
}
