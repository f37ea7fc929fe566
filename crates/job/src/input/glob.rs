//! Hadoop's globs: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}` and `\`. None of them matches a `/`.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use bstr::ByteSlice;

/// The glob that matches `path` alone, whatever characters it has.
pub fn escape_glob(path: &Path) -> OsString {
    let escaped =
        |&byte: &u8| b"\\*?[]{},".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    OsString::from_vec(path.as_os_str().as_bytes().iter().flat_map(escaped).collect())
}

/// The most alternatives that the braces of one pattern may spell.
const MAX_ALTERNATIVES: usize = 100_000;

/// Splits at the commas that are outside braces.
pub fn split_commas(list: &[u8]) -> Vec<&[u8]> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (at, byte) in unescaped(list) {
        match byte {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => {
                items.push(&list[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    items.push(&list[start..]);
    items
}

/// The patterns without braces that `pattern` stands for.
pub fn expand_braces(pattern: &[u8]) -> Result<Vec<Vec<u8>>, &'static str> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_vec()]);
    while let Some(pattern) = pending.pop() {
        let Some((open, close)) = first_group(&pattern)? else {
            done.push(pattern);
            continue;
        };
        let choices = split_commas(&pattern[open + 1..close]).into_iter();
        pending.extend(choices.map(|it| [&pattern[..open], it, &pattern[close + 1..]].concat()));
        if done.len() + pending.len() > MAX_ALTERNATIVES {
            return Err("its braces spell more than 100000 alternatives");
        }
    }
    Ok(done)
}

/// The places of the first `{` and of its `}`.
fn first_group(pattern: &[u8]) -> Result<Option<(usize, usize)>, &'static str> {
    let mut open = Vec::new();
    for (at, byte) in unescaped(pattern) {
        match (byte, &open[..]) {
            (b'{', _) => open.push(at),
            (b'}', &[first]) => return Ok(Some((first, at))),
            (b'}', _) => drop(open.pop()),
            _ => {}
        }
    }
    if open.is_empty() { Ok(None) } else { Err("a { is not closed") }
}

/// The bytes that no backslash protects, with their places.
fn unescaped(pattern: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut escaped = false;
    pattern.iter().copied().enumerate().filter(move |&(_, byte)| {
        let plain = !escaped;
        escaped = plain && byte == b'\\';
        plain
    })
}

/// A pattern for one name in a path.
pub struct NamePattern(Vec<Token>);

enum Token {
    /// The bytes of one character.
    Literal(Vec<u8>),
    Star,
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl NamePattern {
    pub fn parse(pattern: &[u8]) -> Result<Self, &'static str> {
        let mut tokens = Vec::new();
        let mut chars = pattern.char_indices();
        while let Some((start, end, c)) = chars.next() {
            tokens.push(match c {
                '*' => Token::Star,
                '?' => Token::Class { negated: true, ranges: Vec::new() },
                '[' => parse_class(chars.by_ref().map(|(_, _, c)| c))?,
                '\\' => {
                    let (start, end, _) = chars.next().ok_or("nothing follows a \\")?;
                    Token::Literal(pattern[start..end].to_vec())
                }
                _ => Token::Literal(pattern[start..end].to_vec()),
            });
        }
        Ok(Self(tokens))
    }

    /// The one name that matches, if the pattern has no wildcard.
    pub fn literal(&self) -> Option<Vec<u8>> {
        self.0.iter().try_fold(Vec::new(), |mut name, token| {
            let Token::Literal(bytes) = token else { return None };
            name.extend(bytes);
            Some(name)
        })
    }

    pub fn matches(&self, mut name: &[u8]) -> bool {
        let mut tokens = &self.0[..];
        // After a mismatch only the last star need take more, so the time is never exponential.
        let mut last_star = None;
        loop {
            match tokens.split_first() {
                None if name.is_empty() => return true,
                Some((Token::Star, rest)) => (tokens, last_star) = (rest, Some((rest, name))),
                Some((token, rest)) if let Some(tail) = token.strip(name) => {
                    (tokens, name) = (rest, tail);
                }
                _ => match last_star {
                    Some((rest, from)) if let Some(tail) = Token::Star.strip(from) => {
                        (tokens, name, last_star) = (rest, tail, Some((rest, tail)));
                    }
                    _ => return false,
                },
            }
        }
    }
}

impl Token {
    /// `name` without its first character, if that matches.
    fn strip<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        let (_, len, c) = name.char_indices().next()?;
        let matches = match self {
            Self::Literal(bytes) => *bytes == name[..len],
            Self::Star => true,
            Self::Class { negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated
            }
        };
        matches.then_some(&name[len..])
    }
}

/// Reads from after a `[` to its `]`.
fn parse_class(mut chars: impl Iterator<Item = char>) -> Result<Token, &'static str> {
    let mut next = || chars.next().ok_or("a [ is not closed");
    let (mut negated, mut ranges, mut after_dash) = (false, Vec::<(char, char)>::new(), false);
    loop {
        let c = match next()? {
            '^' | '!' if ranges.is_empty() && !negated => {
                negated = true;
                continue;
            }
            '-' if !ranges.is_empty() && !after_dash => {
                after_dash = true;
                continue;
            }
            ']' if !ranges.is_empty() => break,
            '\\' => next()?,
            c => c,
        };
        match ranges.last_mut() {
            Some((_, high)) if after_dash => *high = c,
            _ => ranges.push((c, c)),
        }
        after_dash = false;
    }
    ranges.extend(after_dash.then_some(('-', '-')));
    Ok(Token::Class { negated, ranges })
}
