//! The report as text, for a terminal.

use std::fmt::{self, Write};

use overhand_job::Counter;

use crate::text::{count, counted, micros, percent, printable_lines, size};
use crate::{Report, StepSummary};

const BAR_LEN: f64 = 20.0;
const LINE_LEN: usize = 96;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        self.write_outcome(&mut text)?;
        self.write_steps(&mut text)?;
        self.write_bytes(&mut text)?;
        self.write_spread(&mut text)?;
        self.write_findings(&mut text)?;
        // The record may not be one that we wrote.
        f.write_str(&printable_lines(&text))
    }
}

impl Report {
    fn write_outcome(&self, out: &mut String) -> fmt::Result {
        let job = &self.record;
        let name = job.name.as_ref().map_or(String::new(), |name| format!(" ({name})"));
        let ending = if job.failure.is_some() { "failed after" } else { "succeeded in" };
        writeln!(out, "{}{name} {ending} {}", job.id, micros(job.elapsed))?;
        writeln!(out, "  output        {}", job.output)?;
        for (name, stage) in [("maps", &job.maps), ("reducers", &job.reduces)] {
            write!(out, "  {name:<14}{}", count(stage.tasks.into()))?;
            if stage.attempts > 0 {
                write!(out, ", from {} to {}", micros(stage.start), micros(stage.end))?;
            }
            if stage.failed_attempts > 0 {
                write!(out, ", with {}", counted(stage.failed_attempts, "failed attempt"))?;
            }
            writeln!(out)?;
        }
        for (title, messages) in [("Failure", job.failure.as_slice()), ("Warnings", &job.warnings)]
        {
            if !messages.is_empty() {
                writeln!(out, "\n{title}\n  {}", messages.join("\n").replace('\n', "\n  "))?;
            }
        }
        Ok(())
    }

    fn write_steps(&self, out: &mut String) -> fmt::Result {
        let job = &self.record;
        if job.earlier_steps.is_empty() {
            return Ok(());
        }
        writeln!(out, "\nSteps, of which the rest of this report describes the last")?;
        for (number, step) in (1..).zip(job.earlier_steps.iter().chain([&StepSummary::of(job)])) {
            let took = if step.reused { "reused".to_owned() } else { micros(step.elapsed) };
            let (read, written) =
                (counted(step.records_read, "record"), count(step.records_written));
            let name = step.name.as_ref().map_or(String::new(), |name| format!(", {name}"));
            writeln!(out, "  {number:>3}{took:>12}  {read} in, {written} out{name}")?;
            step.findings.iter().try_for_each(|title| writeln!(out, "{:19}{title}", ""))?;
        }
        Ok(())
    }

    fn write_bytes(&self, out: &mut String) -> fmt::Result {
        let steps = self.steps();
        let most = steps.iter().map(|step| step.bytes).max().unwrap_or(0);
        writeln!(out, "\nWhere the bytes went")?;
        steps.iter().try_for_each(|step| {
            let bar = bar(step.bytes as f64 / most as f64);
            writeln!(out, "  {:<12}{:>9}  {bar}  {}", step.name, size(step.bytes), step.note)
        })
    }

    fn write_spread(&self, out: &mut String) -> fmt::Result {
        let job = &self.record;
        let largest = job.partitions.largest.iter().max_by_key(|partition| partition.records);
        if let Some(largest) = largest.filter(|_| job.partitions.measured > 1) {
            let mean =
                job.counter(Counter::ReduceInputRecords) / u64::from(job.reduces.tasks.max(1));
            let (records, bytes) = (counted(largest.records, "record"), size(largest.bytes));
            writeln!(out, "\nPartitions")?;
            writeln!(out, "  largest       number {}, with {records} ({bytes})", largest.number)?;
            writeln!(out, "  mean          {}", counted(mean, "record"))?;
        }
        if !job.hot_keys.is_empty() {
            writeln!(out, "\nHottest keys, estimated from samples")?;
        }
        job.hot_keys.iter().take(5).try_for_each(|hot| {
            let (share, partition) = (percent(hot.share), hot.partition);
            writeln!(out, "  {share:>5}  \"{}\" in partition {partition}", hot.key)
        })
    }

    fn write_findings(&self, out: &mut String) -> fmt::Result {
        if self.findings.is_empty() {
            return out.write_str(if self.record.failure.is_none() {
                "\nNo findings.\n"
            } else {
                ""
            });
        }
        writeln!(out, "\nFindings")?;
        self.findings.iter().try_for_each(|finding| {
            let (evidence, advice) =
                (wrapped(&finding.evidence), format!("Try: {}", finding.advice));
            writeln!(out, "  {}{evidence}{}", finding.title, wrapped(&advice))
        })
    }
}

fn bar(share: f64) -> String {
    format!("{:<1$}", "■".repeat((share * BAR_LEN).ceil() as usize), BAR_LEN as usize)
}

/// `text` as an indented paragraph that starts on a new line.
fn wrapped(text: &str) -> String {
    let (mut lines, mut len) = (String::new(), LINE_LEN);
    for word in text.split(' ') {
        if len + word.len() >= LINE_LEN {
            lines += "\n   ";
            len = 3;
        }
        lines.extend([" ", word]);
        len += 1 + word.chars().count();
    }
    lines
}
