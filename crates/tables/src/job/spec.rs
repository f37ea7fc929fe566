//! What one job of a table command does, in a form that travels in the job's settings.

use std::ffi::OsString;

use overhand_job::input::Piece;
use overhand_job::{Settings, keys};
use overhand_storage::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{PartRules, SkipRules};
use crate::{Format, JoinKind};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JobSpec {
    pub step: Step,
    pub format: Format,
    /// The input's [`crate::Table`], or a join's left and right one.
    pub tables: Vec<serde_json::Value>,
    /// The names of the key's fields; in a join, those on the left.
    #[serde(default)]
    pub key_names: Vec<String>,
    pub parts: PartRules,
    pub skipping: SkipRules,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Step {
    Sort,
    Shuffle {
        seed: u64,
    },
    Join(JoinKind),
    /// The first job of `dedup`.
    ChooseRecords {
        keep_last: bool,
        hash_key: [u8; 16],
    },
    /// Its second. Each of the `cuts` is the first record number of a shard.
    CopyRecords {
        splits_file: OsString,
        cuts: Vec<u64>,
        /// The piece of the input whose reader takes the most memory.
        costliest: Piece,
    },
}

impl JobSpec {
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        serde_json::from_str(settings.get(keys::TABLE_JOB.name()).unwrap_or_default())
            .map_err(unreadable)
    }

    pub fn add_to(&self, settings: &mut Settings) {
        let json = serde_json::to_string(self).expect("its maps have string keys");
        settings.set(keys::TABLE_JOB.name(), json);
    }

    pub fn table<T: DeserializeOwned>(&self, side: usize) -> Result<T> {
        T::deserialize(self.tables.get(side).unwrap_or(&serde_json::Value::Null))
            .map_err(unreadable)
    }
}

fn unreadable(cause: serde_json::Error) -> Error {
    Error::invalid(format!("{} does not describe a table job: {cause}", keys::TABLE_JOB))
}
