//! The verbs that describe files: `-ls`, `-stat` and `-test`.

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write, stdout};
use std::time::SystemTime;

use anyhow::Result;
use chrono::{DateTime, Local, Utc};

use super::usage::size_text;
use super::{BadUsage, Call};
use crate::hadoop::namespace::Plain;
use crate::hadoop::place::Entry;
use crate::hadoop::volume::FileStatus;

/// HDFS's default, for `-stat %o`.
const BLOCK_SIZE: u64 = 128 << 20;

pub fn ls(call: &Call) -> Result<()> {
    let recursive = (call.has("-R") || call.name == "lsr") && !call.has("-d");
    let mut listing = Listing { call, recursive, owner_width: 0, group_width: 0, size_width: 10 };
    call.each(&call.operands_or_here(), |entry| {
        let mut out = BufWriter::new(stdout().lock());
        if entry.status.is_folder && !call.has("-d") {
            listing.print_folder(entry, &mut out)?;
        } else {
            listing.widen_for(entry);
            listing.print(entry, &mut out)?;
        }
        out.flush()
    });
    Ok(())
}

/// As in Hadoop, columns fit the widest value that has been seen so far.
struct Listing<'a> {
    call: &'a Call<'a>,
    recursive: bool,
    owner_width: usize,
    group_width: usize,
    size_width: usize,
}

impl Listing<'_> {
    fn print_folder(&mut self, folder: &Entry, out: &mut impl Write) -> io::Result<()> {
        let mut entries = folder.place.children()?;
        if !self.recursive && !self.call.has("-C") && !entries.is_empty() {
            writeln!(out, "Found {} items", entries.len())?;
        }
        if self.call.has("-t") {
            entries.sort_by_key(|entry| Reverse(self.time(&entry.status)));
        } else if self.call.has("-S") {
            entries.sort_by_key(|entry| Reverse(entry.status.len));
        }
        if self.call.has("-r") {
            entries.reverse();
        }
        entries.iter().for_each(|entry| self.widen_for(entry));
        for entry in &entries {
            self.print(entry, out)?;
            if self.recursive && entry.status.is_folder {
                // A folder that cannot be read does not end the listing.
                let printed = self.print_folder(entry, out);
                self.call.check(printed);
            }
        }
        Ok(())
    }

    fn widen_for(&mut self, Entry { status, .. }: &Entry) {
        self.owner_width = self.owner_width.max(status.owner.chars().count());
        self.group_width = self.group_width.max(status.group.chars().count());
        self.size_width = self.size_width.max(status.len.to_string().len());
    }

    fn time(&self, status: &FileStatus) -> SystemTime {
        if self.call.has("-u") { status.accessed } else { status.modified }
    }

    fn print(&self, Entry { place, status }: &Entry, out: &mut impl Write) -> io::Result<()> {
        let path = place.shown.replace(|it: char| it.is_control() && self.call.has("-q"), "?");
        if self.call.has("-C") {
            return writeln!(out, "{path}");
        }
        let (kind, copies) = match status.is_folder {
            true => ('d', "-".into()),
            false => ('-', status.replication.to_string()),
        };
        let Self { owner_width, group_width, size_width, .. } = *self;
        let FileStatus { owner, group, .. } = status;
        let (permissions, size) = (permissions(status.mode), size_text(self.call, status.len));
        let time = DateTime::<Local>::from(self.time(status)).format("%Y-%m-%d %H:%M");
        write!(out, "{kind}{permissions} {copies:>3} {owner:owner_width$} {group:group_width$} ")?;
        writeln!(out, "{size:>size_width$} {time} {path}")
    }
}

fn permissions(mode: u32) -> String {
    let letter = |(letter, bit): (char, u32)| match (mode >> bit & 1 == 1, bit, mode & 0o1000) {
        (true, 0, 1..) => 't',
        (false, 0, 1..) => 'T',
        (true, ..) => letter,
        (false, ..) => '-',
    };
    "rwxrwxrwx".chars().zip((0..9).rev()).map(letter).collect()
}

pub fn stat(call: &Call) -> Result<()> {
    let (format, patterns) = match call.operands {
        [format, patterns @ ..] if format.contains('%') && !patterns.is_empty() => {
            (&**format, patterns)
        }
        patterns => ("%y", patterns),
    };
    call.each(patterns, |entry| {
        let (mut line, mut letters) = (String::new(), format.chars());
        while let Some(letter) = letters.next() {
            line += &match letter {
                '%' => stat_field(letters.next().unwrap_or('%'), entry),
                _ => letter.into(),
            };
        }
        writeln!(stdout(), "{line}")
    });
    Ok(())
}

fn stat_field(letter: char, Entry { place, status }: &Entry) -> String {
    let time = if matches!(letter, 'x' | 'X') { status.accessed } else { status.modified };
    let time = DateTime::<Utc>::from(time);
    match letter {
        'a' => format!("{:o}", status.mode),
        'A' => permissions(status.mode),
        'b' => status.len.to_string(),
        'F' => if status.is_folder { "directory" } else { "regular file" }.into(),
        'g' => status.group.clone(),
        'n' => place.path.file_name().unwrap_or_default().display().to_string(),
        'o' => if status.is_folder { 0 } else { BLOCK_SIZE }.to_string(),
        'r' => status.replication.to_string(),
        'u' => status.owner.clone(),
        'x' | 'y' => time.format("%Y-%m-%d %H:%M:%S").to_string(),
        'X' | 'Y' => time.timestamp_millis().to_string(),
        _ => letter.into(),
    }
}

pub fn test(call: &Call) -> Result<()> {
    let flag = match call.flags[..] {
        [[flag, _]] => flag,
        [] => return Err(BadUsage("No test flag given".into()).into()),
        _ => return Err(BadUsage("Only one test flag is allowed".into()).into()),
    };
    let holds = |Entry { status, .. }: &Entry| match flag {
        "-d" => status.is_folder,
        "-f" => !status.is_folder,
        "-s" => status.len > 0,
        "-z" => status.len == 0,
        _ => true,
    };
    let entries = call.namespace.matches(&call.operands[0], Plain::OnDefault)?;
    if entries.is_empty() || !entries.iter().all(holds) {
        call.fail();
    }
    Ok(())
}
