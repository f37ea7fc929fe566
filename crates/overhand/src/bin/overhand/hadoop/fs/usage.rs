//! The verbs that add up sizes: `-du` and `-count`.

use std::io::{self, Write, stdout};

use anyhow::Result;

use super::Call;
use crate::hadoop::place::Entry;

pub fn du(call: &Call) -> Result<()> {
    let mut rows = Vec::new();
    call.each(&call.operands_or_here(), |entry| {
        let whole = call.has("-s") || call.name == "dus" || !entry.status.is_folder;
        for entry in if whole { vec![entry.clone()] } else { entry.place.children()? } {
            let Totals { bytes, with_replicas, .. } = Totals::of(&entry)?;
            rows.push([size_text(call, bytes), size_text(call, with_replicas), entry.place.shown]);
        }
        Ok(())
    });
    if call.has("-v") && !rows.is_empty() {
        let header = ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"];
        rows.insert(0, header.map(String::from));
    }
    let [first, second] = [0, 1].map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
    for [size, with_replicas, path] in rows {
        writeln!(stdout(), "{size:first$}  {with_replicas:second$}  {path}")?;
    }
    Ok(())
}

pub fn count(call: &Call) -> Result<()> {
    let print = |[a, b, c, d]: [&str; 4], [folders, files, bytes, path]: [&str; 4]| {
        if call.has("-q") {
            write!(stdout(), "{a:>12} {b:>15} {c:>15} {d:>15} ")?;
        }
        writeln!(stdout(), "{folders:>12} {files:>12} {bytes:>18} {path}")
    };
    if call.has("-v") {
        let quotas = ["QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"];
        print(quotas, ["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE", "PATHNAME"])?;
    }
    call.each(call.operands, |entry| {
        let Totals { folders, files, bytes, .. } = Totals::of(entry)?;
        let [folders, files, bytes] = [folders, files, bytes].map(|it| size_text(call, it));
        print(["none", "inf", "none", "inf"], [&folders, &files, &bytes, &entry.place.shown])
    });
    Ok(())
}

#[derive(Default)]
struct Totals {
    folders: u64,
    files: u64,
    bytes: u64,
    with_replicas: u64,
}

impl Totals {
    fn of(entry: &Entry) -> io::Result<Self> {
        let (mut totals, mut pending) = (Self::default(), vec![entry.clone()]);
        while let Some(Entry { place, status }) = pending.pop() {
            if status.is_folder {
                totals.folders += 1;
                pending.extend(place.children()?);
            } else {
                totals.files += 1;
                totals.bytes += status.len;
                totals.with_replicas += status.len * u64::from(status.replication);
            }
        }
        Ok(totals)
    }
}

/// A size in digits or, under `-h`, with a binary prefix.
pub fn size_text(call: &Call, size: u64) -> String {
    if call.has("-h") { with_prefix(size) } else { size.to_string() }
}

/// Hadoop prints an exact multiple of a unit whole, and rounds any other size half up to a tenth.
fn with_prefix(size: u64) -> String {
    if size < 1024 {
        return size.to_string();
    }
    let prefix = |power: u32| char::from(b"KMGTPE"[power as usize - 1]);
    let power = size.ilog2() / 10;
    let unit = 1u64 << (10 * power);
    if size.is_multiple_of(unit) {
        return format!("{} {}", size / unit, prefix(power));
    }
    match (u128::from(size) * 10 + u128::from(unit / 2)) / u128::from(unit) {
        10240 => format!("1.0 {}", prefix(power + 1)),
        tenths => format!("{}.{} {}", tenths / 10, tenths % 10, prefix(power)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_rounded_as_hadoop_rounds_them() {
        let sizes = [0, 1023, 1024, 1025, 1280, 1536, 1_048_570, 5 << 30, u64::MAX];
        let texts = ["0", "1023", "1 K", "1.0 K", "1.3 K", "1.5 K", "1.0 M", "5 G", "16.0 E"];
        assert_eq!(sizes.map(super::with_prefix), texts);
    }
}
