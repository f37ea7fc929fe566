//! A process that Slurm has started for a job.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_job::{Control, Job, Plan, Site, Stored};
use overhand_shuffle::{Disk, Error, Result};

use super::allocation::node;
use super::arrays::element;
use super::grant;
use super::outbox::Outbox;
use super::work_order::{self, Work, WorkOrder};
use super::worker_context::{WorkerContext, not_visible};
use crate::cluster_worker::{ClusterWorker, cancel_on_signals};
use crate::placement;

pub struct SlurmWorker {
    order_path: PathBuf,
    order: WorkOrder,
    plan: Arc<Plan>,
    warnings: Vec<String>,
}

impl SlurmWorker {
    pub fn new(order_path: &Path) -> Result<Self> {
        let order_path = order_path.to_owned();
        let order: WorkOrder = load(&order_path)?;
        let (program, stamp) = work_order::this_program()?;
        if stamp != order.program {
            let program = program.display();
            return Err(Error::invalid(format!("{program} has changed since the job began")));
        }
        let mut plan: Plan = load(&order_path.with_file_name(work_order::PLAN))?;
        plan.settings = plan.settings.placed(placement::SLURM);
        plan.settings.extend(super::commands::inherited_secrets());
        let warnings = grant::fit(&mut plan.settings);
        Ok(Self { order_path, order, plan: Arc::new(plan), warnings })
    }
}

impl ClusterWorker for SlurmWorker {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn run(self: Box<Self>, job: &Job) -> Result<()> {
        let (outbox, forwarder) = Outbox::new();
        let mut control = Control::default().observed_by(outbox.clone());
        control.cancel = cancel_on_signals()?;
        let control = control.with_stores(&self.plan.settings);
        self.warnings.iter().for_each(|text| control.warn(text, text));
        let site = Site::new(job, self.plan, false, &control)?;
        let context = WorkerContext { order_path: &self.order_path, control: &control, outbox };
        match &self.order.work {
            Work::Array(work) => element::run(site, &context, forwarder, work),
            Work::Step(work) => node::run(site, &context, forwarder, work),
        }
    }
}

/// Does not wait for the file, because the script that starts a worker has waited for its folder.
fn load<T: Stored>(path: &Path) -> Result<T> {
    T::load(&Disk::default(), path)?.ok_or_else(|| not_visible(path))
}
