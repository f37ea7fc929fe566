//! How long a script held up its task, apart from the machine being busy.

use std::fs;
use std::time::Duration;

/// A script's processor time is read only if the task waited this long for it.
const WORTH_A_LOOK: Duration = Duration::from_millis(200);
/// The unit of times in `/proc/PID/stat`.
const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub waited: Duration,
    /// The part of the wait that the script would have taken on an idle machine.
    pub needed: Duration,
    /// The bytes that went through the script's pipes.
    pub bytes: u64,
    /// The part of the wait before the script first read, if that was watched for.
    pub start_up: Option<Duration>,
}

impl Effort {
    /// Works out `needed`, from a child that has not been reaped yet.
    pub fn settle(&mut self, pid: u32) {
        let times = (self.waited >= WORTH_A_LOOK).then(|| working_and_queued(pid)).flatten();
        let (working, queued) = times.unwrap_or_default();
        self.needed = self.waited.saturating_sub(queued).max(working).min(self.waited);
    }
}

/// How long a process and its children have used a processor, and how long they queued for one.
fn working_and_queued(pid: u32) -> Option<(Duration, Duration)> {
    let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).ok();
    let stat = read("stat")?;
    let ticks = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4);
    let working = CLOCK_TICK * ticks.map(|ticks| ticks.parse::<u32>().ok()).sum::<Option<u32>>()?;
    let schedule = read("schedstat")?;
    let mut times = schedule.split(' ').map(|nanos| nanos.parse().ok().map(Duration::from_nanos));
    let (ran, queued) = (times.next()??, times.next()??);
    // The kernel tells only of the first thread. The others are taken to have fared as it did.
    let scale = working.div_duration_f64(ran.max(Duration::from_micros(1))).max(1.0);
    Some((working, queued.mul_f64(scale)))
}
