//! `sort`: the key fields are the key, and the record is the value.

use std::sync::Arc;

use overhand_job::{Job, Partitioning, Reducer, Settings, Task};
use overhand_shuffle::{Groups, Sink};
use overhand_storage::Result;

use super::input::{Record, RecordMapper, input};
use super::skipped::SkippedRecords;
use super::{JobSpec, RecordOutput, new_job};
use crate::Table;

pub(super) fn job(spec: &JobSpec, settings: &Settings, table: Arc<dyn Table>) -> Result<Job> {
    let output = RecordOutput::format(table.layout(true)?, &spec.parts);
    Ok(Job {
        partitioning: Partitioning::TotalOrder,
        reducer: Arc::new(InKeyOrder(SkippedRecords::new(spec, vec![table.clone()]))),
        ..new_job(settings, vec![input(spec, table, ByKeyFields)], output)
    })
}

struct ByKeyFields;

impl RecordMapper for ByKeyFields {
    type State = ();

    fn begin(&self, _: &Task) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn map(&self, (): &mut (), record: Record, out: &mut dyn Sink) -> Result<()> {
        out.emit(record.key, record.bytes)
    }
}

/// The reducer that writes every record that is not broken.
pub(super) struct InKeyOrder(pub SkippedRecords);

impl Reducer for InKeyOrder {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        if groups.next_group()? {
            self.0.take(task, groups)?;
        }
        while let Some((_, record)) = groups.next_record()? {
            out.emit(&[], record)?;
        }
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        true
    }
}
