//! Runs a job on threads of this process.

use std::sync::Arc;

use overhand_job::keys::{self, TransportKind};
use overhand_job::{Control, Job, Placement, Plan, Reused, Side, Site, Staging};
use overhand_shuffle::Result;

use crate::exchange::{Exchange, Route};
use crate::finished::Done;
use crate::lifecycle::Executor;
use crate::schedule::Schedule;
use crate::{folders, threads};

pub(crate) struct Local;

impl Executor for Local {
    const PLACEMENT: Placement = Placement::IN_PROCESS;

    type Committer = Staging;
    type Staged<'a> = (Site<'a>, Route);

    fn plan(&self, job: &Job, control: &Control) -> Result<Plan> {
        folders::check(job, &control.disk)?;
        let mut plan = Plan::new(job, control)?;
        plan.group_splits(job);
        Ok(plan)
    }

    fn committer(&self, plan: &Plan, control: &Control) -> Result<Staging> {
        Staging::create(plan, &control.disk)
    }

    fn stage<'a>(
        &self,
        job: &'a Job,
        plan: &Arc<Plan>,
        control: &Control,
    ) -> Result<Self::Staged<'a>> {
        let transport = plan.settings.or_default(&keys::SHUFFLE_TRANSPORT);
        let site = Site::new(job, plan.clone(), transport == TransportKind::Auto, control)?;
        let route = match transport {
            TransportKind::Auto => Route::InPlace,
            TransportKind::Files => Route::Files,
            #[cfg(feature = "cluster")]
            TransportKind::Http => Route::Http(crate::http::Endpoint::on_loopback(&site)?),
            #[cfg(not(feature = "cluster"))]
            TransportKind::Http => return Err(needs_cluster("the shuffle over HTTP")),
        };
        Ok((site, route))
    }

    fn run(
        &self,
        (site, route): Self::Staged<'_>,
        staging: &Staging,
        reused: Reused,
        _: &Control,
    ) -> Result<Done> {
        run_tasks(&site, staging, Exchange::new(&site, route, None)?, reused)
    }
}

fn run_tasks(site: &Site, staging: &Staging, exchange: Exchange, reused: Reused) -> Result<Done> {
    let discard = |map| exchange.discard(map);
    let mut schedule = Schedule::new(site.plan(), exchange.is_in_place(), &discard);
    for manifest in reused {
        let manifest = manifest?;
        if manifest.attempt.side == Side::Map {
            exchange.adopt(&manifest)?;
        }
        let host = exchange.host(manifest.attempt);
        schedule.reuse(manifest, host)?;
    }
    let mut schedule = threads::run(site, staging, &exchange, schedule)?;
    schedule.counters.merge(&exchange.counters())?;
    exchange.clear();
    schedule.finish()
}

#[cfg(not(feature = "cluster"))]
pub(crate) fn needs_cluster(what: &str) -> overhand_shuffle::Error {
    let text = format!("{what} needs the `cluster` feature of the overhand crate");
    overhand_shuffle::Error::invalid(text)
}
