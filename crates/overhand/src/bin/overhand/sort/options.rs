//! What the command line asks for.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use overhand::Budget;
use overhand_job::machine;

use super::encoding::{Kind, Seed};
use super::flags::Flag;
use super::getopt::{Argument, Getopt, unabbreviated};
use super::input;
use super::key_spec::{KeySpec, LETTERS, take_number};
use super::order::{Key, Order, Ties};

/// Like GNU sort, we take more than a budget that is too small to work with.
const MIN_MEMORY: usize = 1 << 20;
/// `--parallel` is a ceiling: more threads than this would only cost time and memory.
const MAX_THREADS: usize = 256;

#[derive(Default)]
pub struct Options {
    /// `--help` or `--version`, after which nothing more is parsed.
    pub question: Option<Question>,
    pub check: Option<Check>,
    pub merge: bool,
    pub unique: bool,
    pub quiet: bool,
    pub decompress: bool,
    pub inputs: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub scratch: Vec<PathBuf>,
    pub batch_size: Option<usize>,
    keys: Vec<KeySpec>,
    /// The ordering letters that were given as flags.
    letters: String,
    separator: Option<u8>,
    stable: bool,
    zero_terminated: bool,
    files_from: Option<PathBuf>,
    random_source: Option<PathBuf>,
    compress_program: Option<OsString>,
    buffer_size: Option<usize>,
    parallel: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Question {
    Help,
    Version,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    Diagnose,
    Quiet,
}

impl Options {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let (mut options, mut getopt) = (Self::default(), Getopt::new(words));
        while let Some(argument) = getopt.next()? {
            match argument {
                Argument::Flag(flag, value) => options.set(flag, value)?,
                Argument::ObsoleteKey(key) => options.keys.push(key),
                Argument::File(path) => options.inputs.push(path.into()),
            }
            if options.question.is_some() {
                return Ok(options);
            }
        }
        if let Some(list) = &options.files_from {
            ensure!(options.inputs.is_empty(), "--files0-from cannot be combined with files");
            options.inputs = read_names(list)?;
        } else if options.inputs.is_empty() {
            options.inputs.push(input::STDIN.into());
        }
        if options.check.is_some() {
            ensure!(options.inputs.len() == 1, "-c and -C check one file at a time");
            ensure!(options.output.is_none(), "-o is incompatible with -c and -C");
        }
        Ok(options)
    }

    fn set(&mut self, flag: &Flag, given: Option<&OsStr>) -> Result<()> {
        let value = given.unwrap_or_default();
        let text = value.to_string_lossy();
        let name = flag.short.map_or_else(|| format!("--{}", flag.long), |it| format!("-{it}"));
        let place = || format!("in {name} {text:?}");
        match (flag.short.unwrap_or_default(), flag.long) {
            (letter, _) if LETTERS.contains(letter) => self.letters.push(letter),
            ('k', _) => self.keys.push(KeySpec::parse(&text).with_context(place)?),
            ('t', _) => {
                let separator = parse_separator(value).with_context(place)?;
                set_once(&mut self.separator, separator, "-t names two bytes")?;
            }
            ('c' | 'C', _) => {
                let check = match given {
                    Some(word) => choose("--check", word, &CHECKS)?,
                    None if flag.short == Some('c') => Check::Diagnose,
                    None => Check::Quiet,
                };
                set_once(&mut self.check, check, "-c and -C are incompatible")?;
            }
            ('m', _) => self.merge = true,
            ('u', _) => self.unique = true,
            ('s', _) => self.stable = true,
            ('z', _) => self.zero_terminated = true,
            ('q', _) => self.quiet = true,
            ('y', _) => {}
            ('o', _) => {
                ensure!(
                    self.output.as_ref().is_none_or(|it| it.as_os_str() == value),
                    "-o names two files"
                );
                self.output = Some(value.into());
            }
            ('T', _) => self.scratch.push(value.into()),
            ('S', _) => {
                self.buffer_size =
                    self.buffer_size.max(Some(parse_size(&text).with_context(place)?));
            }
            (_, "sort") => self.letters.push(choose(&name, value, &ORDERS)?),
            (_, "parallel") => self.parallel = Some(parse_count(&text, 1).with_context(place)?),
            (_, "batch-size") => {
                let count = parse_count(&text, 2).with_context(place)?;
                ensure!(count <= u32::MAX as usize, "{}: it is too large", place());
                self.batch_size = Some(count);
            }
            (_, "random-source") => {
                set_once(&mut self.random_source, value.into(), "--random-source names two files")?;
            }
            (_, "compress-program") => {
                let twice = "--compress-program names two programs";
                set_once(&mut self.compress_program, value.into(), twice)?;
            }
            (_, "files0-from") => self.files_from = Some(value.into()),
            (_, "decompress") => self.decompress = true,
            (_, "help") => self.question = Some(Question::Help),
            (_, "version") => self.question = Some(Question::Version),
            _ => bail!("{name} is not supported"),
        }
        Ok(())
    }

    pub fn memory(&self) -> usize {
        self.buffer_size.unwrap_or_else(|| Budget::default().available()).max(MIN_MEMORY)
    }

    pub fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        // Each reader has a second thread, which spills.
        machine::workers_that_fit(self.parallel.unwrap_or_else(cores).min(MAX_THREADS), 2)
    }

    pub fn compresses_scratch(&self) -> bool {
        self.compress_program.is_some()
    }

    pub fn order(&self) -> Result<Order> {
        let orders_lines = self.keys.is_empty() && self.letters.contains(|letter| letter != 'r');
        let specs = self.keys.iter().cloned().chain(orders_lines.then(KeySpec::default));
        let key = |spec: KeySpec| Ok(Key { extent: spec.extent, encoding: spec.encoding()? });
        let keys = specs.map(|spec| key(spec.inherit(&self.letters)));
        let keys: Vec<_> = keys.collect::<Result<_>>()?;
        let ties = match self.letters.contains('r') {
            _ if (self.stable || self.unique) && !keys.is_empty() => Ties::AsRead,
            true => Ties::ByLineReversed,
            false => Ties::ByLine,
        };
        let is_random = keys.iter().any(|key| key.encoding.kind == Kind::Random);
        let seed = match self.random_source.as_ref().filter(|_| is_random) {
            Some(path) => read_seed(path)?,
            None => fastrand::u128(..).to_ne_bytes(),
        };
        let terminator = if self.zero_terminated { 0 } else { b'\n' };
        Ok(Order { keys, separator: self.separator, terminator, ties, seed })
    }
}

const CHECKS: [(&str, Check); 3] =
    [("diagnose-first", Check::Diagnose), ("quiet", Check::Quiet), ("silent", Check::Quiet)];

const ORDERS: [(&str, char); 6] = [
    ("general-numeric", 'g'),
    ("human-numeric", 'h'),
    ("month", 'M'),
    ("numeric", 'n'),
    ("random", 'R'),
    ("version", 'V'),
];

/// A word that `--sort` or `--check` does not know. GNU sort exits with 1 for it, and not with 2.
#[derive(Debug)]
pub struct UnknownWord(String);

impl fmt::Display for UnknownWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn choose<T: Copy>(flag: &str, word: &OsStr, choices: &[(&'static str, T)]) -> Result<T> {
    unabbreviated(word, choices.iter().copied()).ok().with_context(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        UnknownWord(format!("{flag} takes one of {}, and not {word:?}", names.join(", ")))
    })
}

/// A flag may be repeated, but only with the same value.
fn set_once<T: PartialEq>(slot: &mut Option<T>, value: T, conflict: &'static str) -> Result<()> {
    ensure!(slot.as_ref().is_none_or(|old| *old == value), conflict);
    *slot = Some(value);
    Ok(())
}

fn parse_separator(text: &OsStr) -> Result<u8> {
    match text.as_bytes() {
        [byte] => Ok(*byte),
        br"\0" => Ok(0),
        br"\t" => bail!(r"a separator is one byte; for a tab, write $'\t'"),
        _ => bail!("a separator is one byte"),
    }
}

fn parse_count(mut text: &str, least: usize) -> Result<usize> {
    let count = take_number(&mut text).ok().filter(|&count| count >= least && text.is_empty());
    count.with_context(|| format!("it must be a whole number, {least} or more"))
}

fn parse_size(mut text: &str) -> Result<usize> {
    // A unit alone is one of it.
    let is_bare_unit = text.len() == 1 && "kKmMgGtTPE".contains(text);
    let count = if is_bare_unit { 1 } else { take_number(&mut text)? };
    let unit = match text {
        "b" => 1,
        "" | "k" | "K" => 1 << 10,
        "m" | "M" => 1 << 20,
        "g" | "G" => 1 << 30,
        "t" | "T" => 1 << 40,
        "P" => 1 << 50,
        "E" => 1 << 60,
        "%" => physical_memory() / 100,
        _ => bail!("{text:?} is not a unit; b, K, M, G, T, P, E and % are"),
    };
    count.checked_mul(unit).filter(|_| count < usize::MAX).context("it is too large")
}

fn physical_memory() -> usize {
    let system = rustix::system::sysinfo();
    (system.totalram as usize).saturating_mul(system.mem_unit as usize)
}

/// The names in the file of `--files0-from`.
fn read_names(list: &Path) -> Result<Vec<PathBuf>> {
    let mut bytes = Vec::new();
    let read = input::open_file(list).and_then(|mut file| file.read_to_end(&mut bytes));
    read.with_context(|| input::cannot_read(list))?;
    let list = list.display();
    ensure!(!bytes.is_empty(), "{list} names no files");
    let names = bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0);
    let path = |(name, number): (&[u8], usize)| match name {
        b"" => Err(anyhow!("name {number} in {list} is empty")),
        b"-" => Err(anyhow!("name {number} in {list} is '-', which a list may not hold")),
        _ => Ok(OsStr::from_bytes(name).into()),
    };
    names.zip(1..).map(path).collect()
}

fn read_seed(path: &Path) -> Result<Seed> {
    let mut seed = Seed::default();
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut seed));
    read.with_context(|| format!("cannot read {} bytes from {}", seed.len(), path.display()))?;
    Ok(seed)
}
