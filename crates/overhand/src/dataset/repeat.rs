//! Loops.

use overhand_shuffle::Result;

use super::node::{Dataset, store};
use crate::{Counters, Value};

/// Where a loop stands, for [`Dataset::repeat_until`].
#[derive(Clone, Debug)]
pub struct Round {
    number: u32,
    counters: Counters,
}

impl Round {
    /// How many rounds have finished.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// What the steps of the last finished round counted. Before the first round, nothing. The first
    /// round's steps include those that make the loop's inputs, so give its counters names of their own.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }
}

impl<T: Value> Dataset<T> {
    /// Replaces the dataset by what `body` makes of it, round after round, until `is_done`.
    ///
    /// `body` runs at least once. It may use clones of other datasets, which are computed once for
    /// all rounds. A round's records are removed when the next round has finished.
    ///
    /// ```
    /// use overhand::Dataset;
    ///
    /// let halved = Dataset::from_iter([3u64, 40, 17]).repeat_until(
    ///     |numbers, _| numbers.process(|n, out| {
    ///         out.count("Loop", "Large", i64::from(n / 2 >= 10))?;
    ///         out.emit(n / 2)
    ///     }),
    ///     |round| round.counters().get("Loop", "Large") == 0,
    /// );
    /// assert_eq!(halved.collect()?, [0, 5, 2]);
    /// # Ok::<(), overhand::Error>(())
    /// ```
    pub fn repeat_until(
        self,
        mut body: impl FnMut(Self, &Round) -> Self + Send + 'static,
        mut is_done: impl FnMut(&Round) -> bool + Send + 'static,
    ) -> Self {
        Self::planned_by(move |runner| -> Result<_> {
            let (mut records, mut round) =
                (self, Round { number: 0, counters: Counters::sum(&[])? });
            loop {
                let first_step = runner.history().len();
                let stored = store(body(records, &round).plan(runner)?, runner)?;
                let counters = Counters::sum(&runner.history()[first_step..])?;
                round = Round { number: round.number + 1, counters };
                if is_done(&round) {
                    return Ok(vec![stored]);
                }
                records = Self::in_files(stored);
            }
        })
    }
}
