//! `join`. The right side is the job's first input, so a key's right records reach the reducer
//! before its left ones. They are held, and the left ones are streamed past them.

use std::sync::Arc;

use overhand_job::{Job, Partitioning, Reducer, Settings, Task};
use overhand_shuffle::{Groups, Sink};
use overhand_storage::Result;
use serde::de::DeserializeOwned;

use super::input::{Record, RecordMapper, input};
use super::skipped::SkippedRecords;
use super::{JobSpec, RecordOutput, new_job};
use crate::{JoinKind, Joined, Joiner, Table};
use overhand_job::RecordBuffer;

/// The last byte of a value.
const LEFT: u8 = 0;
const RIGHT: u8 = 1;

pub(super) fn job<T: Table + DeserializeOwned>(
    spec: &JobSpec,
    settings: &Settings,
    kind: JoinKind,
) -> Result<Job> {
    let (mut left, mut right) = (spec.table::<T>(0)?, spec.table::<T>(1)?);
    let Joined { joiner, layout } = match kind {
        JoinKind::Anti => Joined { joiner: Arc::new(LeftAlone), layout: left.layout(true)? },
        _ => T::join(&mut left, &mut right, kind)?,
    };
    let tables: [Arc<dyn Table>; 2] = [Arc::new(right), Arc::new(left)];
    let inputs = tables.iter().zip([RIGHT, LEFT]);
    let inputs = inputs.map(|(table, side)| input(spec, table.clone(), Side { side, kind }));
    let skipped = SkippedRecords::new(spec, tables.to_vec());
    Ok(Job {
        partitioning: Partitioning::TotalOrder,
        reducer: Arc::new(Matcher { kind, joiner, skipped }),
        ..new_job(settings, inputs.collect(), RecordOutput::format(layout, &spec.parts))
    })
}

struct Side {
    side: u8,
    kind: JoinKind,
}

impl RecordMapper for Side {
    type State = Vec<u8>;

    fn begin(&self, _: &Task) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    #[inline]
    fn map(&self, buffer: &mut Vec<u8>, record: Record, out: &mut dyn Sink) -> Result<()> {
        let is_left = self.side == LEFT;
        let keeps_unmatched =
            self.kind == JoinKind::Outer || is_left && self.kind != JoinKind::Inner;
        if record.has_null && !keeps_unmatched {
            return Ok(());
        }
        buffer.clear();
        if is_left || self.kind != JoinKind::Anti {
            buffer.extend_from_slice(record.bytes);
        }
        buffer.push(self.side);
        if !record.has_null {
            return out.emit(record.key, buffer);
        }
        // With the side in their keys, nulls never meet, and the left ones come first.
        let value_len = buffer.len();
        buffer.extend_from_slice(record.key);
        buffer.push(self.side);
        out.emit(&buffer[value_len..], &buffer[..value_len])
    }
}

struct Matcher {
    kind: JoinKind,
    joiner: Arc<dyn Joiner>,
    skipped: SkippedRecords,
}

impl Reducer for Matcher {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let (mut rights, mut joined) = (RecordBuffer::new(task), Vec::new());
        let mut emit = |left: Option<&[u8]>, right: Option<&[u8]>| {
            joined.clear();
            self.joiner.join(left, right, &mut joined)?;
            out.emit(&[], &joined)
        };
        let mut matched = 0;
        while groups.next_group()? {
            if self.skipped.take(task, groups)? {
                continue;
            }
            let (mut has_left, mut has_right) = (false, false);
            while let Some((_, [record @ .., side])) = groups.next_value()? {
                match (*side, self.kind) {
                    (RIGHT, JoinKind::Anti) => {}
                    (_, JoinKind::Anti) if has_right => {
                        has_left = true;
                        break;
                    }
                    (RIGHT, _) => rights.push(record)?,
                    _ if has_right => rights.for_each(|right| emit(Some(record), Some(right)))?,
                    (_, JoinKind::Inner) => break,
                    _ => emit(Some(record), None)?,
                }
                (has_left, has_right) = (*side == LEFT, has_right || *side == RIGHT);
            }
            if self.kind == JoinKind::Outer && !has_left {
                rights.for_each(|right| emit(None, Some(right)))?;
            }
            if rights.has_spilled() {
                task.count_user(super::COUNTER_GROUP, "Spilled join keys", 1)?;
            }
            matched += i64::from(has_left && has_right);
            rights.clear();
        }
        task.count_user(super::COUNTER_GROUP, super::MATCHED_COUNTER, matched)
    }

    fn is_stateless(&self) -> bool {
        true
    }
}

struct LeftAlone;

impl Joiner for LeftAlone {
    fn join(&self, left: Option<&[u8]>, _: Option<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(left.unwrap_or_default());
        Ok(())
    }
}
