//! One run of a script within a task: records go in as blocks, and come out to a sink.

use std::process::ExitStatus;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use overhand_job::settings::format_size;
use overhand_job::{Event, ScriptRun, Task, keys};
use overhand_shuffle::{Error, Result, Sink, quote};

use super::effort::Effort;
use super::process::{PIPE_SIZE, Process};
use super::pump::{Listener, Pump, Stop};
use super::stderr::{Report, Stderr};
use super::{Script, failure, launch};
use crate::replay::invitation;

/// The start of one run in this many is timed, as that delays the run a little.
const RUNS_PER_TIMED_START: u64 = 8;

/// The largest record, with room for the separators or lengths that it is printed with.
fn longest_printed(task: &Task) -> usize {
    task.shares().record_max.saturating_add(64)
}

pub struct Run<'a> {
    pump: Pump<'a>,
    output: Output<'a>,
    is_unbuffered: bool,
}

/// Where what a script prints goes.
struct Output<'a> {
    script: &'a Script,
    task: &'a Task,
    /// `None` for a reducer with no input, whose records and counters Hadoop drops.
    sink: Option<&'a mut dyn Sink>,
    stderr: Stderr,
}

impl<'a> Run<'a> {
    pub fn start(
        script: &'a Script,
        task: &'a Task,
        sink: Option<&'a mut dyn Sink>,
    ) -> Result<Self> {
        let (settings, began) = (task.settings(), Instant::now());
        let command = script.prepare(task)?;
        let is_unbuffered = script.label.may_run_python && launch::is_unbuffered(&command);
        let (process, pipes) = Process::spawn(command).map_err(|cause| {
            if overhand_storage::is_exhaustion(&cause) {
                return Error::resource(format!("run {script}"), cause);
            }
            script.cannot_start(failure::to_spawn(&cause) + &invitation(task, script.role))
        })?;
        let timeout = Some(settings.or_default(&keys::TASK_TIMEOUT)).filter(|&millis| millis > 0);
        let timeout = timeout.map(Duration::from_millis);
        let mut pump = Pump::new(process, pipes, longest_printed(task), timeout, task.cancel());
        pump.add_wait(began.elapsed());
        if script.runs.fetch_add(1, Relaxed).is_multiple_of(RUNS_PER_TIMED_START) {
            pump.time_start_up();
        }
        let stderr = Stderr::new(
            settings.or_default(&keys::REPORTER_PREFIX),
            settings.or_default(&keys::SHOW_STDERR),
        );
        Ok(Self { pump, output: Output { script, task, sink, stderr }, is_unbuffered })
    }

    /// Returns false if the script reads no more.
    pub fn feed(&mut self, block: &[u8]) -> Result<bool> {
        self.pump.feed(block, &mut self.output).map_err(|stop| self.output.explain(stop))
    }

    pub fn feed_and_clear(&mut self, block: &mut Vec<u8>) -> Result<bool> {
        let reads_on = self.feed(block);
        block.clear();
        reads_on
    }

    pub fn finish(mut self) -> Result<()> {
        let Self { pump, output, .. } = &mut self;
        let is_strict = output.task.settings().or_default(&keys::NON_ZERO_EXIT_FAILS);
        let is_failure = |status: ExitStatus| is_strict && !status.success();
        let status = pump.finish(output, is_failure).map_err(|stop| output.explain(stop))?;
        if is_failure(status) {
            return Err(Error::user(output.message(&failure::ending(status), Some(status))));
        }
        if status.code().is_none() {
            let (ending, key) = (failure::ending(status), keys::NON_ZERO_EXIT_FAILS);
            output.warn(&format!("{ending}; what it had printed is kept, as {key} is false"));
        }
        Ok(())
    }
}

/// A run that fails has taken its task's time too.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        let Effort { waited, needed, bytes, start_up } = self.pump.effort();
        let Output { script, task, .. } = self.output;
        let run = &ScriptRun {
            role: script.role.to_owned(),
            program: script.label.name.clone(),
            waited,
            needed,
            bytes,
            start_up,
            is_unbuffered: self.is_unbuffered,
        };
        task.control().report(Event::ScriptEnded { attempt: task.attempt(), run });
    }
}

impl Output<'_> {
    fn warn(&self, what: &str) {
        self.script.warn(self.task, what);
    }

    fn explain(&mut self, stop: Stop) -> Error {
        match stop {
            Stop::Silent => {
                let key = keys::TASK_TIMEOUT;
                let millis = self.task.settings().or_default(&key);
                let what = format!(
                    "neither read nor printed for {millis} ms, and was killed; raise {key}, \
                     or have it write `reporter:status:` lines to stderr"
                );
                Error::user(self.message(&what, None))
            }
            Stop::Malformed(what) => Error::invalid(self.message(&format!("printed {what}"), None)),
            Stop::Pipe(cause) => {
                Error::user(self.message(&format!("cannot be reached: {cause}"), None))
            }
            Stop::Engine(error) => error,
        }
    }

    fn message(&mut self, what: &str, status: Option<ExitStatus>) -> String {
        let folder = self.task.work_dir().unwrap_or_default();
        let stderr = failure::without_store_secrets(self.stderr.tail(), self.task);
        failure::message(self.script, what, status, &folder, &stderr)
            + &invitation(self.task, self.script.role)
    }
}

impl Listener for Output<'_> {
    fn stdout(&mut self, bytes: &[u8], is_last: bool) -> Result<usize, Stop> {
        let Some(sink) = &mut self.sink else {
            if !bytes.is_empty() {
                self.warn(
                    "printed output for an empty partition; as in Hadoop, that output is dropped",
                );
            }
            return Ok(bytes.len());
        };
        let decoded = self.script.decoder.decode(bytes, is_last, *sink)?;
        if decoded.saw_lone_cr {
            self.warn("printed a lone carriage return (CR); as in Hadoop, it ends the record");
        }
        let (rest, limit) = (&bytes[decoded.used..], self.task.shares().record_max);
        if rest.len() > longest_printed(self.task) {
            return Err(Stop::Malformed(format!(
                "a record larger than {} ({}), which starts {}; raise that setting, or check that \
                 the script ends its records",
                keys::RECORD_MAX,
                format_size(limit as u64),
                quote(rest)
            )));
        }
        if rest.len() > PIPE_SIZE {
            self.task.make_room(rest.len())?;
        }
        Ok(decoded.used)
    }

    fn stderr(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        let Self { script, task, .. } = *self;
        let is_heard = self.sink.is_some();
        let report = |report: Report| {
            match report {
                Report::Counter { group, name, amount } if is_heard => {
                    task.count_user(group, name, amount)?
                }
                Report::Counter { .. } => {}
                Report::Status(text) => task.set_status(text),
                Report::Malformed(line) => task.warn(
                    "malformed report",
                    &format!(
                        "{script} wrote {} to stderr, which is ignored; the forms are \
                         counter:GROUP,NAME,AMOUNT and status:TEXT",
                        quote(line.as_bytes())
                    ),
                ),
            }
            Ok(())
        };
        Ok(self.stderr.take(bytes, report)?)
    }

    fn lingers(&mut self) {
        self.warn(
            "has exited, but a process that it started holds its stdout open; waiting for that",
        );
    }
}
