//! The settings of the coordinator and the fetchers, in the transport layer's terms.

use std::time::Duration;

use overhand_job::Settings;
use overhand_job::keys;
use overhand_transport::fetch::{FetchRules, Reconnect};
use overhand_transport::{Rules, SlotPolicy};

/// The longest pause after a failed fetch from a server in the same process.
const LOCAL_MAX_PENALTY: Duration = Duration::from_millis(200);

pub fn rules(settings: &Settings) -> Rules {
    Rules {
        slots: SlotPolicy {
            slow_start: settings.or_default(&keys::SLOWSTART),
            ramp_up_limit: settings.or_default(&keys::RAMPUP_LIMIT),
            preemption_limit: settings.or_default(&keys::PREEMPTION_LIMIT),
        },
        map_attempts: settings.or_default(&keys::MAP_MAX_ATTEMPTS),
        reduce_attempts: settings.or_default(&keys::REDUCE_MAX_ATTEMPTS),
        reports_to_rerun: settings.or_default(&keys::MAX_FETCH_FAILURE_NOTIFICATIONS),
        share_to_rerun: settings.or_default(&keys::MAX_FETCH_FAILURES_FRACTION),
    }
}

pub fn fetch_rules(settings: &Settings) -> FetchRules {
    let millis = |key| Duration::from_millis(settings.or_default(key));
    let hadoops = FetchRules::default();
    let max_penalty = match settings.value(&keys::SHUFFLE_RETRY_DELAY_MAX) {
        Some(limit) => Duration::from_millis(limit),
        None if settings.placement().is_in_process => LOCAL_MAX_PENALTY,
        None => hadoops.max_penalty,
    };
    FetchRules {
        parallel_copies: settings.or_default(&keys::PARALLEL_COPIES),
        max_penalty,
        max_busy: millis(&keys::SHUFFLE_CONNECT_TIMEOUT).max(hadoops.max_busy),
        report_every: settings.or_default(&keys::MAX_FETCH_FAILURES),
        report_read_errors: settings.or_default(&keys::NOTIFY_READ_ERROR),
        max_host_failures: settings.or_default(&keys::MAX_HOST_FAILURES),
        reconnect: settings.or_default(&keys::FETCH_RETRY_ENABLED).then(|| Reconnect {
            interval: millis(&keys::FETCH_RETRY_INTERVAL),
            timeout: millis(&keys::FETCH_RETRY_TIMEOUT),
        }),
    }
}
