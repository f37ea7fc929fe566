//! The way from a record to one of its fields.

use serde::{Deserialize, Serialize};

use super::parser::{Parsed, Parser, unquote};
use crate::names;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FieldPath {
    /// The name of a member at each level.
    pub names: Vec<String>,
    /// Whether other members differ from these only in case or spaces, so that those must match too.
    pub is_strict: bool,
}

impl FieldPath {
    /// Moves `parser` from the start of a record to the field's value. False if it has none.
    #[inline]
    pub fn find(&self, parser: &mut Parser, buffer: &mut Vec<u8>) -> Parsed<bool> {
        for name in &self.names {
            if !parser.enter_object() || !self.find_member(name, parser, buffer)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    fn find_member(&self, wanted: &str, parser: &mut Parser, buffer: &mut Vec<u8>) -> Parsed<bool> {
        let mut near_match = None;
        while let Some(name) = parser.next_name()? {
            let name = unquote(name, buffer)?;
            if name == wanted.as_bytes() {
                return Ok(true);
            } else if !self.is_strict && near_match.is_none() && is_near(name, wanted) {
                near_match = Some(parser.clone());
            }
            parser.pass_value()?;
        }
        Ok(near_match.map(|at_value| *parser = at_value).is_some())
    }
}

#[inline]
pub(super) fn is_near(name: &[u8], wanted: &str) -> bool {
    if wanted.is_ascii() {
        return name.trim_ascii().eq_ignore_ascii_case(wanted.trim_ascii().as_bytes());
    }
    !name.is_ascii() && str::from_utf8(name).is_ok_and(|it| names::fold(it) == names::fold(wanted))
}
