//! Java's regular expressions, and `RegexMapper`.

use overhand_job::input::RecordReader;
use overhand_job::settings::Key;
use overhand_job::{Mapper, Settings, Task, keys};
use overhand_shuffle::{Error, Result, Sink};
use regex::bytes::Regex;

/// Java's POSIX classes, which are `\p{Lower}` there and `[[:lower:]]` here.
const POSIX: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
    "Cntrl", "XDigit", "Space",
];

/// Compiles the value of `key` with the meanings that Java gives it.
pub fn compile(pattern: &str, key: &Key<String>) -> Result<Regex> {
    Regex::new(&translate_regex(pattern))
        .map_err(|cause| Error::invalid(format!("cannot use {pattern:?} as {key}: {cause}")))
}

/// Rewrites a Java pattern for the regex crate. In Java `\w`, `\d` and `\s` match only ASCII,
/// `\Q...\E` quotes, and `\<` is a plain `<`.
pub fn translate_regex(mut rest: &str) -> String {
    let mut pattern = String::new();
    while let Some((before, escape)) = rest.split_once('\\') {
        pattern += before;
        let mut chars = escape.chars();
        let Some(letter) = chars.next() else { return pattern + "\\" };
        rest = chars.as_str();
        let class = |name: &str| {
            format!("[[:{}{}:]]", if letter.is_uppercase() { "^" } else { "" }, name.to_lowercase())
        };
        let property = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        pattern += &match (letter, property) {
            ('w' | 'W', _) => class("word"),
            ('d' | 'D', _) => class("digit"),
            ('s' | 'S', _) => class("space"),
            ('p' | 'P', Some((name, after))) if POSIX.contains(&name) => {
                rest = after;
                class(name)
            }
            ('Q', _) => {
                let quoted;
                (quoted, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
                regex::escape(quoted)
            }
            ('<' | '>', _) => letter.into(),
            _ => format!("\\{letter}"),
        };
    }
    pattern + rest
}

/// Emits one group of every match, with a count of 1.
pub struct RegexMapper {
    regex: Regex,
    group: usize,
}

impl RegexMapper {
    pub fn new(settings: &Settings) -> Result<Self> {
        let (key, group_key) = (keys::MAPPER_REGEX, keys::MAPPER_REGEX_GROUP);
        let pattern = settings
            .value(&key)
            .ok_or_else(|| Error::invalid(format!("RegexMapper needs {key}")))?;
        let (regex, group) = (compile(&pattern, &key)?, settings.or_default(&group_key) as usize);
        if group >= regex.captures_len() {
            return Err(Error::invalid(format!(
                "{group_key} is {group}, but {pattern:?} has no such group"
            )));
        }
        Ok(Self { regex, group })
    }
}

impl Mapper for RegexMapper {
    fn map(&self, _task: &Task, input: &mut dyn RecordReader, out: &mut dyn Sink) -> Result<()> {
        super::check_text_values(input)?;
        // A clone has its own cache, for which the tasks would otherwise compete.
        let regex = self.regex.clone();
        let mut places = regex.capture_locations();
        while let Some((_, line)) = input.next()? {
            for found in regex.find_iter(line) {
                let mut place = Some((found.start(), found.end()));
                if self.group > 0 {
                    regex.captures_read_at(&mut places, line, found.start());
                    place = places.get(self.group);
                }
                if let Some((start, end)) = place {
                    out.emit(&line[start..end], &1i64.to_be_bytes())?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_java() {
        for (pattern, text, found) in [
            (r"\w+", "café", "caf"),
            (r"[^\s\d]+", "1a\u{a0}b c", "a\u{a0}b"),
            (r"\W", "aé", "é"),
            (r"\p{Lower}\p{L}", "éaé", "aé"),
            (r"\Q.*\E\<\\w", r"a.*<\w", r".*<\w"),
        ] {
            let regex = compile(pattern, &keys::MAPPER_REGEX).unwrap();
            assert_eq!(
                regex.find(text.as_bytes()).unwrap().as_bytes(),
                found.as_bytes(),
                "{pattern}"
            );
        }
    }
}
