//! The totals of each script's runs.

use overhand_job::{ScriptRun, Side};

use crate::record::Script;

/// Until [`Self::finish`], a script's `start_up` is a sum.
#[derive(Clone, Default)]
pub struct ScriptTally(Vec<Script>);

impl ScriptTally {
    /// `waits` are those of the run's attempt, for each script.
    pub fn add_run(&mut self, run: &ScriptRun, waits: &mut Vec<u64>) {
        let at = self.0.iter().position(|script| script.role == run.role).unwrap_or_else(|| {
            let (role, program) = (run.role.clone(), run.program.clone());
            self.0.push(Script { role, program, ..Script::default() });
            self.0.len() - 1
        });
        let [waited, needed] = [run.waited, run.needed].map(|time| time.as_micros() as u64);
        waits.resize(self.0.len(), 0);
        waits[at] += waited;

        let script = &mut self.0[at];
        script.runs += 1;
        script.bytes += run.bytes;
        script.waited += waited;
        script.needed += needed;
        script.longest_needed = script.longest_needed.max(needed);
        script.is_unbuffered |= run.is_unbuffered;
        if let Some(time) = run.start_up {
            script.start_up += time.as_micros() as u64;
            script.timed_starts += 1;
        }
    }

    /// Gives the scripts their parts of an attempt's `busy` time, and returns the sum of those.
    /// A combiner runs beside the mapper, so the `waits` may add up to more.
    pub fn add_attempt(&mut self, side: Side, busy: u64, waits: &[u64]) -> u64 {
        let all: u64 = waits.iter().sum();
        let scale = (busy as f64 / all.max(1) as f64).min(1.0);
        for (script, &waited) in self.0.iter_mut().zip(waits) {
            script.held[side as usize] += (waited as f64 * scale) as u64;
        }
        all.min(busy)
    }

    /// In the order that records pass them.
    pub fn finish(mut self) -> Vec<Script> {
        self.0.iter_mut().for_each(|script| script.start_up /= script.timed_starts.max(1));
        self.0.sort_by_key(|it| ["mapper", "combiner"].map(|role| it.role != role));
        self.0
    }
}
