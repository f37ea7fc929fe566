//! The marks that begin and end an XML record, and the search for them.

use std::ops::Range;

use memchr::memmem::{self, Finder};
use overhand_shuffle::{Error, Result};
use regex::bytes::Regex;

const CDATA_START: &[u8] = b"CDATA[";
const CDATA_END: &[u8] = b"]]>";

/// How many bytes from the start of a match a pattern is sure to see.
const LOOKAHEAD: usize = 16 << 10;

#[derive(Clone, Debug)]
pub(super) enum Mark {
    Literal(Box<Finder<'static>>),
    /// Matches the mark, or the start of a CDATA section.
    Pattern(Regex),
}

/// How far a search has come. It can go on when there is more data.
#[derive(Default)]
pub(super) struct Search {
    /// No mark starts before this offset.
    pub from: usize,
    in_cdata: bool,
}

impl Mark {
    pub fn literal(text: &str) -> Self {
        Self::Literal(Box::new(Finder::new(text).into_owned()))
    }

    pub fn pattern(pattern: &str) -> Result<Self> {
        let compile = |text: &str| {
            Regex::new(text).map_err(|cause| {
                Error::invalid(format!(
                    "with slowmatch, {pattern} must be a regular expression: {cause}"
                ))
            })
        };
        // The pattern is first compiled alone, so that an error shows the user's own text.
        compile(pattern)?;
        compile(&format!(r"CDATA\[|(?:{pattern})")).map(Self::Pattern)
    }

    /// Finds the next mark in `data`. `is_whole` says that no more data will follow.
    pub fn find(&self, data: &[u8], is_whole: bool, search: &mut Search) -> Option<Range<usize>> {
        let (found, undecided) = match self {
            Self::Literal(finder) => {
                let len = finder.needle().len();
                let start = finder.find(&data[search.from..]).map(|at| search.from + at);
                (start.map(|start| start..start + len), len - 1)
            }
            Self::Pattern(regex) => {
                let undecided = if is_whole { 0 } else { LOOKAHEAD };
                (search.outside_cdata(regex, data, data.len().saturating_sub(undecided)), undecided)
            }
        };
        search.from = search.from.max(data.len().saturating_sub(undecided));
        found
    }
}

impl Search {
    /// The next match that starts before `limit`.
    fn outside_cdata(&mut self, regex: &Regex, data: &[u8], limit: usize) -> Option<Range<usize>> {
        while self.from < limit {
            if self.in_cdata {
                self.from += memmem::find(&data[self.from..], CDATA_END)? + CDATA_END.len();
                self.in_cdata = false;
                continue;
            }
            let found = regex.find_at(data, self.from).filter(|found| found.start() < limit)?;
            self.in_cdata = found.as_bytes() == CDATA_START;
            if !self.in_cdata && !found.is_empty() {
                return Some(found.range());
            }
            self.from = found.end() + usize::from(found.is_empty());
        }
        None
    }
}
