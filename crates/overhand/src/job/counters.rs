//! What a job counted.

use std::fmt;

/// The counters of a finished job: the engine's, under Hadoop's names, and those of
/// [`Emitter::count`](crate::Emitter::count). Only attempts that succeeded have added to them.
///
/// They print in Hadoop's layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counters(pub(crate) overhand_job::Counters);

impl Counters {
    /// The counters of several steps together.
    pub(crate) fn sum(steps: &[overhand_job::Counters]) -> overhand_shuffle::Result<Self> {
        let Some((first, rest)) = steps.split_first() else {
            return Ok(Self(overhand_job::Counters::new(&overhand_job::Settings::new())));
        };
        let mut sum = first.clone();
        rest.iter().try_for_each(|step| sum.merge(step))?;
        Ok(Self(sum))
    }

    /// The value of a counter, such as `("Map-Reduce Framework", "Map input records")`. One that
    /// nothing has added to is 0.
    pub fn get(&self, group: &str, name: &str) -> i64 {
        let found = self.iter().find(|counter| (counter.0, counter.1) == (group, name));
        self.0.get_user(group, name).or(found.map(|counter| counter.2)).unwrap_or(0)
    }

    /// The group, name and value of each counter.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.0.iter()
    }
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
