//! What the workers of every kind of cluster have in common.

use overhand_job::{Job, Plan};
use overhand_shuffle::Result;

/// The part of an executor that runs in a process that the cluster has started.
pub(crate) trait ClusterWorker: Send {
    fn plan(&self) -> &Plan;

    /// Runs this process's share of the tasks.
    fn run(self: Box<Self>, job: &Job) -> Result<()>;
}

/// Turns the cluster's signals into a cancellation, so that a worker can still end its scripts.
#[cfg(feature = "cluster")]
pub(crate) fn cancel_on_signals() -> Result<overhand_shuffle::Cancel> {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    let raised = std::sync::Arc::<std::sync::atomic::AtomicBool>::default();
    // With a handler, passing `ulimit -f` fails the write, whose error names the file.
    for (signal, flag) in [(SIGINT, &raised), (SIGTERM, &raised), (SIGXFSZ, &Default::default())] {
        signal_hook::flag::register(signal, flag.clone()).map_err(overhand_shuffle::Error::user)?;
    }
    Ok(raised.into())
}
