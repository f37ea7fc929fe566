//! A process that Slurm has started for a job.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use overhand_job::{Control, Job, Manifest, Plan, Site, Staging, Stored};
use overhand_shuffle::{Disk, Error, Result};

use super::orders::{self, Orders, Work};
use super::relay::Outbox;
use super::{VISIBLE_WITHIN, element, grant, node, wait_for};
use crate::placement;
use crate::runner::TaskUpdate;
use crate::worker::{Duty, cancel_on_signals};

pub struct Worker {
    orders_path: PathBuf,
    orders: Orders,
    plan: Arc<Plan>,
    warnings: Vec<String>,
}

impl Worker {
    pub fn new(orders_path: &Path) -> Result<Self> {
        let orders_path = orders_path.to_owned();
        let orders: Orders = load(&orders_path)?;
        let (program, stamp) = orders::this_program()?;
        if stamp != orders.program {
            let program = program.display();
            return Err(Error::invalid(format!("{program} has changed since the job began")));
        }
        let mut plan: Plan = load(&orders_path.with_file_name(orders::PLAN))?;
        plan.settings = plan.settings.placed(placement::SLURM);
        let warnings = grant::fit(&mut plan.settings);
        Ok(Self { orders_path, orders, plan: Arc::new(plan), warnings })
    }
}

impl Duty for Worker {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn run(self: Box<Self>, job: &Job) -> Result<()> {
        let (outbox, courier) = Outbox::new();
        let mut control = Control::default().observed_by(outbox.clone());
        control.cancel = cancel_on_signals()?;
        self.warnings.iter().for_each(|text| control.warn(text, text));
        let site = Site::new(job, self.plan, false, &control)?;
        let post = Post { orders_path: &self.orders_path, control: &control, outbox };
        match &self.orders.work {
            Work::Array(work) => element::run(site, &post, courier, work),
            Work::Step(work) => node::run(site, &post, courier, work),
        }
    }
}

/// What both kinds of worker have.
pub(super) struct Post<'a> {
    pub orders_path: &'a Path,
    pub control: &'a Control,
    pub outbox: Outbox,
}

impl Post<'_> {
    /// Where maps leave their outputs on the shared file system.
    pub fn shared_outputs(&self) -> Option<PathBuf> {
        self.orders_path.ancestors().nth(2).map(|job_folder| job_folder.join("maps"))
    }

    /// Makes a successful attempt its task's, unless another attempt was first.
    pub fn publish(&self, staging: &Staging, news: TaskUpdate) -> TaskUpdate {
        let TaskUpdate::Succeeded { attempt, manifest, host, run_time } = news else { return news };
        match self.first_manifest(staging, manifest) {
            Ok(manifest) => TaskUpdate::Succeeded { attempt, manifest, host, run_time },
            Err(error) => TaskUpdate::Failed { attempt, error },
        }
    }

    fn first_manifest(&self, staging: &Staging, ours: Manifest) -> Result<Manifest> {
        let Control { disk, cancel, .. } = self.control;
        // Slurm signals the scripts too, and one that ends quietly may have left half an output.
        cancel.check()?;
        let path = staging.manifest_path(ours.attempt);
        if let Some(published) = staging.publish(&ours, cancel)? {
            return Ok(published);
        }
        wait_for(Instant::now() + VISIBLE_WITHIN, cancel, || Manifest::load(disk, &path))?
            .ok_or_else(|| not_visible(&path))
    }
}

/// The script that starts a worker has waited for its folder to show.
fn load<T: Stored>(path: &Path) -> Result<T> {
    T::load(&Disk::default(), path)?.ok_or_else(|| not_visible(path))
}

pub(super) fn not_visible(path: &Path) -> Error {
    Error::invalid(format!(
        "cannot find {}: the job is over, or this folder is not on a shared file system",
        path.display()
    ))
}
