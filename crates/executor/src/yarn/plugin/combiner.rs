//! The job's combiner, which runs in the JVM.

use std::sync::Arc;

use overhand_formats::ifile::RecordTypes;
use overhand_shuffle::{Combiner, Groups, Result, Sink};

use super::{batch, lost_shim, repeats};
use crate::yarn::wire::{Block, Request, Wire};

/// Only one side writes at a time, so neither can be stuck on a full pipe. The JVM sends batches of
/// output, and an empty one when it wants more input or has finished.
pub struct JavaCombiner {
    pub wire: Arc<Wire>,
    pub types: RecordTypes,
    pub batch_len: usize,
    /// Whether the values that it is given end with [a count](super::repeats).
    pub takes_counts: bool,
}

impl Combiner for JavaCombiner {
    fn combine(&self, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let (mut input, mut output) = (Vec::new(), Vec::new());
        let unpack = if self.takes_counts { repeats::split_count } else { batch::once };
        self.wire.notify(Request::Combine, ()).map_err(lost_shim)?;
        loop {
            // The JVM works on one batch while the next is filled.
            batch::fill(&mut input, self.batch_len, self.types, groups, unpack)?;
            self.take_output(&mut output, out)?;
            self.wire.notify(Request::Batch, Block(&input)).map_err(lost_shim)?;
            if input.is_empty() {
                return self.take_output(&mut output, out);
            }
        }
    }
}

impl JavaCombiner {
    /// No progress can be reported during the wait, so a combiner that hangs times out.
    fn take_output(&self, output: &mut Vec<u8>, out: &mut dyn Sink) -> Result<()> {
        loop {
            self.wire.receive(|from| from.refill(output)).map_err(lost_shim)?;
            if output.is_empty() {
                return Ok(());
            }
            batch::for_each(output, self.types, |_, key, value| out.emit(key, value))?;
        }
    }
}
