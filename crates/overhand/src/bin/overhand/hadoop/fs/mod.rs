//! `hadoop fs`, with the output, messages and exit statuses that clients look for.

mod call;
mod change;
mod copy;
mod list;
mod print;
mod remove;
mod usage;

use std::process::ExitCode;

use anyhow::Result;
use overhand_streaming::visible;

use super::namespace::Namespace;
use call::{BadUsage, Call};

/// Hadoop's exit status for a command line that it cannot understand.
const BAD_USAGE: u8 = 255;

struct Verb {
    names: &'static [&'static str],
    /// A flag that takes a value is followed by `=` and the value's name.
    flags: &'static str,
    /// One word for each operand. An optional one is in brackets, and `...` repeats one.
    operands: &'static str,
    run: fn(&Call) -> Result<()>,
}

const fn verb(
    names: &'static [&'static str],
    flags: &'static str,
    operands: &'static str,
    run: fn(&Call) -> Result<()>,
) -> Verb {
    Verb { names, flags, operands, run }
}

#[rustfmt::skip]
const VERBS: &[Verb] = &[
    verb(&["ls", "lsr"], "-C -d -h -q -R -t -S -r -u", "[PATH...]", list::ls),
    verb(&["stat"], "", "[FORMAT] PATH...", list::stat),
    verb(&["test"], "-e -d -f -s -z", "PATH", list::test),
    verb(&["du", "dus"], "-s -h -v -x", "[PATH...]", usage::du),
    verb(&["count"], "-q -h -v -x", "PATH...", usage::count),
    verb(&["cat"], "-ignoreCrc", "PATH...", print::cat),
    verb(&["text"], "-ignoreCrc", "PATH...", print::text),
    verb(&["head"], "", "FILE", print::head),
    verb(&["tail"], "-f -s=MILLISECONDS", "FILE", print::tail),
    verb(&["put", "copyFromLocal"], "-f -p -l -d -t=COUNT -q=COUNT", "LOCAL... [TARGET]", copy::put),
    verb(&["get", "copyToLocal"], "-f -p -ignoreCrc -t=COUNT -q=COUNT", "PATH... [LOCAL]", copy::get),
    verb(&["cp"], "-f -p -d -t=COUNT -q=COUNT", "PATH... TARGET", copy::cp),
    verb(&["mv"], "", "PATH... TARGET", copy::mv),
    verb(&["moveFromLocal"], "", "LOCAL... [TARGET]", copy::move_from_local),
    verb(&["getmerge"], "-nl -skip-empty-file", "PATH... LOCAL", copy::getmerge),
    verb(&["appendToFile"], "-n", "LOCAL... TARGET", copy::append_to_file),
    verb(&["mkdir"], "-p", "PATH...", change::mkdir),
    verb(&["touch"], "-a -m -t=yyyyMMdd:HHmmss -c", "PATH...", change::touch),
    verb(&["touchz"], "", "PATH...", change::touchz),
    verb(&["setrep"], "-R -w", "COUNT PATH...", change::setrep),
    verb(&["chmod"], "-R", "MODE PATH...", change::access),
    verb(&["chown", "chgrp"], "-R", "OWNER PATH...", change::access),
    verb(&["rm", "rmr"], "-f -r -R -skipTrash -safely", "PATH...", remove::rm),
    verb(&["rmdir"], "--ignore-fail-on-non-empty", "PATH...", remove::rmdir),
    verb(&["expunge"], "-immediate", "", remove::expunge),
];

/// Old verbs, and what Hadoop tells their users to type instead.
const DEPRECATED: [(&str, &str); 3] = [("lsr", "ls -R"), ("dus", "du -s"), ("rmr", "-rm -r")];

impl Verb {
    fn usage(&self) -> String {
        let flags = self.flags.split_whitespace().map(|it| format!(" [{}]", it.replace('=', " ")));
        let flags = String::from_iter(flags);
        format!("-{}{flags} {}", self.names.join(" | -"), self.operands).trim_end().into()
    }

    /// Cuts `words` into flags with their values, and operands.
    fn parse<'a>(&self, mut words: &'a [String]) -> Result<(Vec<[&'a str; 2]>, &'a [String])> {
        let mut flags = Vec::new();
        while let [word, rest @ ..] = words
            && word.starts_with('-')
            && word != "-"
        {
            words = rest;
            if word == "--" {
                break;
            }
            let mut known = self.flags.split(' ');
            let flag = known.find(|flag| flag.split('=').next() == Some(word));
            let flag = flag.ok_or_else(|| BadUsage(format!("Illegal option {}", visible(word))))?;
            flags.push(match words {
                _ if !flag.contains('=') => [word.as_str(), ""],
                [] => return Err(BadUsage(format!("The option {word} needs a value")).into()),
                [value, rest @ ..] => {
                    words = rest;
                    [word.as_str(), value]
                }
            });
        }
        let least = self.operands.split_whitespace().filter(|it| !it.starts_with('[')).count();
        let problem = match words.len() {
            count if count < least => "Not enough",
            count if count > least && !self.operands.contains("...") => "Too many",
            _ => return Ok((flags, words)),
        };
        let count = words.len();
        Err(BadUsage(format!("{problem} arguments: expected {least} but got {count}")).into())
    }
}

pub fn run(args: &[String], namespace: &Namespace) -> ExitCode {
    let name = args.first().map_or("", |word| word.strip_prefix('-').unwrap_or_default());
    let Some(verb) = VERBS.iter().find(|verb| verb.names.contains(&name)) else {
        let list: String = VERBS.iter().map(|verb| format!("\n  {}", verb.usage())).collect();
        let usage = format!("Usage: hadoop fs [-D NAME=VALUE]... COMMAND, which is one of{list}");
        if matches!(name, "help" | "usage") {
            println!("{usage}");
            return ExitCode::SUCCESS;
        }
        args.iter().take(1).for_each(|word| eprintln!("{}: Unknown command", visible(word)));
        eprintln!("{usage}");
        return BAD_USAGE.into();
    };
    if let Some((_, instead)) = DEPRECATED.iter().find(|(old, _)| *old == name) {
        eprintln!("{name}: DEPRECATED: Please use '{instead}' instead.");
    }
    let failed = verb.parse(&args[1..]).and_then(|(flags, operands)| {
        let call = Call::new(name, flags, operands, namespace);
        match (verb.run)(&call) {
            Err(error) if error.is::<BadUsage>() => return Err(error),
            outcome => call.check(outcome),
        }
        Ok(call.has_failed())
    });
    let status = failed.map(u8::from).unwrap_or_else(|mistake| {
        eprintln!("-{name}: {mistake}\nUsage: hadoop fs {}", verb.usage());
        BAD_USAGE
    });
    status.into()
}
