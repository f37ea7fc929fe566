//! `FieldSelectionMapReduce`: rearranges the fields of each record, much as `cut` does.

use std::ops::{Range, RangeInclusive};

use overhand_formats::{Writable, java};
use overhand_job::input::RecordReader;
use overhand_job::settings::Key;
use overhand_job::{Mapper, Reducer, Settings, Task, keys};
use overhand_shuffle::{Error, Groups, Result, Sink};
use regex::bytes::Regex;

use crate::{TEXT, Types};

/// Which fields make a key or a value.
#[derive(Default)]
struct Choice {
    listed: Vec<RangeInclusive<u16>>,
    /// The start of an open range such as `6-`, whose fields follow the listed ones.
    rest: Option<u16>,
}

impl Choice {
    /// Parses a list such as `4,1-2,6-`.
    fn parse(list: &str) -> Option<Self> {
        let mut choice = Self::default();
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let first = if first.is_empty() { 0 } else { first.parse().ok()? };
            match last {
                "" => choice.rest = Some(first),
                last => choice.listed.push(first..=last.parse().ok()?),
            }
        }
        Some(choice)
    }

    fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.rest.is_none()
    }

    fn join(&self, line: &[u8], fields: &[Range<usize>], separator: &str, out: &mut Vec<u8>) {
        out.clear();
        let listed = self.listed.iter().cloned().flatten().map(usize::from);
        for index in listed.chain(self.rest.map_or(fields.len(), usize::from)..fields.len()) {
            out.extend_from_slice(fields.get(index).map_or(&[], |field| &line[field.clone()]));
            out.extend_from_slice(separator.as_bytes());
        }
        // Hadoop takes back one character, however long the separator is.
        out.truncate(out.len().saturating_sub(separator.chars().last().map_or(0, char::len_utf8)));
    }
}

pub struct FieldSelection {
    separator: String,
    pattern: Regex,
    key: Choice,
    value: Choice,
    /// The types that the reducer reads.
    input: Types,
    /// Whether the mapper leaves out the keys that it reads.
    hides_keys: bool,
}

/// Buffers that outlast a record.
#[derive(Default)]
struct Scratch {
    line: Vec<u8>,
    fields: Vec<Range<usize>>,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl FieldSelection {
    pub fn mapper(
        settings: &Settings,
        hides_keys: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mut selection = Self::new(settings, &keys::FIELD_SELECTION_MAP, warnings)?;
        if selection.key.is_empty() {
            std::mem::swap(&mut selection.key, &mut selection.value);
        }
        Ok(Self { hides_keys, ..selection })
    }

    pub fn reducer(settings: &Settings, input: Types, warnings: &mut Vec<String>) -> Result<Self> {
        Ok(Self { input, ..Self::new(settings, &keys::FIELD_SELECTION_REDUCE, warnings)? })
    }

    /// What the reducer emits. A side with no fields is absent from text output.
    pub fn reduced_types(&self) -> Types {
        let of = |choice: &Choice| if choice.is_empty() { Writable::Null } else { Writable::Text };
        (of(&self.key), of(&self.value))
    }

    fn new(
        settings: &Settings,
        spec_key: &Key<String>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let spec = settings.or_default(spec_key);
        let mut sides = spec.split(':').chain([""]).map(Choice::parse);
        let (Some(Some(mut key)), Some(Some(value))) = (sides.next(), sides.next()) else {
            return Err(Error::invalid(format!(
                "{spec_key} must be like 2,0:1,3- and not {spec:?}"
            )));
        };
        if let Some(first) = key.rest.take() {
            warnings.push(format!(
                "`{first}-` in the key of {spec_key}={spec} selects nothing, as in Hadoop; list the key's fields"
            ));
        }
        // Hadoop splits at a regular expression, which makes nonsense of a lone `.` or `|`.
        let separator = settings.or_default(&keys::FIELD_SELECTION_SEPARATOR);
        let is_one = separator.chars().count() == 1;
        let pattern = if is_one { regex::escape(&separator) } else { separator.clone() };
        let pattern = super::pattern::compile(&pattern, &keys::FIELD_SELECTION_SEPARATOR)?;
        Ok(Self { separator, pattern, key, value, input: TEXT, hides_keys: false })
    }

    /// Emits the chosen fields of `scratch.line`, and empties it.
    fn select(&self, scratch: &mut Scratch, out: &mut dyn Sink) -> Result<()> {
        let Scratch { line, fields, key, value } = scratch;
        fields.clear();
        let mut start = 0;
        for found in self.pattern.find_iter(line) {
            fields.push(start..found.start());
            start = found.end();
        }
        fields.push(start..line.len());
        // Java's `split` drops empty fields at the end.
        while fields.pop_if(|field| field.start == field.end).is_some() {}
        self.key.join(line, fields, &self.separator, key);
        self.value.join(line, fields, &self.separator, value);
        line.clear();
        out.emit(key, value)
    }
}

impl Mapper for FieldSelection {
    fn map(&self, _task: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()> {
        let types = input.types();
        let mut scratch = Scratch::default();
        while let Some((key, value)) = input.next()? {
            // Unlike the reducer, Hadoop's mapper puts no separator after the key.
            if !self.hides_keys {
                java::append_text(types.0, key, &mut scratch.line);
            }
            java::append_text(types.1, value, &mut scratch.line);
            self.select(&mut scratch, out)?;
        }
        Ok(())
    }
}

impl Reducer for FieldSelection {
    fn reduce(&self, _task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let mut scratch = Scratch::default();
        while let Some((key, value)) = groups.next_record()? {
            java::append_text(self.input.0, key, &mut scratch.line);
            scratch.line.extend_from_slice(self.separator.as_bytes());
            java::append_text(self.input.1, value, &mut scratch.line);
            self.select(&mut scratch, out)?;
        }
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        true
    }
}
