//! `overhand.sorted`: the caller's keys and records through a [`Sorter`].

use anyhow::Result;
use overhand::__private::untyped;
use overhand::{Budget, Sorter};
use overhand_job::input::local_path;
use overhand_job::{Settings, keys};
use overhand_python::{BATCH_LEN, frames, key};
use serde_json::json;

use super::caller::Caller;
use super::message::Kind;

/// If Python could not have compared two neighbours, the records end there. The last message then
/// names the two kinds.
pub fn run(caller: &Caller, settings: &Settings, reverse: bool) -> Result<()> {
    let budget = settings.value(&keys::MEMORY).map(|bytes| Budget::new(bytes as usize));
    let mut builder = Sorter::<Vec<u8>, Vec<u8>>::builder().budget(&budget.unwrap_or_default());
    for folder in settings.value(&keys::LOCAL_DIR).unwrap_or_default() {
        builder = builder.scratch(local_path(folder)?);
    }
    let mut sorter = builder.cancel_on(&untyped::cancel(&caller.cancel)).build();
    while let (Kind::Batch, batch) = caller.receive()? {
        frames::pairs(&batch).try_for_each(|(key, record)| sorter.push(key, record))?;
    }

    let mut sorted = sorter.finish()?;
    let (mut batch, mut previous, mut current) = (Vec::new(), Vec::new(), Vec::new());
    while let Some((key, record)) = sorted.next_ref()? {
        current.clone_from(key);
        if reverse {
            key::invert(&mut current);
        }
        if let Some(kinds) = key::incomparable(&previous, &current) {
            return caller.sender.send_json(Kind::End, &json!(kinds));
        }
        std::mem::swap(&mut previous, &mut current);
        frames::append(record, &mut batch);
        if batch.len() >= BATCH_LEN {
            caller.sender.send(Kind::Batch, &batch)?;
            batch.clear();
        }
    }
    caller.sender.send(Kind::Batch, &batch)?;
    caller.sender.send(Kind::End, &[])
}
