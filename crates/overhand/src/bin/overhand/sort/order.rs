//! The order of lines: by their keys, and then by the rule for ties.

use std::cmp::Ordering;

use super::encoding::{Encoding, Seed};
use super::field::Extent;

pub struct Order {
    pub keys: Vec<Key>,
    pub separator: Option<u8>,
    pub terminator: u8,
    pub ties: Ties,
    pub seed: Seed,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    pub extent: Extent,
    pub encoding: Encoding,
}

/// How lines with equal keys are ordered.
#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    AsRead,
    ByLine,
    ByLineReversed,
}

/// The encoded keys of one line. It is used again for the next.
#[derive(Default)]
pub struct KeyBuffer {
    pub bytes: Vec<u8>,
    spare: Vec<u8>,
}

/// A line without its terminator, and its encoded keys.
#[derive(Clone, Copy)]
pub struct KeyedLine<'a> {
    pub keys: &'a [u8],
    pub text: &'a [u8],
}

impl Order {
    #[inline]
    pub fn encode_keys(&self, line: &[u8], out: &mut KeyBuffer) {
        out.bytes.clear();
        for Key { extent, encoding } in &self.keys {
            let text = extent.find(line, self.separator);
            encoding.append(text, &self.seed, &mut out.spare, &mut out.bytes);
        }
    }

    #[inline]
    pub fn compare(&self, a: KeyedLine, b: KeyedLine) -> Ordering {
        let by_keys = if self.keys.is_empty() { Ordering::Equal } else { a.keys.cmp(b.keys) };
        by_keys.then_with(|| match self.ties {
            Ties::AsRead => Ordering::Equal,
            Ties::ByLine => a.text.cmp(b.text),
            Ties::ByLineReversed => b.text.cmp(a.text),
        })
    }

    /// A number that orders two lines, unless it is the same for both.
    #[inline]
    pub fn prefix(&self, line: KeyedLine) -> u64 {
        let word = |bytes: &[u8]| match bytes.first_chunk() {
            Some(first) => u64::from_be_bytes(*first),
            None => bytes.iter().rev().fold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
        };
        match self.ties {
            _ if !self.keys.is_empty() => word(line.keys),
            Ties::ByLineReversed => !word(line.text),
            _ => word(line.text),
        }
    }
}
