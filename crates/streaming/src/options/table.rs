//! Every option of `mapred streaming`. The one table feeds the parser, `-help`, completions and
//! the manual page.

use std::fmt::Write;

/// How many words an option takes, and whether it may be given again.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Nothing,
    /// A value after `=`, or none.
    Optional,
    /// One value. If the option is repeated, the first value counts.
    Once,
    Repeated,
    /// Every word up to the next option.
    Words,
}

pub struct Row {
    pub name: &'static str,
    pub takes: Takes,
    pub value: &'static str,
    pub about: &'static str,
}

const fn row(name: &'static str, takes: Takes, value: &'static str, about: &'static str) -> Row {
    Row { name, takes, value, about }
}

use Takes::{Nothing, Once, Optional, Repeated, Words};

#[rustfmt::skip]
pub const OPTIONS: &[Row] = &[
    row("input", Words, "PATH...", "Files, folders or globs to read"),
    row("output", Once, "FOLDER", "Where the part files go; it must not exist"),
    row("mapper", Once, "COMMAND|CLASS", "Run on each split; no shell is involved"),
    row("combiner", Once, "COMMAND|CLASS", "Run on sorted map output, any number of times"),
    row("reducer", Once, "COMMAND|CLASS", "Run on each partition; also `aggregate` or `NONE`"),
    row("numReduceTasks", Once, "COUNT", "The number of partitions; 0 skips the shuffle"),
    row("D", Repeated, "NAME=VALUE", "Set a property; `overhand settings` lists them"),
    row("conf", Repeated, "FILE", "Read properties from Hadoop's XML"),
    row("files", Repeated, "PATH[#NAME],...", "Put files or folders in each task's folder"),
    row("archives", Repeated, "PATH[#NAME],...", "Unpack zip, jar or tar archives there"),
    row("cmdenv", Repeated, "NAME=VALUE", "Set a variable for the scripts"),
    row("io", Once, "FORMAT", "text, keyonlytext, rawbytes or typedbytes"),
    row("inputformat", Once, "CLASS", "Or csv or parquet; the default is TextInputFormat"),
    row("inputreader", Once, "CLASS,NAME=VALUE", "StreamXmlRecordReader,begin=TEXT,end=TEXT"),
    row("outputformat", Once, "CLASS", "The default is TextOutputFormat"),
    row("lazyOutput", Nothing, "", "Write no empty part files"),
    row("partitioner", Once, "CLASS", "The default is HashPartitioner"),
    row("check", Optional, "[=overhand]", "Try a sample as Hadoop, or overhand, may run it; no output"),
    row("counters", Nothing, "", "Print the counters on a terminal too"),
    row("verbose", Nothing, "", "Print the job's properties"),
    row("quiet", Nothing, "", "Print only warnings and errors"),
    row("help", Nothing, "", "Print this text"),
    row("info", Nothing, "", "Same as -help"),
    row("debug", Nothing, "", "Same as -verbose"),
    row("file", Words, "PATH...", "Older form of -files"),
    row("cacheFile", Words, "URI#NAME...", "Older form of -files"),
    row("cacheArchive", Words, "URI#NAME...", "Older form of -archives"),
    row("jobconf", Repeated, "NAME=VALUE", "Older form of -D, which it overrides"),
    row("additionalconfspec", Once, "FILE", "Older form of -conf"),
    row("fs", Once, "URI", "The file system of plain paths"),
    row("dfs", Once, "URI", "Older form of -fs"),
    row("jt", Once, "ADDRESS", "No effect; see overhand.executor"),
    row("libjars", Repeated, "JAR,...", "No effect; there is no JVM"),
    row("tokenCacheFile", Once, "FILE", "No effect"),
    row("mapdebug", Once, "COMMAND", "No effect, as on YARN"),
    row("reducedebug", Once, "COMMAND", "No effect, as on YARN"),
    row("background", Nothing, "", "No effect; use the shell's `&`"),
];

pub fn find(name: &str) -> Option<&'static Row> {
    OPTIONS.iter().find(|row| row.name == name)
}

/// The text of `-help`.
pub fn help() -> String {
    let mut text = String::from(
        "Run a Hadoop Streaming job\n\n\
         Usage: overhand streaming -input PATH -output FOLDER [OPTION]...\n\nOptions:\n",
    );
    for row in OPTIONS {
        let space = if row.takes == Optional { "" } else { " " };
        let usage = format!("-{}{space}{}", row.name, row.value);
        let _ = writeln!(text, "  {usage:<31}{}", row.about);
    }
    format!("{text}\n{EXAMPLES}\n")
}

pub const EXAMPLES: &str = "Examples:
  overhand streaming -input logs -output counts \\
      -files map.py,sum.py -mapper map.py -combiner sum.py -reducer sum.py
  overhand streaming -input logs -output hosts -mapper 'cut -f 1' -reducer uniq
  overhand streaming --check -input logs -mapper map.py -combiner sum.py -reducer sum.py";
