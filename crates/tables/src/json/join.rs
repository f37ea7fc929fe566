//! Joining JSON objects: the left one's members, then the right one's.

use std::cell::RefCell;
use std::collections::HashSet;

use overhand_storage::{Error, Result};

use super::JsonTable;
use super::parser::{Parsed, Parser, unquote};
use crate::names::CLASH_SUFFIX;
use crate::{Joiner, names};

pub(super) struct JsonJoiner {
    /// The names of the left side's first records. A right member is renamed for these too, so that
    /// it keeps one name where a left record lacks the member, or there is no left record.
    usual_left_names: HashSet<Vec<u8>>,
    /// The right side's key members that the left side has under the same name.
    shared: Vec<Vec<u8>>,
}

impl JsonJoiner {
    pub fn new(left: &JsonTable, right: &JsonTable) -> Self {
        let pairs = left.key.iter().zip(&right.key);
        let shared = pairs.filter_map(|(left, right)| match (&left.names[..], &right.names[..]) {
            ([left], [right]) if names::fold(left) == names::fold(right) => {
                Some(right.clone().into())
            }
            _ => None,
        });
        let usual_left_names = left.names.iter().map(|name| name.clone().into()).collect();
        Self { usual_left_names, shared: shared.collect() }
    }

    fn merge(
        &self,
        left: Option<&[u8]>,
        right: &[u8],
        buffers: &mut Buffers,
        out: &mut Vec<u8>,
    ) -> Parsed<()> {
        let Buffers { left_names, right_names, name } = buffers;
        left_names.read(left.unwrap_or(b"{}"), name)?;
        right_names.clear();
        let opened = left.and_then(|left| left.trim_ascii().strip_suffix(b"}")).unwrap_or(b"{");
        out.extend_from_slice(opened.trim_ascii_end());

        let mut parser = Parser::new(right);
        parser.enter_object();
        while let Some(quoted) = parser.next_name()? {
            let (value, own) = (parser.pass_value()?, unquote(quoted, name)?);
            let is_shared = self.shared.iter().any(|shared| shared == own);
            if is_shared && left.is_some() {
                continue;
            }
            if out.last() != Some(&b'{') {
                out.push(b',');
            }
            out.extend_from_slice(&quoted[..quoted.len() - 1]);
            let is_on_left =
                |name: &[u8]| self.usual_left_names.contains(name) || left_names.contains(name);
            if !is_shared && is_on_left(own) {
                if right_names.ends.is_empty() {
                    right_names.read(right, name)?;
                }
                right_names.rename(unquote(quoted, name)?, is_on_left, out);
            }
            out.extend_from_slice(b"\":");
            out.extend_from_slice(value);
        }
        out.extend_from_slice(b"}\n");
        Ok(())
    }
}

impl Joiner for JsonJoiner {
    fn join(&self, left: Option<&[u8]>, right: Option<&[u8]>, out: &mut Vec<u8>) -> Result<()> {
        thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());
        let Some(right) = right else {
            out.extend_from_slice(left.unwrap_or_default());
            return Ok(());
        };
        let merged = BUFFERS.with_borrow_mut(|buffers| self.merge(left, right, buffers, out));
        merged.map_err(|_| Error::failed("a JSON record was damaged after it had been checked"))
    }
}

#[derive(Default)]
struct Buffers {
    left_names: NameList,
    right_names: NameList,
    name: Vec<u8>,
}

/// The names of one object's members, back to back.
#[derive(Default)]
struct NameList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl NameList {
    fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    fn read(&mut self, object: &[u8], buffer: &mut Vec<u8>) -> Parsed<()> {
        self.clear();
        let mut parser = Parser::new(object);
        parser.enter_object();
        while let Some(name) = parser.next_name()? {
            self.bytes.extend_from_slice(unquote(name, buffer)?);
            self.ends.push(self.bytes.len());
            parser.pass_value()?;
        }
        Ok(())
    }

    fn contains(&self, name: &[u8]) -> bool {
        let mut start = 0;
        self.ends.iter().any(|&end| &self.bytes[std::mem::replace(&mut start, end)..end] == name)
    }

    /// Adds `name` with as many suffixes as make it unique, and appends those to `out`.
    fn rename(&mut self, name: &[u8], is_taken: impl Fn(&[u8]) -> bool, out: &mut Vec<u8>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(name);
        while is_taken(&self.bytes[start..]) || self.contains(&self.bytes[start..]) {
            self.bytes.extend_from_slice(CLASH_SUFFIX.as_bytes());
            out.extend_from_slice(CLASH_SUFFIX.as_bytes());
        }
        self.ends.push(self.bytes.len());
    }
}
