//! Runs a job on threads of this process.

use std::sync::Arc;

use overhand_job::keys::{self, TransportKind};
use overhand_job::{Control, Event, Job, Plan, Reused, Side, Site, Staging};
use overhand_shuffle::Result;

use crate::exchange::{Exchange, Route};
use crate::schedule::{Done, Schedule};
use crate::{Outcome, threads};

pub(crate) fn run(job: &Job, control: &Control) -> Result<Outcome> {
    Staging::check_output(&job.output.folder)?;
    let plan = Arc::new(Plan::new(job, control)?);
    let transport = plan.settings.or_default(&keys::SHUFFLE_TRANSPORT);
    let site = Site::new(job, plan.clone(), transport == TransportKind::Auto, control)?;
    let route = match transport {
        TransportKind::Auto => Route::InPlace,
        TransportKind::Files => Route::Files,
        #[cfg(feature = "cluster")]
        TransportKind::Http => Route::Http(crate::http::Endpoint::on_loopback(&site)?),
        #[cfg(not(feature = "cluster"))]
        TransportKind::Http => return Err(crate::needs_cluster("the shuffle over HTTP")),
    };
    let exchange = Exchange::new(&site, route, None)?;
    let staging = Staging::create(&plan, &control.disk)?;
    control.report(Event::JobStarted(&plan));

    let finished = staging.resume(job, &plan, control).and_then(|reused| {
        let done = run_tasks(&site, &staging, exchange, reused)?;
        staging.commit(&plan, &done.outputs, &done.counters, control)?;
        Ok(done.counters)
    });
    let counters = finished.inspect_err(|error| staging.abandon(error, control))?;
    Ok(Outcome { plan, counters })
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
