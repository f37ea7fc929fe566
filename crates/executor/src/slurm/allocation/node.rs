//! A worker in an allocation. It runs the attempts that it is sent, keeps its maps' outputs on its
//! own disks, and serves them.

use std::env;
use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use overhand_job::{Counters, Side, Site, Staging, Task, keys};
use overhand_shuffle::{Error, Result};
use overhand_transport::http::Secret;
use overhand_transport::{Completion, CompletionLog};

use super::connection::{self, Role};
use crate::exchange::{Exchange, Route};
use crate::http::Endpoint;
use crate::runner::{AttemptRunner, TaskUpdate};
use crate::running::{Running, cannot_start};
use crate::slurm::message::{Command, Message};
use crate::slurm::outbox::Forwarder;
use crate::slurm::visibility;
use crate::slurm::wait::VISIBLE_WITHIN;
use crate::slurm::work_order::{SECRET, StepWork};
use crate::slurm::worker_context::WorkerContext;

const HEARTBEAT_EVERY: Duration = Duration::from_secs(1);

pub fn run(
    site: Site,
    context: &WorkerContext,
    forwarder: Forwarder,
    work: &StepWork,
) -> Result<()> {
    let secret = Secret::load(&context.order_path.with_file_name(SECRET))?;
    let submitter = match env::var("SLURM_LAUNCH_NODE_IPADDR") {
        Ok(address) if !work.is_on_one_machine => address,
        _ => Ipv4Addr::LOCALHOST.to_string(),
    };
    let (sender, mut commands) = TcpStream::connect((submitter.as_str(), work.port))
        .and_then(|stream| connection::open(stream, Role::Worker, &secret, None))
        .map_err(|cause| Error::io("reach the submitter at", submitter.as_ref(), cause))?;

    let send = |messages: &[Message], is_due| {
        if context.control.cancel.is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        sender.send(if is_due && messages.is_empty() { &[Message::Heartbeat] } else { messages })
    };
    thread::scope(|scope| {
        // If sending fails, closing the connection wakes the thread that waits for commands.
        scope.spawn(|| {
            forwarder
                .forward(context.control, HEARTBEAT_EVERY, send)
                .inspect_err(|_| sender.close())
        });
        let counters = serve(&site, context, work, secret, &mut commands);
        drop(site);
        context.outbox.send(Message::Finished(counters.as_ref().cloned().unwrap_or_default()));
        counters.map(drop)
    })
}

/// Obeys commands until `Finish`, or until the submitter is gone.
fn serve(
    site: &Site,
    context: &WorkerContext,
    work: &StepWork,
    secret: Secret,
    commands: &mut connection::Receiver,
) -> Result<Counters> {
    let node = env::var("SLURMD_NODENAME").unwrap_or_default();
    let (exchange, host) = if work.shares_outputs {
        (&Exchange::new(site, Route::Files, context.shared_outputs())?, None)
    } else {
        let endpoint = start_server(site, work, &node, secret)?;
        let host = Some(endpoint.host.clone());
        (&Exchange::new(site, Route::Http(endpoint), None)?, host)
    };
    context.outbox.send(Message::Ready { node, host, slots: site.shares().slots });

    let staging = &Staging::of(site.plan(), &context.control.disk);
    let (log, send) = (&CompletionLog::default(), &|update| context.outbox.send(update));
    let run = move |task: Task| {
        // A map whose output would die with this node gets no manifest.
        let is_lasting = work.shares_outputs
            || task.attempt().side == Side::Reduce
            || site.plan().reduces() == 0;
        let update = AttemptRunner { task, log, send }.run(exchange);
        send(if is_lasting { context.publish(staging, update) } else { update });
    };
    let shows = |map| {
        !work.shares_outputs
            || exchange.files(map).is_none_or(|files| visibility::are_visible(&files))
    };
    thread::scope(|scope| {
        let (offer, offered) = mpsc::channel();
        scope.spawn(move || visibility::offer_maps(offered, shows, VISIBLE_WITHIN, log));
        let mut running = Running::default();
        loop {
            match commands.receive() {
                Ok(Command::Start(attempt)) => {
                    let task = site.task(attempt, staging.attempt_folder(attempt));
                    running.add(&task);
                    if let Err(cause) =
                        thread::Builder::new().spawn_scoped(scope, move || run(task))
                    {
                        send(TaskUpdate::Failed { attempt, error: cannot_start(cause) });
                    }
                }
                Ok(Command::Stop(attempt)) => running.end(attempt),
                Ok(Command::Expect(map)) => site.expect_output(&map),
                Ok(Command::Log(completion)) => {
                    if let Completion::Obsolete(map) = completion
                        && !work.shares_outputs
                    {
                        exchange.discard(map);
                    }
                    offer.send(completion).expect("its thread runs until this end is dropped");
                }
                Ok(Command::Finish) | Err(_) => return,
            }
        }
    });
    Ok(exchange.counters())
}

fn start_server(site: &Site, work: &StepWork, node: &str, secret: Secret) -> Result<Endpoint> {
    if !work.spans_nodes {
        let loopback = Ipv4Addr::LOCALHOST;
        return Endpoint::start(site, loopback.into(), &loopback.to_string(), secret);
    }
    let name = match site.plan().settings.value(&keys::SHUFFLE_HOST) {
        Some(pattern) => pattern.replace("%n", node),
        None => work.nodes.get(node).map_or(node, String::as_str).to_owned(),
    };
    Endpoint::start(site, Ipv4Addr::UNSPECIFIED.into(), &name, secret)
}
