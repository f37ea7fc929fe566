//! Groups the words of a command line by option. Their meaning is left to the parent module.

use overhand_shuffle::{Error, Result};

use super::mistakes::{is_stray, unknown};
use super::table::{self, Row, Takes};

/// Options and their values, in the order given. An option that takes nothing has an empty value.
pub struct Given<'a>(Vec<(&'static Row, &'a str)>);

impl<'a> Given<'a> {
    pub fn parse(args: &'a [String]) -> Result<Self> {
        let mut given = Vec::new();
        let mut words = args.iter().map(String::as_str).peekable();
        while let Some(word) = words.next() {
            let (row, attached) =
                option(word).ok_or_else(|| unknown(word, given.last().copied()))?;
            let value = match row.takes {
                Takes::Nothing if attached.is_some() => {
                    return Err(Error::invalid(format!("-{} takes no value", row.name)));
                }
                Takes::Nothing | Takes::Optional => Some(attached.unwrap_or_default()),
                _ => attached.or_else(|| words.next_if(|word| option(word).is_none())),
            };
            let missing = || Error::invalid(format!("-{} needs a value", row.name));
            given.push((row, value.ok_or_else(missing)?));
            let is_value = |word: &&str| !word.starts_with('-') && !is_stray(word);
            while let Some(word) = words.next_if(|word| row.takes == Takes::Words && is_value(word))
            {
                given.push((row, word));
            }
        }
        Ok(Self(given))
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &'a str> {
        debug_assert!(table::find(name).is_some(), "-{name} is not in the table");
        self.0.iter().filter(move |(row, _)| row.name == name).map(|&(_, value)| value)
    }

    pub fn first(&self, name: &'static str) -> Option<&'a str> {
        self.all(name).next()
    }

    pub fn has(&self, name: &'static str) -> bool {
        self.first(name).is_some()
    }

    /// The options that count once but were given different values.
    pub fn contradicted(&self) -> impl Iterator<Item = &'static str> {
        let once = table::OPTIONS.iter().filter(|row| row.takes == Takes::Once);
        once.map(|row| row.name)
            .filter(|name| self.all(name).any(|value| Some(value) != self.first(name)))
    }
}

/// Reads `-name`, `--name`, `-name=value` and `-Dname=value`.
fn option(word: &str) -> Option<(&'static Row, Option<&str>)> {
    let body = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    let (name, value) = match (body, body.strip_prefix('D'), body.split_once('=')) {
        ("h", ..) => ("help", None),
        (_, Some(property), Some(_)) => ("D", Some(property)),
        (_, _, Some((name, value))) => (name, Some(value)),
        _ => (body, None),
    };
    Some((table::find(name)?, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<String, String> {
        let args: Vec<_> = line.split(' ').map(String::from).collect();
        let given = Given::parse(&args).map_err(|error| error.to_string())?;
        Ok(given.0.iter().map(|(row, value)| format!("{}:{value} ", row.name)).collect())
    }

    #[test]
    fn every_spelling_is_read() {
        assert_eq!(
            parsed("-input a b -Dx=1=2 --output=o -D y=-k1 -lazyOutput --io text").unwrap(),
            "input:a input:b D:x=1=2 output:o D:y=-k1 lazyOutput: io:text "
        );
    }

    #[test]
    fn slips_are_explained() {
        for (line, message) in [
            ("-maper cat", "did you mean -mapper?"),
            ("-numreducetasks 2", "did you mean -numReduceTasks?"),
            ("-input a -ouptut b", "did you mean -output?"),
            ("-mapper python3 map.py", "-mapper 'python3 map.py'"),
            ("-mapper -reducer cat", "-mapper needs a value"),
            ("-lazyOutput=false", "takes no value"),
            ("-frobnicate", "-help"),
            ("-reducers 2", "-numReduceTasks"),
            ("-numMapTasks 2", "-D mapreduce.job.maps"),
            ("\u{2013}input a", "did you mean -input?"),
        ] {
            let error = parsed(line).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn no_option_of_another_meaning_is_suggested() {
        for word in
            ["-reducers", "-mappers", "-numMapTasks", "-o", "-jar", "-jobname", "-outputreader"]
        {
            let error = parsed(word).unwrap_err();
            assert!(!error.contains("did you mean"), "{error}");
        }
    }

    #[test]
    fn what_follows_a_stray_backslash_can_be_seen() {
        for (word, shown) in [(" ", r#"" ""#), ("\r", r#""\r""#), (" -output", r#"" -output""#)] {
            for before in [&[][..], &["-input", "a"], &["-mapper", "cat"]] {
                let args = Vec::from_iter(before.iter().chain([&word]).map(|it| it.to_string()));
                let error = Given::parse(&args).err().unwrap().to_string();
                assert!(error.contains(shown) && error.contains("backslash"), "{error}");
            }
        }
    }
}
