//! A mapper, combiner or reducer that is a child process.

mod arguments;
pub mod command;
mod effort;
mod environment;
mod failure;
mod label;
mod launch;
mod process;
mod program;
mod protocol;
mod pump;
mod rerun;
mod run;
mod stderr;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use overhand_job::input::RecordReader;
use overhand_job::{Mapper, Reducer, Settings, Task, keys};
use overhand_shuffle::{Error, Groups, Result, Sink};

use crate::Types;
pub use arguments::arguments;
pub use environment::cut_variable;
use label::Label;
pub use launch::{Shared, named_files};
pub use process::Process;
pub use protocol::{Decoder, Encoder, Protocol};
use run::Run;

/// Records are gathered into blocks of about this size for the pipe.
const BLOCK_LEN: usize = 64 << 10;

/// What a child costs us: six ends of pipes, or later three, a tether and its exit; and its program.
const DESCRIPTORS: usize = 7;

/// The most descriptors that one task holds for its scripts. A map may run its combiner as well.
pub fn open_files(settings: &Settings) -> usize {
    let has = |command| usize::from(settings.is_set(command));
    let main = has(&keys::MAP_COMMAND).max(has(&keys::REDUCE_COMMAND));
    (main + has(&keys::COMBINE_COMMAND)) * DESCRIPTORS
}

#[derive(Clone)]
pub struct Script {
    /// "mapper", "combiner" or "reducer".
    role: &'static str,
    command: String,
    /// The command's words, of which there is at least one.
    words: Vec<String>,
    label: Label,
    encoder: Encoder,
    decoder: Decoder,
    shared: Arc<Shared>,
    /// How many times this process has started the script.
    runs: Arc<AtomicU64>,
}

/// A combiner or a reducer, with the types that it reads.
pub struct ReduceScript(pub Script, pub Types);

impl Script {
    pub fn new(
        role: &'static str,
        command: String,
        (encoder, decoder): (Encoder, Decoder),
        shared: Arc<Shared>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let words = command::split(&command);
        if words.is_empty() {
            return Err(Error::invalid(format!("the {role}'s command is empty")));
        }
        let label = Label::new(&words, &shared.shipment);
        let script =
            Self { role, command, words, label, encoder, decoder, shared, runs: Arc::default() };
        warnings.extend(command::shell_syntax(&script.command).map(|word| {
            let better = command::through_shell(&script.command);
            format!(
                "{script} runs without a shell, as in Hadoop, so `{word}` is an ordinary word; \
                 for a shell, make the command {better}"
            )
        }));
        Ok(script)
    }

    pub fn output_types(&self) -> Types {
        self.decoder.types()
    }

    /// Adds a record to `block`, and feeds that once it is full. False if the script reads no more.
    #[inline(always)]
    fn send(
        &self,
        types: Types,
        record: (&[u8], &[u8]),
        block: &mut Vec<u8>,
        run: &mut Run,
    ) -> Result<bool> {
        let (key, value) = record;
        if key.len() + value.len() > BLOCK_LEN {
            return self.send_long(types, record, block, run);
        }
        self.encoder.append(types, key, value, block);
        if block.len() < BLOCK_LEN { Ok(true) } else { run.feed_and_clear(block) }
    }

    #[cold]
    fn send_long(
        &self,
        types: Types,
        record: (&[u8], &[u8]),
        block: &mut Vec<u8>,
        run: &mut Run,
    ) -> Result<bool> {
        run.feed_and_clear(block)?;
        let pieces = self.encoder.pieces(types, record.0, record.1);
        pieces.iter().try_fold(true, |_, piece| run.feed(piece))
    }

    /// Warns, once a job, of something that the script does.
    fn warn(&self, task: &Task, what: &str) {
        let text = format!("{self} {what}");
        task.warn(&text, &text);
    }

    fn warn_of_unread_input(&self, task: &Task) {
        self.warn(task, "ended without reading all of its input; what it printed is kept");
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} `{}`", self.role, self.command)
    }
}

impl Mapper for Script {
    fn is_native(&self) -> bool {
        false
    }

    fn map(&self, task: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()> {
        let mut run = Run::start(self, task, Some(out))?;
        let mut block = Vec::new();
        if let Some(lines) =
            input.as_lines().filter(|_| self.encoder.protocol == Protocol::ValueOnly)
        {
            while let Some(block) = lines.next_lines()?
                && run.feed(block)?
            {}
        } else {
            let types = input.types();
            while let Some((key, value)) = input.next()? {
                if !self.send(types, (key, value), &mut block, &mut run)? {
                    break;
                }
            }
        }
        run.feed(&block)?;
        run.finish()?;
        // The rest is still read, so that counters and checksums do not depend on timing.
        let sent = input.records_read();
        while input.next()?.is_some() {}
        if input.records_read() > sent {
            self.warn_of_unread_input(task);
        }
        Ok(())
    }
}

impl Reducer for ReduceScript {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let Self(script, types) = self;
        let mut run = Run::start(script, task, (!groups.is_empty()?).then_some(out))?;
        let mut block = Vec::new();
        while let Some((key, value)) = groups.next_record()? {
            if !script.send(*types, (key, value), &mut block, &mut run)? {
                break;
            }
        }
        run.feed(&block)?;
        run.finish()?;
        if groups.next_record()?.is_some() {
            script.warn_of_unread_input(task);
        }
        Ok(())
    }
}
