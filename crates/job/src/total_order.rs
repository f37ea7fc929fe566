//! The cuts of a total order: read from a partition file, or chosen from a sample.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_formats::partition_file;
use overhand_shuffle::{Error, KeyOrder, Result, TotalOrder};

use crate::input::{is_remote, local_path};
use crate::{Control, Job, Plan, Shares, keys, sample};

const DEFAULT_FILE: &str = "_partition.lst";

pub(crate) fn find_cuts(job: &Job, plan: &Plan, control: &Control) -> Result<Vec<Vec<u8>>> {
    let Some(path) = file(plan)? else {
        let sample = sample::keys(job, Arc::new(plan.clone()), control)?;
        return Ok(TotalOrder::choose_cuts(&job.order, sample, plan.reduces()));
    };
    let bytes = control.disk.read(&path)?;
    let cuts =
        partition_file::read(Cursor::new(bytes), job.types.key, Shares::record_max(&plan.settings))
            .map_err(|cause| Error::io("read the partition file", &path, cause))?;
    if cuts.len() + 1 != plan.reduces() as usize {
        return Err(Error::invalid(format!(
            "the partition file {} has {} keys, but {} reducers need {}",
            path.display(),
            cuts.len(),
            plan.reduces(),
            plan.reduces() - 1
        )));
    }
    TotalOrder::new(job.order.clone(), &cuts).map_err(|error| {
        Error::invalid(format!("in the partition file {}, {error}", path.display()))
    })?;
    Ok(cuts)
}

pub(crate) fn partitioner(job: &Job, plan: &Plan) -> Result<TotalOrder> {
    // Hadoop looks text up in byte order whatever the job's order, unless it is told not to. That
    // can only mean something for cuts that are in byte order, and it never applies to a sample.
    let is_natural = job.types.key.sorts_as_bytes()
        && plan.settings.or_default(&keys::TOTAL_ORDER_NATURAL)
        && plan.cuts.is_sorted()
        && file(plan)?.is_some();
    TotalOrder::new(if is_natural { KeyOrder::Bytes } else { job.order.clone() }, &plan.cuts)
}

fn file(plan: &Plan) -> Result<Option<PathBuf>> {
    match plan.settings.value(&keys::TOTAL_ORDER_PATH) {
        Some(path) if is_remote(&path) => Ok(Some(path)),
        Some(path) => local_path(path).map(Some),
        None => Ok(Path::new(DEFAULT_FILE).exists().then(|| DEFAULT_FILE.into())),
    }
}
