//! The table of flags. Parsing, help, completions and the manual are all made from it.

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

pub struct Flag {
    pub short: Option<char>,
    /// Empty for a flag that has only a letter.
    pub long: &'static str,
    pub value: Value,
    /// Empty for a flag that help leaves out.
    about: &'static str,
}

/// Whether a flag takes a value, and what help calls it.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    None,
    Required(&'static str),
    /// It can only be given after `=`.
    Optional(&'static str),
}

const fn flag(short: char, long: &'static str, value: Value, about: &'static str) -> Flag {
    Flag { short: Some(short), long, value, about }
}

const fn long(long: &'static str, value: Value, about: &'static str) -> Flag {
    Flag { short: None, long, value, about }
}

#[rustfmt::skip]
pub const FLAGS: &[Flag] = {
    use Value::{None, Optional, Required};
    &[
        flag('k', "key", Required("KEY"), "Sort by a key: FIELD[.CHAR][LETTERS][,FIELD[.CHAR][LETTERS]], with letters from bdfghiMnRrV"),
        flag('t', "field-separator", Required("BYTE"), "The byte between fields, in place of runs of blanks"),
        flag('b', "ignore-leading-blanks", None, "Skip the blanks that a field starts with"),
        flag('d', "dictionary-order", None, "Compare only letters, digits and blanks"),
        flag('f', "ignore-case", None, "Compare lower case as upper case"),
        flag('g', "general-numeric-sort", None, "Compare as floating-point numbers, such as 1e-8"),
        flag('h', "human-numeric-sort", None, "Compare as sizes, such as 2K and 1G"),
        flag('i', "ignore-nonprinting", None, "Compare only printable ASCII"),
        flag('M', "month-sort", None, "Compare as the months JAN to DEC"),
        flag('n', "numeric-sort", None, "Compare as decimal numbers"),
        flag('R', "random-sort", None, "Shuffle, keeping equal keys together"),
        flag('V', "version-sort", None, "Compare the numbers in text by value, as in chr2 and chr10"),
        flag('r', "reverse", None, "Reverse the order"),
        long("sort", Required("WORD"), "general-numeric, human-numeric, month, numeric, random or version"),
        long("random-source", Required("FILE"), "Seed -R with the first 16 bytes of FILE"),
        flag('u', "unique", None, "Keep only the first of lines with equal keys"),
        flag('s', "stable", None, "Keep lines with equal keys in the order of the input"),
        flag('c', "check", Optional("HOW"), "Exit with 1 if the input is out of order, and say where unless HOW is quiet"),
        flag('C', "", None, "The same as --check=quiet"),
        flag('m', "merge", None, "Merge files that are sorted already"),
        flag('z', "zero-terminated", None, "Lines end in NUL, not in LF"),
        flag('o', "output", Required("FILE"), "Write to FILE, which may be one of the inputs"),
        long("files0-from", Required("FILE"), "Read the inputs' names from FILE, each ending in NUL"),
        long("decompress", None, "Decode the inputs that are compressed"),
        flag('S', "buffer-size", Required("SIZE"), "The memory to use: KiB, or with b, K, M, G, T or % [default: 256M]"),
        flag('T', "temporary-directory", Required("DIR"), "A folder for scratch files, in place of TMPDIR; several take turns"),
        long("parallel", Required("N"), "The number of threads [default: one for each core]"),
        long("batch-size", Required("N"), "The most files that -m merges at once"),
        long("compress-program", Required("NAME"), "Compress scratch files, with LZ4 whatever NAME is"),
        long("help", None, "Print help"),
        long("version", None, "Print the version"),
        long("debug", None, ""),
        flag('y', "", Required("SIZE"), ""),
        // This one is overhand's own, and clap adds it to every subcommand.
        flag('q', "quiet", None, ""),
    ]
};

/// Describes the subcommand to clap, which cannot parse it: see [`super::getopt`].
pub struct Description;

impl clap::Args for Description {
    fn augment_args(command: Command) -> Command {
        let files = Arg::new("FILE").action(ArgAction::Append).value_hint(ValueHint::FilePath);
        command
            .about("Sort, merge or check lines, with the result that `LC_ALL=C sort` gives")
            .disable_help_flag(true)
            .arg(files.help("The files to sort; with none, or for `-`, standard input"))
            .args(FLAGS.iter().filter(|flag| !flag.about.is_empty()).map(describe))
            .after_help(
                "Examples:
  overhand sort -S 1G -o words.txt words.txt
  overhand sort -t , -k 3,3nr -k 1,1 sales.csv
  overhand sort -m -k 1,1V -k 2,2n shard-*.bed

With --by FIELD it sorts CSV, JSON Lines or Parquet by name, and has other options:
  overhand sort --by day:date --by amount:num:desc sales.csv -o sorted.csv
  overhand sort --by x --help",
            )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Description {
    fn from_arg_matches(_: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self)
    }

    fn update_from_arg_matches(&mut self, _: &ArgMatches) -> Result<(), clap::Error> {
        Ok(())
    }
}

fn describe(flag: &Flag) -> Arg {
    let long = Some(flag.long).filter(|name| !name.is_empty());
    let arg = Arg::new(long.unwrap_or(flag.about)).short(flag.short).help(flag.about);
    let arg = long.into_iter().fold(arg, Arg::long);
    match flag.value {
        Value::None => arg.action(ArgAction::SetTrue),
        Value::Required(name) => arg.value_name(name).action(ArgAction::Append),
        Value::Optional(name) => arg.value_name(name).num_args(0..=1).require_equals(true),
    }
}
