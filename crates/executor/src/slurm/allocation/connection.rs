//! The TCP connection between the submitter and a worker. Messages pass as lines of JSON, once each
//! end has shown that it knows the job's secret.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use overhand_transport::http::Secret;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::slurm::message::to_lines;

/// A peer that takes longer to greet, or to take a message, is dropped.
const PATIENCE: Duration = Duration::from_secs(10);

const MAX_GREETING_LEN: u64 = 128;

/// Each end signs under its own role, so that a peer cannot send a proof back as its own.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Submitter,
    Worker,
}

/// The writing half of a connection. Clones share it.
#[derive(Clone)]
pub struct Sender(Arc<TcpStream>);

pub struct Receiver(BufReader<Sender>);

/// The receiver gives up on a peer that says nothing for `read_timeout`.
pub fn open(
    stream: TcpStream,
    role: Role,
    secret: &Secret,
    read_timeout: Option<Duration>,
) -> io::Result<(Sender, Receiver)> {
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let sender = Sender(Arc::new(stream));
    let mut receiver = Receiver(BufReader::new(sender.clone()));

    let peer = if matches!(role, Role::Worker) { Role::Submitter } else { Role::Worker };
    let mut exchange = |text: &str| {
        sender.send(&[text])?;
        read_message::<String>(&mut (&mut receiver.0).take(MAX_GREETING_LEN))
    };
    let ours = format!("{:x}", fastrand::u128(..));
    let theirs = exchange(&ours)?;
    let proof = exchange(&secret.sign(&format!("{role:?} {theirs}")))?;
    if !secret.has_signed(&format!("{peer:?} {ours}"), &proof) {
        return Err(io::Error::other("the other end does not know the job's secret"));
    }
    sender.0.set_read_timeout(read_timeout)?;
    Ok((sender, receiver))
}

impl Sender {
    /// Only one thread may send at a time, or messages would mix.
    pub fn send(&self, messages: &[impl Serialize]) -> io::Result<()> {
        (&*self.0).write_all(&to_lines(messages)?)
    }

    /// Closes both directions, which wakes the receiver at each end.
    pub fn close(&self) {
        _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Read for Sender {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Receiver {
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        read_message(&mut self.0)
    }
}

fn read_message<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    match from.read_until(b'\n', &mut line) {
        Ok(0) => Err(io::Error::other("the connection was closed")),
        Ok(_) => Ok(serde_json::from_slice(&line)?),
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
            Err(io::Error::other("nothing was heard for too long"))
        }
        Err(cause) => Err(cause),
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::thread;

    use super::*;

    fn connect(secrets: [&str; 2], roles: [Role; 2]) -> [io::Result<(Sender, Receiver)>; 2] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let far = listener.accept().unwrap().0;
        let greet = |stream, n: usize| {
            open(stream, roles[n], &Secret::new(secrets[n]), Some(Duration::from_millis(50)))
        };
        thread::scope(|scope| {
            let other = scope.spawn(|| greet(far, 1));
            [greet(near, 0), other.join().unwrap()]
        })
    }

    #[test]
    fn messages_pass_and_silence_is_noticed() {
        let [near, far] = connect(["a", "a"], [Role::Worker, Role::Submitter]);
        let ((sender, _), (_, mut receiver)) = (near.unwrap(), far.unwrap());
        sender.send(&["two\nlines"]).unwrap();
        assert_eq!(receiver.receive::<String>().unwrap(), "two\nlines");
        assert!(
            receiver.receive::<String>().unwrap_err().to_string().contains("nothing was heard")
        );
    }

    #[test]
    fn another_secret_or_a_reflected_proof_is_refused() {
        assert!(connect(["a", "b"], [Role::Worker, Role::Submitter]).iter().all(Result::is_err));
        assert!(connect(["a", "a"], [Role::Submitter; 2]).iter().all(Result::is_err));
    }
}
