//! A job's settings, and the one table of [`keys`] that feeds parsing, help and the docs.

mod expand;
mod key;
pub mod keys;
pub mod listing;
mod placement;
mod validate;
mod value;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use key::{Key, Row, Unset};
pub use placement::Placement;
pub use value::{Kind, Value, format_size, parse_size};

/// Properties by their current names. Names outside the table are the user's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Settings {
    #[serde(serialize_with = "without_secrets")]
    properties: BTreeMap<String, String>,
    /// Where tasks run. The placement is never stored: an executor sets it in each process.
    #[serde(skip)]
    placement: Placement,
}

impl Settings {
    pub fn new() -> Self {
        Self::default()
    }

    /// These settings, for a job whose tasks run as `placement` says.
    pub fn placed(self, placement: Placement) -> Self {
        Self { placement, ..self }
    }

    pub fn placement(&self) -> Placement {
        self.placement
    }

    /// Sets a property by its current name or an old one. As in Hadoop, an empty value unsets it.
    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        let (name, value) = (current_name(name), value.to_string());
        if value.is_empty() {
            self.properties.remove(name);
        } else {
            self.properties.insert(name.to_owned(), value);
        }
        self
    }

    /// The text of a property that is set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.properties.get(current_name(name)).map(String::as_str)
    }

    /// Names and values, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn is_set<T>(&self, key: &Key<T>) -> bool {
        self.properties.contains_key(key.name())
    }

    /// The value of `key`, if it is set. [`Self::validate`] refuses those that do not parse.
    pub fn value<T: Value>(&self, key: &Key<T>) -> Option<T> {
        T::parse(self.properties.get(key.name())?)
    }

    /// The value of `key`, or its default.
    ///
    /// # Panics
    /// If the table gives the key no default.
    pub fn or_default<T: Value>(&self, key: &Key<T>) -> T {
        let default = || key.row().default().and_then(T::parse);
        self.value(key).or_else(default).unwrap_or_else(|| panic!("{key} has no default"))
    }
}

impl<N: AsRef<str>, V: ToString> Extend<(N, V)> for Settings {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, pairs: I) {
        for (name, value) in pairs {
            self.set(name.as_ref(), value);
        }
    }
}

impl<N: AsRef<str>, V: ToString> FromIterator<(N, V)> for Settings {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut settings = Self::new();
        settings.extend(pairs);
        settings
    }
}

/// A store's credentials are never written, so no stored plan holds them.
fn without_secrets<S: serde::Serializer>(
    properties: &BTreeMap<String, String>,
    to: S,
) -> Result<S::Ok, S::Error> {
    let harmless = properties.iter().filter(|(name, _)| !overhand_storage::is_secret(name));
    BTreeMap::from_iter(harmless).serialize(to)
}

fn current_name(name: &str) -> &str {
    Row::find(name).map_or(name, |row| row.name)
}
