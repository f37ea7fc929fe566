//! A pipeline's records in files of our own, for the caller to iterate over, or for a second pass.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use overhand::__private::untyped::{self, task_error};
use overhand::{Dataset, Pipeline};
use overhand_formats::Writable;
use overhand_job::Settings;
use overhand_job::input::{self, InputFormat, Piece, ReadContext, SequenceInput, escape_glob};
use overhand_job::output::OutputFormat;
use overhand_python::frames;
use overhand_storage::{Cancel, Disk};

use super::batch::Batch;

pub fn write(records: Dataset<Batch>, folder: PathBuf) -> Pipeline {
    let format = OutputFormat::sequence((Writable::Text, Writable::Text), &Settings::new());
    untyped::write(records, (folder, format), Settings::new(), |batch, out| {
        frames::split(&batch.frames).try_for_each(|record| out.emit((), record))
    })
}

pub fn dataset(folder: &Path) -> Dataset<Batch> {
    let format = |_: &Settings| Arc::new(SequenceInput::Typed) as _;
    untyped::read(vec![escape_glob(folder)], format, |reader, out| {
        let mut batch = Batch::default();
        while let Some((_, record)) = reader.next().map_err(task_error)? {
            batch.push(record, out)?;
        }
        batch.finish(out)
    })
}

/// Reads the records in this thread.
pub fn for_each(
    folder: &Path,
    (disk, cancel): (&Disk, &Cancel),
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let cancel = cancel.clone();
    let context = ReadContext {
        disk: disk.clone(),
        progress: Arc::new(move |_| cancel.check()),
        // The job has had its own limit on the size of records.
        record_max: usize::MAX,
        ..ReadContext::default()
    };
    for file in input::list(&[escape_glob(folder)], &Settings::new(), disk)? {
        let mut part = SequenceInput::Typed.open(&Piece::whole(&file).into(), &context)?;
        while let Some((_, record)) = part.next()? {
            visit(record)?;
        }
    }
    Ok(())
}
