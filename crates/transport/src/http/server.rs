//! Accepts connections, up to a limit, and gives each a thread.

use std::collections::HashMap;
use std::io::{self, PipeReader, PipeWriter};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use overhand_shuffle::{Disk, Error, Result};
use rustix::event::{PollFd, PollFlags, poll};

use super::reply::{Refusal, Service};
use super::{JobId, Secret, ServerConfig};
use crate::{Attempt, OutputFiles};

/// Serves one job's map outputs until it is dropped.
pub struct Server {
    service: Arc<Service>,
    /// The thread that accepts connections. Closing the pipe stops it.
    acceptor: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Server {
    pub fn start(mut config: ServerConfig, job: JobId, secret: Secret, disk: Disk) -> Result<Self> {
        let address = config.address.to_string();
        let start = || {
            let listener = TcpListener::bind(config.address)?;
            listener.set_nonblocking(true)?;
            config.address = listener.local_addr()?;
            let service = Arc::new(Service::new(config, job, secret, disk));
            let (stopped, stop) = io::pipe()?;
            let shared = Arc::clone(&service);
            let thread = thread::Builder::new()
                .name("shuffle server".into())
                .spawn(move || accept(&listener, &stopped, &shared))?;
            Ok(Self { service, acceptor: Some((stop, thread)) })
        };
        start().map_err(|cause| Error::io("serve map outputs on", address.as_ref(), cause))
    }

    pub fn address(&self) -> SocketAddr {
        self.service.config.address
    }

    /// Makes a map's output available. No path comes from a request, so nothing else can be read.
    pub fn publish(&self, attempt: Attempt, files: OutputFiles) {
        self.service.outputs.write().unwrap().insert(attempt, files);
    }

    /// Makes every output available that `locate` finds, so that the server need keep no paths.
    /// Only the first call counts.
    pub fn publish_all(
        &self,
        locate: impl Fn(Attempt) -> Option<OutputFiles> + Send + Sync + 'static,
    ) {
        self.service.locate.get_or_init(|| Box::new(locate));
    }

    /// The bytes of segments sent so far, without headers. Bytes count before a client has them.
    pub fn bytes_served(&self) -> u64 {
        self.service.bytes_served.load(Ordering::SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.acceptor.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn accept(listener: &TcpListener, stopped: &PipeReader, service: &Service) {
    let open = &Mutex::new(HashMap::<u64, Arc<TcpStream>>::new());
    thread::scope(|scope| {
        for number in (0..).take_while(|_| wait_for_client(listener, stopped)) {
            let Ok((stream, _)) = listener.accept() else {
                // Most likely no file descriptor is free, and the client is still in the queue.
                thread::sleep(Duration::from_millis(10));
                continue;
            };
            if open.lock().unwrap().len() >= service.config.max_connections {
                _ = Refusal::TOO_MANY_CONNECTIONS.send(&stream);
                continue;
            }
            let stream = Arc::new(stream);
            open.lock().unwrap().insert(number, Arc::clone(&stream));
            let close = move || open.lock().unwrap().remove(&number);
            let serve_connection = move || {
                // After an I/O error, closing the connection is the only answer left to give.
                _ = service.serve_connection(&stream);
                close();
            };
            if thread::Builder::new()
                .name("shuffle".into())
                .spawn_scoped(scope, serve_connection)
                .is_err()
            {
                close();
            }
        }
        for stream in open.lock().unwrap().values() {
            _ = stream.shutdown(Shutdown::Both);
        }
    });
}

/// Returns false once the server is to stop.
fn wait_for_client(listener: &TcpListener, stopped: &PipeReader) -> bool {
    let mut files = [PollFd::new(listener, PollFlags::IN), PollFd::new(stopped, PollFlags::IN)];
    _ = rustix::io::retry_on_intr(|| poll(&mut files, None));
    files[1].revents().is_empty()
}
