//! The asynchronous runtime of the stores' clients. No other layer sees it: callers block.

use std::io;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

use crate::{Cancel, Error, ErrorKind};

const TICK: Duration = Duration::from_millis(100);

/// How many ticks an operation may still take in a cancelled job, whose cleaning up needs some.
const GRACE_TICKS: u32 = 30;

/// One thread decrypts about a gigabyte a second.
const MOST_THREADS: usize = 4;

pub(crate) fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Builder::new_multi_thread()
            .worker_threads(threads)
            .max_blocking_threads(MOST_THREADS)
            .thread_name("store")
            .enable_all()
            .build()
    });
    RUNTIME.as_ref().map_err(|cause| io::Error::new(cause.kind(), cause.to_string()))
}

/// Work that runs in the background. Dropping it stops the work.
pub(crate) struct Spawned<T> {
    result: Receiver<io::Result<T>>,
    task: Option<AbortHandle>,
}

/// The result comes by a channel, because `block_on` panics in a program with a runtime of its own.
pub(crate) fn spawn<T: Send + 'static>(
    work: impl Future<Output = io::Result<T>> + Send + 'static,
) -> Spawned<T> {
    let (sender, result) = mpsc::sync_channel(1);
    // A send fails only if nobody waits for the result any more.
    let task = match runtime() {
        Ok(runtime) => {
            Some(runtime.spawn(async move { _ = sender.send(work.await) }).abort_handle())
        }
        Err(cause) => sender.send(Err(cause)).ok().and(None),
    };
    Spawned { result, task }
}

impl<T> Spawned<T> {
    pub fn wait(self, cancel: &Cancel) -> io::Result<T> {
        let mut late_ticks = 0;
        while late_ticks < GRACE_TICKS {
            match self.result.recv_timeout(TICK) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => late_ticks += u32::from(cancel.is_cancelled()),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(io::Error::other("the store's client panicked"));
                }
            }
        }
        Err(cancelled())
    }
}

impl<T> Drop for Spawned<T> {
    fn drop(&mut self) {
        self.task.iter().for_each(AbortHandle::abort);
    }
}

/// Like [`spawn`] and [`Spawned::wait`], for work that borrows: the calling thread polls it.
#[cfg(feature = "hdfs")]
pub(crate) fn run_here<T>(
    work: impl Future<Output = io::Result<T>>,
    cancel: &Cancel,
) -> io::Result<T> {
    use std::pin::pin;
    use std::sync::Arc;
    use std::task::{Context, Poll, Wake, Waker};
    use std::thread::{self, Thread};
    use std::time::Instant;

    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let _timers_and_sockets = runtime()?.enter();
    let (mut work, start) = (pin!(work), Instant::now());
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match work.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return result,
            _ if cancel.is_cancelled() && start.elapsed() > TICK * GRACE_TICKS => {
                return Err(cancelled());
            }
            _ => thread::park_timeout(TICK),
        }
    }
}

fn cancelled() -> io::Error {
    io::Error::other(Error::from(ErrorKind::Cancelled))
}
