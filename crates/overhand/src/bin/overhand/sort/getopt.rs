//! Splits a command line as C's `getopt_long` does for GNU sort.
//!
//! clap cannot: it drops the `=` of `-t=`, takes no value that looks like a flag, and knows
//! neither `+1 -2` nor `POSIXLY_CORRECT`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail, ensure};

use super::flags::{FLAGS, Flag, Value};
use super::key_spec::KeySpec;

pub enum Argument<'a> {
    Flag(&'static Flag, Option<&'a OsStr>),
    ObsoleteKey(KeySpec),
    File(&'a OsStr),
}

pub struct Getopt<'a> {
    words: &'a [OsString],
    /// The letters that are left of a word such as `-nru`.
    bundle: &'a [u8],
    only_files: bool,
    has_file: bool,
    is_posix: bool,
    /// Whether `+1` alone is a key. Under POSIX 2001 it is a file.
    has_obsolete_keys: bool,
}

impl<'a> Getopt<'a> {
    pub fn new(words: &'a [OsString]) -> Self {
        let version = env::var("_POSIX2_VERSION").ok().and_then(|it| it.parse::<u32>().ok());
        Self {
            words,
            bundle: &[],
            only_files: false,
            has_file: false,
            is_posix: env::var_os("POSIXLY_CORRECT").is_some(),
            has_obsolete_keys: !matches!(version, Some(200_112..200_809)),
        }
    }

    pub fn next(&mut self) -> Result<Option<Argument<'a>>> {
        if let Some(&letter) = self.bundle.split_off_first() {
            return self.short(letter).map(Some);
        }
        let Some(word) = self.words.split_off_first() else { return Ok(None) };
        let word = word.as_bytes();
        // Strict POSIX ends the flags at the first file, except for the traditional `-o FILE`.
        let is_output = word.starts_with(b"-o") && (word.len() > 2 || !self.words.is_empty());
        let is_late = self.is_posix && self.has_file && !(is_output && self.has_obsolete_keys);
        match word {
            _ if self.only_files || is_late => {}
            b"--" => {
                self.only_files = true;
                return self.next();
            }
            [b'-', b'-', flag @ ..] => return self.long(flag).map(Some),
            [b'-', bundle @ ..] if !bundle.is_empty() => {
                self.bundle = bundle;
                return self.next();
            }
            [b'+', start @ ..] => {
                if let Some(key) = self.obsolete_key(start)? {
                    return Ok(Some(Argument::ObsoleteKey(key)));
                }
            }
            _ => {}
        }
        self.has_file = true;
        Ok(Some(Argument::File(OsStr::from_bytes(word))))
    }

    fn short(&mut self, letter: u8) -> Result<Argument<'a>> {
        let shown = letter.escape_ascii();
        let flag = FLAGS.iter().find(|flag| flag.short == Some(letter.into()));
        let flag = flag.with_context(|| format!("'-{shown}' is not a flag; --help lists them"))?;
        let value = match flag.value {
            Value::None | Value::Optional(_) => None,
            _ if !self.bundle.is_empty() => {
                Some(OsStr::from_bytes(std::mem::take(&mut self.bundle)))
            }
            // Solaris's -y takes the next word only if that is a number.
            _ if letter == b'y'
                && self.peek().is_some_and(|it| !it.iter().all(u8::is_ascii_digit)) =>
            {
                None
            }
            _ => Some(self.value().with_context(|| format!("-{shown} needs a value"))?),
        };
        Ok(Argument::Flag(flag, value))
    }

    fn long(&mut self, word: &'a [u8]) -> Result<Argument<'a>> {
        let mut parts = word.splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let (name, mut value) = (parts.next().unwrap_or_default(), parts.next());
        let names = FLAGS.iter().filter(|flag| !flag.long.is_empty()).map(|it| (it.long, it));
        let flag = unabbreviated(name, names).with_context(|| format!("'--{}'", name.display()))?;
        match flag.value {
            Value::None => ensure!(value.is_none(), "--{} takes no value", flag.long),
            Value::Required(_) if value.is_none() => {
                let missing = || format!("--{} needs a value", flag.long);
                value = Some(self.value().with_context(missing)?);
            }
            _ => {}
        }
        Ok(Argument::Flag(flag, value))
    }

    /// `None` if the word is a file whose name starts with `+`.
    fn obsolete_key(&mut self, start: &[u8]) -> Result<Option<KeySpec>> {
        let end = self.peek().filter(|word| matches!(word, [b'-', b'0'..=b'9', ..]));
        self.has_obsolete_keys |= end.is_some() && !self.is_posix;
        let key = KeySpec::parse_obsolete_start(&String::from_utf8_lossy(start));
        let Some(mut key) = key.filter(|_| self.has_obsolete_keys) else { return Ok(None) };
        if let Some(end) = end.map(String::from_utf8_lossy) {
            self.value();
            key.parse_obsolete_end(&end[1..]).with_context(|| format!("in the key end {end:?}"))?;
        }
        Ok(Some(key))
    }

    fn peek(&self) -> Option<&'a [u8]> {
        self.words.first().map(|word| word.as_bytes())
    }

    fn value(&mut self) -> Option<&'a OsStr> {
        self.words.split_off_first().map(OsString::as_os_str)
    }
}

/// The meaning of the name that is `word`, or else of the only name that starts with it.
pub fn unabbreviated<T>(
    word: &OsStr,
    names: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T> {
    let fits = |(name, _): &(&str, T)| name.as_bytes().starts_with(word.as_bytes());
    let (names, mut meanings): (Vec<_>, Vec<_>) = names.into_iter().filter(fits).unzip();
    match names.iter().position(|&name| name == word || names.len() == 1) {
        Some(at) => Ok(meanings.swap_remove(at)),
        None if names.is_empty() => bail!("it is not known; --help lists what is"),
        None => bail!("it could be short for {}", names.join(" or ")),
    }
}
