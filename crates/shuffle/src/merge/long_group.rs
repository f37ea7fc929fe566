//! A group that is longer than what a merge has loaded, such as a hot key's.
//!
//! Its reducer reads it straight from the inputs, and no later range can be cut meanwhile. If that
//! reducer is slow, the idle threads move the rest of the group to scratch files, and go on.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::block_reader::BlockReader;
use super::limits::Layout;
use super::loaded_input::LoadedInput;
use super::lock::lock;
use super::span::{Span, Spans};
use crate::run::data::DataWriter;
use crate::run::writer::{RunWriter, SegmentSink};
use crate::{Error, ErrorKind, Result, Segment, Shuffle, Sink};

/// A reducer that takes more bytes than this in a second ends about as soon as a copy would.
const QUICK_REDUCER: f64 = 256e6;

pub(super) struct LongGroup {
    key: Vec<u8>,
    is_prefix: bool,
    /// The inputs that may have records of the group, in order.
    pub inputs: Vec<usize>,
    /// Where the rest of each one's records are.
    rests: Vec<Mutex<Rest>>,
    /// For the copies, which no counter sees.
    shuffle: Shuffle,
    block_len: usize,
    started: Instant,
    blocks_read: AtomicU64,
}

enum Rest {
    /// With the last record that the reducer was given.
    InInput(Option<Span>),
    /// A copy starts with the reducer's last record, if any, since each key is coded against the one before.
    Copied {
        copy: Segment,
        repeats_last: bool,
    },
    Reading(Box<BlockReader>),
    Lost(Error),
    Ended,
}

impl LongGroup {
    pub fn new(shuffle: &Shuffle, key: Vec<u8>, inputs: Vec<usize>, block_len: usize) -> Self {
        Self {
            key,
            is_prefix: shuffle.grouping.is_some(),
            rests: inputs.iter().map(|_| Mutex::new(Rest::InInput(None))).collect(),
            inputs,
            shuffle: Shuffle { tally: Arc::default(), codec: None, ..shuffle.clone() },
            block_len,
            started: Instant::now(),
            blocks_read: AtomicU64::new(0),
        }
    }

    /// The reducer's next records from `input`, which is number `part` of the group's.
    pub fn next_span(&self, part: usize, input: &Mutex<LoadedInput>) -> Result<Option<Span>> {
        let mut rest = lock(&self.rests[part]);
        let (mut reader, skipped) = match std::mem::replace(&mut *rest, Rest::Ended) {
            Rest::InInput(last) => {
                drop(last);
                let Some(span) = self.take(&mut lock(input))? else { return Ok(None) };
                let last =
                    Span { block: span.block.clone(), rows: span.rows.end - 1..span.rows.end };
                *rest = Rest::InInput(Some(last));
                self.blocks_read.fetch_add(1, Relaxed);
                return Ok(Some(span));
            }
            Rest::Copied { copy, repeats_last } => {
                let layout = Layout { block_len: self.block_len, inner_merges: None };
                let reader = BlockReader::all(&self.shuffle, &[copy], layout)?.remove(0);
                (Box::new(reader), usize::from(repeats_last))
            }
            Rest::Reading(reader) => (reader, 0),
            Rest::Lost(error) => return Err(error),
            Rest::Ended => return Ok(None),
        };
        let span = match reader.next_span()? {
            Some(span) if span.rows.len() == skipped => reader.next_span()?,
            span => {
                span.map(|span| Span { rows: span.rows.start + skipped..span.rows.end, ..span })
            }
        };
        if span.is_some() {
            *rest = Rest::Reading(reader);
        }
        Ok(span)
    }

    pub fn is_slow(&self) -> bool {
        let bytes = self.blocks_read.load(Relaxed) as f64 * self.block_len as f64;
        bytes < QUICK_REDUCER * self.started.elapsed().as_secs_f64()
    }

    /// Moves what is left of the group out of the merge's inputs. False if there is nowhere to put it.
    pub fn set_aside(&self, inputs: &[Mutex<LoadedInput>], segments: &[Segment]) -> bool {
        // The reducer starts at the first part. Other threads may be at work on any.
        let parts = || self.rests.iter().zip(&self.inputs).rev();
        let free = parts().filter_map(|(rest, &input)| Some((rest.try_lock().ok()?, input)));
        free.chain(parts().map(|(rest, &input)| (lock(rest), input))).all(|(mut rest, input)| {
            let Rest::InInput(last) = &mut *rest else { return !matches!(*rest, Rest::Lost(_)) };
            let Ok(file) = DataWriter::on_disk(&self.shuffle.scratch, "group.out") else {
                return false;
            };
            let (last, segment) = (last.take(), &segments[input]);
            // A panic must not leave a group that seems whole.
            *rest = Rest::Lost(ErrorKind::Cancelled.into());
            *rest = self
                .copy(last, &mut lock(&inputs[input]), segment, file)
                .unwrap_or_else(Rest::Lost);
            !matches!(*rest, Rest::Lost(_))
        })
    }

    fn copy(
        &self,
        last: Option<Span>,
        input: &mut LoadedInput,
        segment: &Segment,
        file: DataWriter,
    ) -> Result<Rest> {
        let write = |span: Span, out: &mut SegmentSink| {
            span.rows.into_iter().try_for_each(|row| {
                let (key, value) = span.block.record(row);
                match segment.tagged {
                    true => out.emit_joined(key, value, &span.block.tag(row).to_ne_bytes()),
                    false => out.emit(key, value),
                }
            })
        };
        let repeats_last = last.is_some();
        let writer = RunWriter::new(&self.shuffle, file, RunWriter::BUFFER_LEN as u64);
        let copy = writer.lone_segment(segment.maps.clone(), segment.tagged, |out| {
            last.map_or(Ok(()), |last| write(last, out))?;
            while let Some(span) = self.take(input)? {
                write(span, out)?;
            }
            Ok(())
        })?;
        Ok(Rest::Copied { copy, repeats_last })
    }

    fn take(&self, input: &mut LoadedInput) -> Result<Option<Span>> {
        input.fill()?;
        let key = self.key.as_slice();
        Ok(input.take(|other| if self.is_prefix { other.starts_with(key) } else { other == key }))
    }
}
