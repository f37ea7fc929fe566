//! Where a job's records go, and in what form.

use std::path::PathBuf;

use overhand_job::output::{OutputFormat, RawRows};
use overhand_job::{Settings, keys};

use super::schema::RecordSchema;
use super::step::Destination;
use crate::encoder::Encoder;
use crate::{Key, Value};

/// A folder, which must not exist yet, and the form of the part files that a job puts in it.
///
/// The setting `mapreduce.output.fileoutputformat.compress` compresses them.
#[derive(Clone, Debug)]
pub struct Output {
    pub(super) folder: PathBuf,
    pub(super) form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Text,
    Raw,
    Records,
}

impl Output {
    /// A line for each record: the key, a tab and the value. `()` is left out, with the tab.
    ///
    /// Strings, bytes and numbers are written as they are, the fields of a key have tabs between
    /// them, and any other value is written as JSON.
    pub fn text(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), form: Form::Text }
    }

    /// As [`Self::text`], with nothing between key and value, or between records. It lets a job
    /// write any format.
    pub fn raw(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), form: Form::Raw }
    }

    /// SequenceFiles, from which [`Input::records`](super::Input::records) gives the same keys and
    /// values to another job.
    pub fn records(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), form: Form::Records }
    }

    pub(crate) fn is_text(&self) -> bool {
        self.form != Form::Records
    }

    pub(crate) fn into_destination(self, schema: RecordSchema) -> Destination {
        let types = (schema.types.key, schema.types.value);
        Destination::new(self.folder, move |settings| match self.form {
            Form::Text => OutputFormat::text(types, settings),
            Form::Raw => OutputFormat::rows(RawRows, settings),
            Form::Records => {
                OutputFormat::sequence(types, settings).with_metadata(schema.metadata())
            }
        })
    }
}

impl Form {
    /// The output's form, which travels in the settings so that a worker on another machine finds
    /// it.
    pub fn of(settings: &Settings) -> Self {
        let name = settings.get(keys::TYPED_OUTPUT.name());
        let others = [Self::Text, Self::Raw];
        others.into_iter().find(|form| Some(form.name()) == name).unwrap_or(Self::Records)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Raw => "raw",
            Self::Records => "records",
        }
    }

    pub fn encoder<K: Key, V: Value>(self) -> Encoder<K, V> {
        if self == Self::Records { Encoder::bytes() } else { Encoder::text() }
    }
}
