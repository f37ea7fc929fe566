//! The report as text, for a terminal.

use std::fmt::{self, Write};

use crate::text::{count, counted, micros, percent, printable_lines, ratio, size};
use crate::{Report, Spender};

const BAR_LEN: f64 = 20.0;
const LINE_LEN: usize = 96;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        self.write_outcome(&mut text)?;
        self.write_steps(&mut text)?;
        self.write_time(&mut text)?;
        self.write_bytes(&mut text)?;
        self.write_spread(&mut text)?;
        self.write_findings(&mut text)?;
        if let Some(note) = self.note_on_hidden() {
            writeln!(text, "{}", wrapped(&note, 0))?;
        }
        // The record may not be one that we wrote.
        f.write_str(&printable_lines(&text))
    }
}

impl Report {
    /// Where the time went, in one line. `None` if the record cannot tell.
    pub fn time_in_brief(&self) -> Option<String> {
        let parts = self.time.iter().map(|part| {
            let (first, rest) = part.name.split_at_checked(1).unwrap_or_default();
            format!(
                "{}{rest} {}",
                first.to_lowercase(),
                percent(ratio(part.time, self.record.elapsed))
            )
        });
        (!self.time.is_empty()).then(|| parts.collect::<Vec<_>>().join(", "))
    }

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
        let steps = self.pipeline();
        if steps.is_empty() {
            return Ok(());
        }
        writeln!(out, "\nSteps, of which the rest of this report describes the last")?;
        for (number, step) in (1..).zip(steps) {
            let took = if step.reused { "reused".to_owned() } else { micros(step.elapsed) };
            let (read, written) =
                (counted(step.records_read, "record"), count(step.records_written));
            let name = step.name.as_ref().map_or(String::new(), |name| format!(", {name}"));
            writeln!(out, "  {number:>3}{took:>12}  {read} in, {written} out{name}")?;
            step.findings.iter().try_for_each(|title| writeln!(out, "{:19}{title}", ""))?;
        }
        Ok(())
    }

    fn write_time(&self, out: &mut String) -> fmt::Result {
        if !self.time.is_empty() {
            writeln!(out, "\nWhere the time went")?;
        }
        self.time.iter().try_for_each(|part| {
            let bar = bar(ratio(part.time, self.record.elapsed));
            let (name, program) = part.name.split_once(' ').unwrap_or((&part.name, ""));
            let note = match part.spender {
                Spender::Script => format!("{program}: {}", part.note),
                Spender::Engine | Spender::Waiting => part.note.clone(),
            };
            let row = format!("  {:<10}{:>11}  {bar}  ", name.to_lowercase(), micros(part.time));
            writeln!(out, "{row}{}", wrapped(&note, row.chars().count()).trim_start())
        })
    }

    fn write_bytes(&self, out: &mut String) -> fmt::Result {
        let steps = self.flow();
        let most = steps.iter().map(|step| step.bytes).max().unwrap_or(0);
        let whose = if self.record.failure.is_some() { ", in the tasks that finished" } else { "" };
        writeln!(out, "\nWhere the bytes went{whose}")?;
        steps.iter().try_for_each(|step| {
            let bar = bar(step.bytes as f64 / most as f64);
            writeln!(out, "  {:<12}{:>9}  {bar}  {}", step.name, size(step.bytes), step.note)
        })
    }

    fn write_spread(&self, out: &mut String) -> fmt::Result {
        let (job, partitions) = (&self.record, &self.record.partitions);
        let largest = partitions.largest.iter().max_by_key(|partition| partition.records);
        let largest = largest.filter(|_| partitions.measured > 1);
        if largest.is_some() || !partitions.failed.is_empty() {
            writeln!(out, "\nPartitions")?;
            if partitions.measured < job.reduces.tasks {
                let [measured, all] =
                    [partitions.measured, job.reduces.tasks].map(|it| count(it.into()));
                writeln!(out, "  measured      {measured} of {all}")?;
            }
        }
        for failed in partitions.failed.iter().take(5) {
            let bytes =
                (failed.bytes > 0).then(|| format!(", with {} to merge", size(failed.bytes)));
            writeln!(out, "  failed        number {}{}", failed.number, bytes.unwrap_or_default())?;
        }
        if let Some(largest) = largest {
            let (records, bytes) = (counted(largest.records, "record"), size(largest.bytes));
            writeln!(out, "  largest       number {}, with {records} ({bytes})", largest.number)?;
            let mean = partitions.records / u64::from(partitions.measured);
            writeln!(out, "  mean          {}", counted(mean, "record"))?;
        }
        let tables =
            [("Hottest keys", &job.hot_keys), ("Commonest partitioning fields", &job.hot_groups)];
        for (title, keys) in tables.into_iter().filter(|(_, keys)| !keys.is_empty()) {
            writeln!(out, "\n{title}, estimated from samples")?;
            for hot in keys.iter().take(5) {
                writeln!(
                    out,
                    "  {:>5}  \"{}\" in partition {}",
                    percent(hot.share),
                    hot.key,
                    hot.partition
                )?;
            }
        }
        Ok(())
    }

    fn write_findings(&self, out: &mut String) -> fmt::Result {
        if !self.findings.is_empty() {
            writeln!(out, "\nFindings")?;
        }
        for finding in &self.findings {
            let advice = wrapped(&format!("Try: {}", finding.advice), 4);
            writeln!(out, "  {}{}{advice}", finding.title, wrapped(&finding.evidence, 4))?;
        }
        if !self.checks.is_empty() {
            write!(out, "\n{}", if self.findings.is_empty() { "Checked" } else { "Also checked" })?;
            for check in &self.checks {
                out.write_str(
                    &wrapped(&format!("{}: {}", check.subject, check.result), 4)
                        .replacen("  ", "", 1),
                )?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

fn bar(share: f64) -> String {
    format!("{:<1$}", "■".repeat((share * BAR_LEN).ceil() as usize), BAR_LEN as usize)
}

/// `text` as an indented paragraph that starts on a new line.
fn wrapped(text: &str, indent: usize) -> String {
    let (mut lines, mut len) = (String::new(), LINE_LEN);
    for word in text.split(' ') {
        if len + word.len() >= LINE_LEN {
            lines += &format!("\n{:indent$}{word}", "");
            len = indent;
        } else {
            lines.extend([" ", word]);
        }
        len += 1 + word.chars().count();
    }
    lines
}
