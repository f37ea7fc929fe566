//! How patient a reducer is with the hosts that it fetches from.

use std::time::Duration;

/// A reducer's limits on fetching and retrying. The defaults are Hadoop's.
#[derive(Clone, Copy, Debug)]
pub struct FetchRules {
    pub parallel_copies: usize,
    pub max_penalty: Duration,
    /// How long a host may stay too busy to answer before that is a failure.
    pub max_busy: Duration,
    /// An output's failures are reported each time that they reach a multiple of this.
    pub report_every: u32,
    pub report_read_errors: bool,
    /// Once a host has failed more often than this, each of its failures is reported.
    pub max_host_failures: u32,
    pub reconnect: Option<Reconnect>,
}

/// Rides out a server's restart: a broken transfer is tried again, uncounted, for a while.
#[derive(Clone, Copy, Debug)]
pub struct Reconnect {
    pub interval: Duration,
    pub timeout: Duration,
}

impl Default for FetchRules {
    fn default() -> Self {
        Self {
            parallel_copies: 5,
            max_penalty: Duration::from_secs(60),
            max_busy: Duration::from_secs(180),
            report_every: 10,
            report_read_errors: true,
            max_host_failures: 5,
            reconnect: None,
        }
    }
}

impl FetchRules {
    /// How long a host is left alone after an output has failed `failures` times.
    pub(super) fn penalty(&self, failures: u32) -> Duration {
        let seconds = 10.0 * 1.3_f64.powf(failures.into());
        Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX).min(self.max_penalty)
    }
}
