//! Shows a running job: as bars on a terminal, and otherwise as a plain line now and then.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use overhand_job::{Event, Observer, Settings, keys};

use super::tracker::Tracker;
use super::{lines, screen};

/// A job that ends within this time shows no progress.
const FIRST_FRAME: Duration = Duration::from_millis(200);
const FRAME: Duration = Duration::from_millis(100);
/// Plain lines start this far apart, and thin out to one a minute.
const FIRST_LINE: Duration = Duration::from_secs(2);

/// The job is shown from its start until this is dropped.
pub struct Watch(Arc<Mutex<Option<Tracker>>>);

impl Watch {
    pub fn new(settings: &Settings, began: Instant) -> Self {
        let watch = Self(Arc::default());
        let tracker = Arc::downgrade(&watch.0);
        // Scripts that write to the terminal would tear the bars.
        let has_bars = io::stderr().is_terminal()
            && env::var_os("TERM").is_none_or(|name| name != "dumb")
            && !settings.or_default(&keys::SHOW_STDERR);
        let show = move || {
            let mut pause = if has_bars { FIRST_FRAME } else { FIRST_LINE };
            loop {
                thread::sleep(pause);
                let Some(tracker) = tracker.upgrade() else { return };
                // Drawn under the lock, so that nothing is drawn after `drop` has cleared up.
                if let Some(tracker) = &mut *lock(&tracker) {
                    draw(tracker, began.elapsed(), has_bars);
                }
                let thinning = (began.elapsed() / 4).clamp(FIRST_LINE, Duration::from_secs(60));
                pause = if has_bars { FRAME } else { thinning };
            }
        };
        // Nobody waits for this thread, and a job can do without it.
        let _ = thread::Builder::new().name("progress".into()).spawn(show);
        watch
    }

    pub fn observer(&self) -> impl Observer + 'static {
        let tracker = self.0.clone();
        move |event: Event| match (event, &mut *lock(&tracker)) {
            (Event::JobStarted(plan), tracker) => *tracker = Some(Tracker::new(plan.clone())),
            (_, Some(tracker)) => tracker.hear(event),
            (_, None) => {}
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        *lock(&self.0) = None;
        screen::write("", &[]);
    }
}

fn lock(tracker: &Mutex<Option<Tracker>>) -> MutexGuard<'_, Option<Tracker>> {
    tracker.lock().unwrap_or_else(PoisonError::into_inner)
}

fn draw(tracker: &mut Tracker, elapsed: Duration, has_bars: bool) {
    let job = tracker.snapshot();
    if !has_bars {
        return screen::write(&(lines::plain(&job, elapsed) + "\n"), &[]);
    }
    let (height, width) = ::console::Term::stderr().size();
    let has_colour = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut rows = lines::bars(&job, elapsed, usize::from(width).max(2) - 1, has_colour);
    rows.truncate(usize::from(height).max(2) - 1);
    screen::write("", &rows);
}
