//! A task's or a job's counters, under Hadoop's names and in its layout.

mod user;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use overhand_shuffle::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{Settings, keys};
use user::{Name, UserCounters};

/// The name of a user's counter or group is cut to this many bytes.
pub const MAX_NAME_LEN: usize = 1024;

const FRAMEWORK: &str = "Map-Reduce Framework";
const OURS: &str = "overhand";

macro_rules! counters {
    ($($group:expr => { $($variant:ident: $name:literal,)* })*) => {
        /// The engine's own counters.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Counter { $($($variant,)*)* }

        impl Counter {
            /// Every counter, in the order shown.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The display name of its group.
            pub fn group(self) -> &'static str {
                match self { $($(Self::$variant)|* => $group,)* }
            }

            /// The counter's display name.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }
        }
    };
}

counters! {
    "Job Counters" => {
        FailedMaps: "Failed map tasks",
        FailedReduces: "Failed reduce tasks",
        KilledMaps: "Killed map tasks",
        KilledReduces: "Killed reduce tasks",
        LaunchedMaps: "Launched map tasks",
        LaunchedReduces: "Launched reduce tasks",
        ReusedMaps: "Reused map tasks",
        ReusedReduces: "Reused reduce tasks",
    }
    FRAMEWORK => {
        MapInputRecords: "Map input records",
        MapOutputRecords: "Map output records",
        MapOutputBytes: "Map output bytes",
        MapOutputMaterializedBytes: "Map output materialized bytes",
        CombineInputRecords: "Combine input records",
        CombineOutputRecords: "Combine output records",
        ReduceInputGroups: "Reduce input groups",
        ReduceShuffleBytes: "Reduce shuffle bytes",
        ReduceInputRecords: "Reduce input records",
        ReduceOutputRecords: "Reduce output records",
        SpilledRecords: "Spilled Records",
        // Hadoop's name ends in a space too.
        ShuffledMaps: "Shuffled Maps ",
        FailedShuffles: "Failed Shuffles",
        MergedMapOutputs: "Merged Map outputs",
    }
    OURS => {
        Spills: "Spills",
        SpillsRenamed: "Spills renamed",
        SpillIndexesWritten: "Spill indexes written",
        OversizedRecords: "Oversized records",
        CollectorWaits: "Collector waits",
        IntermediateMergePasses: "Intermediate merge passes",
        FetchedToMemory: "Fetched to memory",
        FetchedToDisk: "Fetched to disk",
        FetchWaits: "Fetch waits",
        MemoryToMemoryMerges: "Memory-to-memory merges",
        MemoryToDiskMerges: "Memory-to-disk merges",
        DiskToDiskMerges: "Disk-to-disk merges",
        MemoryFlushes: "Flushes before reduce",
        SegmentBytesServed: "Segment bytes served",
        PeakScratchBytes: "Peak scratch bytes",
    }
    "Shuffle Errors" => {
        BadId: "BAD_ID",
        Connection: "CONNECTION",
        IoError: "IO_ERROR",
        WrongLength: "WRONG_LENGTH",
        WrongMap: "WRONG_MAP",
        WrongReduce: "WRONG_REDUCE",
    }
    "Store Counters" => {
        StoreBytesRead: "Bytes downloaded",
        StoreBytesWritten: "Bytes uploaded",
        StoreRequests: "Requests",
        StoreRetries: "Retried requests",
    }
    "File Input Format Counters" => {
        BytesRead: "Bytes Read",
    }
    "File Output Format Counters" => {
        BytesWritten: "Bytes Written",
    }
}

/// Counts by name. Not for the path of each record: count in a local, and add the sum.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    engine: BTreeMap<Counter, u64>,
    user: UserCounters,
    user_limit: usize,
}

impl Default for Counters {
    fn default() -> Self {
        Self::new(&Settings::new())
    }
}

impl Counters {
    /// No counts yet, and the limit on the user's counters that `settings` give.
    pub fn new(settings: &Settings) -> Self {
        let user_limit = settings.or_default(&keys::COUNTERS_MAX);
        Self { engine: BTreeMap::new(), user: UserCounters::default(), user_limit }
    }

    /// Adds `amount`; for a peak, keeps the greater.
    pub fn add(&mut self, counter: Counter, amount: u64) {
        let value = self.engine.entry(counter).or_default();
        *value = match counter {
            Counter::PeakScratchBytes => amount.max(*value),
            _ => value.saturating_add(amount),
        };
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.engine.get(&counter).copied().unwrap_or(0)
    }

    /// Adds to a counter of the user's own, wrapping as Java does. Only a new one allocates.
    pub fn add_user(&mut self, group: &str, name: &str, amount: i64) -> Result<()> {
        let key = (shorten(group), shorten(name));
        self.add_named(key, amount, || Name::new(key.0, key.1))
    }

    /// Like [`Self::add_user`], but a new counter takes its name from `names`.
    pub(crate) fn add_user_sharing(
        &mut self,
        (group, name): (&str, &str),
        amount: i64,
        names: &CounterNames,
    ) -> Result<()> {
        let (key, limit) = ((shorten(group), shorten(name)), self.user_limit);
        self.add_named(key, amount, || names.share(key, limit))
    }

    fn add_named(
        &mut self,
        (group, name): (&str, &str),
        amount: i64,
        new_name: impl FnOnce() -> Arc<Name>,
    ) -> Result<()> {
        if let Some(value) = self.user.value_mut((group, name)) {
            *value = value.wrapping_add(amount);
        } else if self.user.len() < self.user_limit {
            self.user.insert(new_name(), amount);
        } else {
            return Err(Error::invalid(format!(
                "the counter {name:?} of group {group:?} is one more than the {} that {} allows",
                self.user_limit,
                keys::COUNTERS_MAX
            )));
        }
        Ok(())
    }

    pub fn get_user(&self, group: &str, name: &str) -> Option<i64> {
        self.user.get((shorten(group), shorten(name))).map(|&(_, value)| value)
    }

    /// Adds all of `other`. Fails if the user's counters then pass this one's limit.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        for (&counter, &amount) in &other.engine {
            self.add(counter, amount);
        }
        for (name, amount) in other.user.unsorted() {
            self.add_named(name.parts(), *amount, || name.clone())?;
        }
        Ok(())
    }

    /// Group, name and value of each of the user's counters.
    pub fn user(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.user.sorted().into_iter()
    }

    /// Group, name and value of each counter that is shown. The two main groups are always whole.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        let shown = |counter: &&Counter| {
            [FRAMEWORK, OURS].contains(&counter.group()) || self.engine.contains_key(counter)
        };
        let line = |&counter: &Counter| (counter.group(), counter.name(), self.get(counter) as i64);
        let mut lines: Vec<_> =
            Counter::ALL.iter().filter(shown).map(line).chain(self.user()).collect();
        // A script, or Hadoop, may add to a group of ours.
        lines.sort_by_key(|&(group, ..)| {
            Counter::ALL.iter().position(|counter| counter.group() == group).unwrap_or(usize::MAX)
        });
        lines.into_iter()
    }
}

/// The names of the counters that a process's attempts have used, so that each is stored once.
#[derive(Default)]
pub(crate) struct CounterNames(Mutex<UserCounters>);

impl CounterNames {
    /// Once it has `limit` names it keeps no more: only failed attempts could have used so many.
    fn share(&self, (group, name): (&str, &str), limit: usize) -> Arc<Name> {
        let mut names = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, _)) = names.get((group, name)) {
            return known.clone();
        }
        let new = Name::new(group, name);
        if names.len() < limit {
            names.insert(new.clone(), 0);
        }
        new
    }
}

fn shorten(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_LEN)]
}

/// Hadoop's layout, which tools such as mrjob parse. The last line has no newline.
impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A user's name must not start a line of its own, or steer the terminal.
        let printable = |name: &str| name.replace(char::is_control, " ");
        write!(f, "Counters: {}", self.iter().count())?;
        let mut current = None;
        for (group, name, value) in self.iter() {
            if current.replace(group) != Some(group) {
                write!(f, "\n\t{}", printable(group))?;
            }
            write!(f, "\n\t\t{}={value}", printable(name))?;
        }
        Ok(())
    }
}
