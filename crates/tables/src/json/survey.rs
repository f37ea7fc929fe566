//! Learning the names of a JSON Lines input, which has no header, from its first records.

use std::collections::HashSet;

use overhand_job::input::{InputFile, Piece, ReadContext};
use overhand_storage::{Error, Result};

use super::parser::{Parsed, Parser, unquote};
use super::path::{FieldPath, is_near};
use super::rows::check_whole;
use crate::text::TextStream;
use crate::{ReadOptions, names};

/// All the names of this many records are noted, or of as many as fill this many bytes.
const SAMPLE_RECORDS: usize = 1000;
const SAMPLE_LEN: usize = 1 << 20;
/// A field that is not among them is looked for this far.
const SEARCH_LEN: usize = 256 << 20;
const MOST_NAMES: usize = 1000;

#[derive(Default)]
pub(super) struct Survey {
    /// In the order in which they were first seen.
    paths: Vec<Vec<String>>,
    seen: HashSet<Vec<String>>,
    records: usize,
    len: usize,
    first_problem: Option<String>,
}

impl Survey {
    pub fn of(files: &[InputFile], options: &ReadOptions, context: &ReadContext) -> Result<Self> {
        let mut survey = Self::default();
        let mut missing: Vec<_> = options.fields.iter().map(|field| field.name.as_str()).collect();
        let depth = missing.iter().map(|name| name.split('.').count()).max().unwrap_or(0).max(2);
        for file in files {
            let mut text = TextStream::probe(&Piece::whole(file), context)?;
            while let Some(len) = text.peek_line()? {
                let is_in_sample = survey.records < SAMPLE_RECORDS && survey.len < SAMPLE_LEN;
                if !is_in_sample && (missing.is_empty() || survey.len >= SEARCH_LEN) {
                    return Ok(survey);
                }
                let (offset, record) = (text.offset(), text.take(len).trim_ascii());
                survey.len += len;
                if record.is_empty() {
                    continue;
                }
                survey.records += 1;
                let before = missing.len();
                missing.retain(|name| !has_field(&mut Parser::new(record), name).unwrap_or(false));
                if is_in_sample && survey.paths.len() < MOST_NAMES || missing.len() < before {
                    // The job itself reports a broken record, or skips it.
                    let _ = survey.note(&mut Parser::new(record), &mut Vec::new(), depth);
                }
                if survey.records == 1
                    && let Err(problem) = check_whole(record)
                {
                    let place = text.place(offset, b'\n');
                    survey.first_problem =
                        Some(format!("{}, {place}: {problem}", file.path.display()));
                }
            }
        }
        Ok(survey)
    }

    fn note(&mut self, parser: &mut Parser, path: &mut Vec<String>, depth: usize) -> Parsed<()> {
        if path.len() == depth || !parser.enter_object() {
            return parser.pass_value().map(drop);
        }
        while let Some(name) = parser.next_name()? {
            path.push(String::from_utf8_lossy(unquote(name, &mut Vec::new())?).into());
            if !self.seen.contains(path) {
                self.seen.insert(path.clone());
                self.paths.push(path.clone());
            }
            self.note(parser, path, depth)?;
            path.pop();
        }
        Ok(())
    }

    pub fn top_level_names(&self) -> Vec<String> {
        let top = self.paths.iter().filter(|path| path.len() == 1);
        top.take(MOST_NAMES).map(|path| path[0].clone()).collect()
    }

    /// The field that the user calls `asked`. A name with a dot in it wins over a nested field.
    pub fn resolve(&self, asked: &str, options: &ReadOptions, table: &str) -> Result<FieldPath> {
        let mut paths: Vec<_> = self.paths.iter().map(|path| (path.join("."), path)).collect();
        paths.sort_by_key(|(_, path)| path.len());
        let mut seen = HashSet::new();
        paths.retain(|(dotted, _)| seen.insert(dotted.clone()));
        let dotted: Vec<_> = paths.iter().map(|(dotted, _)| dotted).collect();
        if let Some(at) = names::find(asked, &dotted)? {
            let alike = dotted.iter().filter(|name| names::fold(name) == names::fold(asked));
            return Ok(FieldPath { names: paths[at].1.clone(), is_strict: alike.count() > 1 });
        }
        if self.records == 0 || options.allow_missing {
            return Ok(FieldPath {
                names: asked.split('.').map(Into::into).collect(),
                is_strict: false,
            });
        }
        let unknown = names::unknown(asked, &dotted, table);
        Err(match &self.first_problem {
            Some(problem) => Error::invalid(problem),
            None if self.len < SEARCH_LEN => unknown,
            None => Error::invalid(format!(
                "{unknown}; if it first comes after {} MiB, give --allow-missing",
                SEARCH_LEN >> 20
            )),
        })
    }
}

/// Whether the object at `parser` has a field that could be called `dotted`.
fn has_field(parser: &mut Parser, dotted: &str) -> Parsed<bool> {
    if !parser.enter_object() {
        return parser.pass_value().map(|_| false);
    }
    let mut buffer = Vec::new();
    while let Some(name) = parser.next_name()? {
        let name = unquote(name, &mut buffer)?;
        let mut dots = dotted.match_indices('.').map(|(at, _)| at);
        if is_near(name, dotted) {
            return Ok(true);
        } else if let Some(dot) = dots.find(|&at| is_near(name, &dotted[..at])) {
            if has_field(parser, &dotted[dot + 1..])? {
                return Ok(true);
            }
        } else {
            parser.pass_value()?;
        }
    }
    Ok(false)
}
