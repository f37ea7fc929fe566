//! The counters that a job's own code names.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Tables share names, so that each further table of the same counters takes 16 bytes for each.
#[derive(Debug)]
pub(super) struct Name {
    group: Box<str>,
    name: Box<str>,
}

impl Name {
    pub fn new(group: &str, name: &str) -> Arc<Self> {
        Arc::new(Self { group: group.into(), name: name.into() })
    }

    pub fn parts(&self) -> (&str, &str) {
        (&self.group, &self.name)
    }
}

/// It is serialised as a map of groups, each a map of names to values.
#[derive(Clone, Debug, Default)]
pub(super) struct UserCounters(HashTable<(Arc<Name>, i64)>);

impl UserCounters {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, key: (&str, &str)) -> Option<&(Arc<Name>, i64)> {
        self.0.find(hash(key), |(name, _)| name.parts() == key)
    }

    pub fn value_mut(&mut self, key: (&str, &str)) -> Option<&mut i64> {
        self.0.find_mut(hash(key), |(name, _)| name.parts() == key).map(|(_, value)| value)
    }

    /// The table must not have `name` yet.
    pub fn insert(&mut self, name: Arc<Name>, value: i64) {
        self.0.insert_unique(hash(name.parts()), (name, value), |(name, _)| hash(name.parts()));
    }

    pub fn unsorted(&self) -> impl Iterator<Item = &(Arc<Name>, i64)> {
        self.0.iter()
    }

    /// Group, name and value, by group and then by name.
    pub fn sorted(&self) -> Vec<(&str, &str, i64)> {
        let mut lines: Vec<_> =
            self.0.iter().map(|(it, value)| (&*it.group, &*it.name, *value)).collect();
        lines.sort_unstable();
        lines
    }
}

fn hash(key: (&str, &str)) -> u64 {
    FixedState::default().hash_one(key)
}

impl PartialEq for UserCounters {
    fn eq(&self, other: &Self) -> bool {
        self.sorted() == other.sorted()
    }
}

impl Eq for UserCounters {}

impl Serialize for UserCounters {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let lines = self.sorted();
        let groups: Vec<_> = lines.chunk_by(|a, b| a.0 == b.0).collect();
        to.collect_map(groups.iter().map(|lines| {
            let names: BTreeMap<_, _> =
                lines.iter().map(|&(_, name, value)| (name, value)).collect();
            (lines[0].0, names)
        }))
    }
}

impl<'de> Deserialize<'de> for UserCounters {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut counters = Self::default();
        for (group, names) in BTreeMap::<Box<str>, BTreeMap<Box<str>, i64>>::deserialize(from)? {
            for (name, value) in names {
                counters.insert(Arc::new(Name { group: group.clone(), name }), value);
            }
        }
        Ok(counters)
    }
}
