//! One row of the table of settings, and the typed handle that reads it.

use std::fmt;
use std::marker::PhantomData;

use super::Kind;
use super::keys::AREAS;

/// All that is known of one setting.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub name: &'static str,
    pub old_names: &'static [&'static str],
    pub kind: Kind,
    pub unset: Unset,
    /// Whether the setting has an effect. Some of Hadoop's keys are accepted and ignored.
    pub obeyed: bool,
    pub(super) about: &'static str,
}

/// What holds while a setting is not set.
#[derive(Clone, Copy, Debug)]
pub enum Unset {
    Nothing,
    Default(&'static str),
    /// The engine decides, in the way that these words describe.
    Chosen(&'static str),
}

impl Row {
    /// Every row of the table.
    pub fn all() -> impl Iterator<Item = &'static Row> {
        AREAS.iter().flat_map(|area| area.rows)
    }

    /// The row with this current or old name.
    pub fn find(name: &str) -> Option<&'static Row> {
        Self::all().find(|row| row.name == name || row.old_names.contains(&name))
    }

    /// What the setting means, in Markdown.
    pub fn about(&self) -> &'static str {
        self.about.trim_start()
    }

    pub fn default(&self) -> Option<&'static str> {
        match self.unset {
            Unset::Default(text) => Some(text),
            Unset::Nothing | Unset::Chosen(_) => None,
        }
    }

    pub(super) const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, old_names: &[], kind, unset: Unset::Nothing, obeyed: true, about: "" }
    }

    pub(super) const fn old(self, old_names: &'static [&'static str]) -> Self {
        Self { old_names, ..self }
    }

    pub(super) const fn or(self, default: &'static str) -> Self {
        Self { unset: Unset::Default(default), ..self }
    }

    pub(super) const fn chosen(self, how: &'static str) -> Self {
        Self { unset: Unset::Chosen(how), ..self }
    }

    pub(super) const fn without_effect(self) -> Self {
        Self { obeyed: false, ..self }
    }
}

/// A setting whose value is a `T`. It displays as its name.
#[derive(Debug)]
pub struct Key<T>(Row, PhantomData<T>);

impl<T> Key<T> {
    pub(super) const fn new(row: Row, about: &'static str) -> Self {
        Self(Row { about, ..row }, PhantomData)
    }

    pub const fn row(&self) -> &Row {
        &self.0
    }

    pub const fn name(&self) -> &'static str {
        self.0.name
    }
}

impl<T> fmt::Display for Key<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
