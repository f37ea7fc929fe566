//! The job step that holds an allocation's workers: starts it, and listens to each worker.

use std::collections::BTreeMap;
use std::env;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use overhand_job::keys::{self, TransportKind};
use overhand_shuffle::{Error, Result};
use overhand_transport::http::Secret;

use super::connection::{self, Role};
use super::srun::{self, Srun};
use crate::slurm::message::Message;
use crate::slurm::submission::Submission;
use crate::slurm::wait::TICK;
use crate::slurm::work_order::{SECRET, StepWork, Work, WorkOrderFolder};

/// Connections are numbered as they are accepted.
pub type WorkerId = usize;

pub enum WorkerEvent {
    /// The peer has shown that it knows the job's secret.
    Connected(connection::Sender),
    Sent(Message),
    Disconnected(io::Error),
}

pub struct Step {
    pub nodes: usize,
    /// Closed once every worker has connected. It is dropped before `srun` is awaited, so that a
    /// late worker is turned away.
    listener: Option<TcpListener>,
    pub srun: Srun,
    secret: Secret,
    worker_timeout: Duration,
    accepted: usize,
    connected: usize,
    event_sender: Sender<(WorkerId, WorkerEvent)>,
    events: Receiver<(WorkerId, WorkerEvent)>,
    _folder: WorkOrderFolder,
}

impl Step {
    pub fn start(job: Submission, allocation: &str) -> Result<Self> {
        let variable = |name| env::var(name).unwrap_or_default();
        let nodes = variable("SLURM_JOB_NUM_NODES").parse().unwrap_or(1);
        let addresses = srun::node_addresses(&variable("SLURM_JOB_NODELIST"));
        // Even with one node, `salloc` may have left this process on the login node.
        let is_on_one_machine = nodes == 1 && is_only_this_machine(&addresses);
        let interface = if is_on_one_machine { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
        let listen = || {
            let listener = TcpListener::bind((interface, 0))?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?.port(), listener))
        };
        let (port, listener) = listen()
            .map_err(|cause| Error::io("listen on", interface.to_string().as_ref(), cause))?;

        let folder = WorkOrderFolder::create(job)?;
        let secret = Secret::random()?;
        secret.save(&folder.path.join(SECRET))?;
        let transport = job.plan.settings.or_default(&keys::SHUFFLE_TRANSPORT);
        let work = StepWork {
            port,
            nodes: addresses,
            is_on_one_machine,
            spans_nodes: nodes > 1,
            shares_outputs: transport == TransportKind::Files || job.staging.is_resumable(),
        };
        let srun = Srun::start(
            allocation,
            nodes,
            &folder.publish("step", Work::Step(work))?,
            &job.control.disk,
        )?;

        let (event_sender, events) = mpsc::channel();
        let worker_timeout = job.plan.settings.or_default(&keys::SLURM_WORKER_TIMEOUT);
        Ok(Self {
            nodes,
            listener: Some(listener),
            srun,
            secret,
            worker_timeout: Duration::from_millis(worker_timeout),
            accepted: 0,
            connected: 0,
            event_sender,
            events,
            _folder: folder,
        })
    }

    /// What the workers have done since the last call. Waits a tick if there is nothing.
    pub fn events(&mut self) -> Vec<(WorkerId, WorkerEvent)> {
        while let Some(Ok((stream, _))) = self.listener.as_ref().map(TcpListener::accept) {
            self.accepted += 1;
            let (worker, events) = (self.accepted, self.event_sender.clone());
            let (secret, timeout) = (self.secret.clone(), self.worker_timeout);
            // Without a thread the connection is closed, and that worker exits.
            _ = thread::Builder::new().name("connection".into()).spawn(move || {
                read_connection(stream, &secret, timeout, |event| _ = events.send((worker, event)))
            });
        }
        let first = self.events.recv_timeout(TICK);
        let events: Vec<_> = first.into_iter().chain(self.events.try_iter()).collect();
        let is_new = |event: &&(_, _)| matches!(event.1, WorkerEvent::Connected(_));
        self.connected += events.iter().filter(is_new).count();
        self.listener.take_if(|_| self.connected >= self.nodes);
        events
    }

    /// Whether another worker may yet connect.
    pub fn expects_workers(&mut self) -> bool {
        self.listener.is_some() && !self.srun.has_exited()
    }
}

/// Sends an event for all that happens on one connection, until it is closed.
fn read_connection(
    stream: TcpStream,
    secret: &Secret,
    timeout: Duration,
    send: impl Fn(WorkerEvent),
) -> io::Result<()> {
    let (sender, mut receiver) = connection::open(stream, Role::Submitter, secret, Some(timeout))?;
    send(WorkerEvent::Connected(sender));
    loop {
        match receiver.receive() {
            Ok(message) => send(WorkerEvent::Sent(message)),
            Err(cause) => break send(WorkerEvent::Disconnected(cause)),
        }
    }
    Ok(())
}

fn is_only_this_machine(addresses: &BTreeMap<String, String>) -> bool {
    let is_ours = |address: &String| UdpSocket::bind((address.as_str(), 0)).is_ok();
    !addresses.is_empty() && addresses.values().all(is_ours)
}
