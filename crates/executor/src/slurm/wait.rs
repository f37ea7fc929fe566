//! Waits that end when the job is cancelled.

use std::thread::sleep;
use std::time::{Duration, Instant};

use overhand_shuffle::{Cancel, Result};

/// How long a new file may take to show on another machine. NFS may hide it for a minute.
pub const VISIBLE_WITHIN: Duration = Duration::from_secs(90);

/// How often a thread that waits looks whether the job was cancelled.
pub const TICK: Duration = Duration::from_millis(50);

/// Calls `look` less and less often, until it finds something or `deadline` passes.
pub fn wait_for<T>(
    deadline: Instant,
    cancel: &Cancel,
    mut look: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let started = Instant::now();
    loop {
        let found = look()?;
        if found.is_some() || Instant::now() >= deadline {
            return Ok(found);
        }
        pause((started.elapsed() / 10).min(Duration::from_secs(5)), cancel)?;
    }
}

/// Sleeps for `time`, and for at least one tick.
pub fn pause(time: Duration, cancel: &Cancel) -> Result<()> {
    for _ in 0..=time.div_duration_f64(TICK) as u64 {
        cancel.check()?;
        sleep(TICK);
    }
    cancel.check()
}
