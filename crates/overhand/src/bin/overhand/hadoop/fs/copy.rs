//! The verbs that copy and move.

use std::io::{self, ErrorKind, Write};

use anyhow::{Result, bail};

use super::Call;
use crate::hadoop::namespace::Plain::{self, Local, OnDefault};
use crate::hadoop::place::{Entry, Place};
use crate::hadoop::volume::{Times, WriteOptions};

pub fn put(call: &Call) -> Result<()> {
    match call.operands {
        [source] if source == "-" => bail!("reading stdin needs a target"),
        [source, target] if source == "-" => {
            let target = call.namespace.place(target, OnDefault)?;
            let options = WriteOptions { replace: call.has("-f"), mode: None };
            Ok(write(&target, options, copy_stdin)?)
        }
        _ => copy_all(call, [Local, OnDefault]),
    }
}

pub fn get(call: &Call) -> Result<()> {
    copy_all(call, [OnDefault, Local])
}

pub fn cp(call: &Call) -> Result<()> {
    copy_all(call, [OnDefault, OnDefault])
}

pub fn mv(call: &Call) -> Result<()> {
    for (source, target) in pairs(call, [OnDefault, OnDefault])? {
        call.check(move_to(call, &source, &target));
    }
    Ok(())
}

pub fn move_from_local(call: &Call) -> Result<()> {
    for (source, target) in pairs(call, [Local, OnDefault])? {
        if !source.place.is_same_as(&target) {
            call.check(move_to(call, &source, &target));
        }
    }
    Ok(())
}

pub fn getmerge(call: &Call) -> Result<()> {
    let (sources, target) = sources_and_target(call, [OnDefault, Local])?;
    let mut files = Vec::new();
    for source in sources {
        files.extend(if source.status.is_folder { source.place.children()? } else { vec![source] });
    }
    let is_skipped = |file: &Entry| file.status.len == 0 && call.has("-skip-empty-file");
    files.retain(|file| !file.status.is_folder && !is_skipped(file));
    if call.has_failed() {
        return Ok(());
    } else if target.find()?.is_some_and(|it| it.status.is_folder) {
        return Err(target.blame(ErrorKind::IsADirectory.into()).into());
    }
    let separator = if call.has("-nl") { "\n" } else { "" };
    Ok(write(&target, WriteOptions { replace: true, mode: None }, |merged| {
        let mut append = |file: &Entry| {
            file.copy_to(merged)?;
            merged.write_all(separator.as_bytes())
        };
        files.iter().try_for_each(&mut append)
    })?)
}

pub fn append_to_file(call: &Call) -> Result<()> {
    let (sources, target) = match call.operands {
        [source, target] if source == "-" => (None, call.namespace.place(target, OnDefault)?),
        _ => sources_and_target(call, [Local, OnDefault]).map(|(all, to)| (Some(all), to))?,
    };
    let reads_target = match &sources {
        Some(files) => files.iter().any(|file| file.place.is_same_as(&target)),
        None => call.namespace.place("/dev/stdin", Local)?.is_same_as(&target),
    };
    if reads_target {
        let why = "a file cannot be appended to itself; `hadoop-home --hdfs` keeps HDFS apart";
        return Err(target.blame(io::Error::other(why)).into());
    } else if call.has_failed() {
        return Ok(());
    }
    let mut fill = |out: &mut dyn Write| match &sources {
        Some(files) => files.iter().try_for_each(|file| file.copy_to(out)),
        None => copy_stdin(out),
    };
    let appended = match target.find()? {
        Some(old) if old.status.is_folder => Err(ErrorKind::IsADirectory.into()),
        Some(_) => target.volume.append(&target.path, &mut fill),
        None => create_parent(&target).and_then(|()| write(&target, Default::default(), fill)),
    };
    Ok(appended.map_err(|cause| target.blame(cause))?)
}

/// Unlike the other verbs, Hadoop's `-appendToFile` makes the folders that lead to a new file.
fn create_parent(file: &Place) -> io::Result<()> {
    file.path.parent().map_or(Ok(()), |folder| file.volume.create_folder(folder))
}

/// The last of several operands is the target. Sources that do not exist are reported.
fn sources_and_target(call: &Call, [from, to]: [Plain; 2]) -> Result<(Vec<Entry>, Place)> {
    let (patterns, target) = match call.operands {
        [patterns @ .., target] if !patterns.is_empty() => (patterns, &**target),
        patterns => (patterns, "."),
    };
    let sources = patterns.iter().flat_map(|pattern| call.existing(pattern, from));
    Ok((sources.collect(), call.namespace.place(target, to)?))
}

/// Each source with where it goes: into the target if that is a folder, else to the target itself.
fn pairs(call: &Call, plain: [Plain; 2]) -> Result<Vec<(Entry, Place)>> {
    let (sources, target) = sources_and_target(call, plain)?;
    let found = target.find()?;
    let into_folder = found.as_ref().is_some_and(|it| it.status.is_folder);
    let ends_in_slash =
        call.operands.len() > 1 && call.operands.last().is_some_and(|it| it.ends_with('/'));
    let needs_folder = sources.len() > 1
        || call.operands.len() > 2
        || ends_in_slash && sources.iter().any(|source| !source.status.is_folder);
    if needs_folder && !into_folder {
        let cause = if found.is_some() { ErrorKind::NotADirectory } else { ErrorKind::NotFound };
        return Err(target.blame(cause.into()).into());
    }
    let pair = |source: Entry| match source.place.path.file_name() {
        Some(name) if into_folder && !source.place.is_same_as(&target) => {
            let target = target.join(name);
            (source, target)
        }
        _ => (source, target.clone()),
    };
    Ok(sources.into_iter().map(pair).collect())
}

fn copy_all(call: &Call, plain: [Plain; 2]) -> Result<()> {
    for (source, target) in pairs(call, plain)? {
        // A script may copy between "HDFS" and the local disk under one name, which is one file here.
        if !source.place.is_same_as(&target) {
            call.check(check_target(&source, &target).and_then(|()| copy(call, &source, &target)));
        }
    }
    Ok(())
}

fn check_target(source: &Entry, target: &Place) -> io::Result<()> {
    target.check_parent()?;
    let both = source.place.canonical().zip(target.canonical());
    if source.status.is_folder && both.is_some_and(|(from, to)| to.starts_with(from)) {
        let (from, to) = (&source.place.shown, &target.shown);
        return Err(io::Error::other(format!("`{from}' to `{to}': is a subdirectory of itself")));
    }
    Ok(())
}

fn copy(call: &Call, source: &Entry, target: &Place) -> io::Result<()> {
    let Entry { place, status } = source;
    if status.is_folder {
        if target.find()?.is_some_and(|it| !it.status.is_folder) {
            return Err(target.blame(ErrorKind::NotADirectory.into()));
        }
        target.volume.create_folder(&target.path).map_err(|cause| target.blame(cause))?;
        for child in place.children()? {
            copy(call, &child, &target.join(child.place.path.file_name().unwrap_or_default()))?;
        }
    } else {
        // Scripts stay executable. The owner may write to the copy, or `-f` could not replace it.
        let mode =
            place.path.is_file().then(|| status.mode | if call.has("-p") { 0 } else { 0o200 });
        write(target, WriteOptions { replace: call.has("-f"), mode }, |out| source.copy_to(out))?;
    }
    if call.has("-p") {
        let times = Times { modified: Some(status.modified), accessed: Some(status.accessed) };
        target.volume.set_times(&target.path, times).map_err(|cause| target.blame(cause))?;
    }
    Ok(())
}

/// Never replaces anything, and removes the source only once its copy is on stable storage.
fn move_to(call: &Call, source: &Entry, target: &Place) -> io::Result<()> {
    let Place { volume, path, .. } = &source.place;
    source.place.check_removable()?;
    if target.find()?.is_some() {
        return Err(target.blame(ErrorKind::AlreadyExists.into()));
    }
    check_target(source, target)?;
    match volume.rename(path, &target.path) {
        Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
            copy(call, source, target)?;
            target.volume.sync(&target.path).map_err(|cause| target.blame(cause))?;
            volume.remove(path).map_err(|cause| source.place.blame(cause))
        }
        outcome => outcome.map_err(|cause| source.place.blame(cause)),
    }
}

fn write(
    target: &Place,
    options: WriteOptions,
    mut fill: impl FnMut(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let written = match target.find()? {
        Some(old) if old.status.is_folder || !options.replace => {
            Err(ErrorKind::AlreadyExists.into())
        }
        _ => target.volume.write(&target.path, options, &mut fill),
    };
    written.map_err(|cause| target.blame(cause))
}

fn copy_stdin(out: &mut dyn Write) -> io::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(1 << 20, crate::sort::stdio::stdin()?), out)
        .map(drop)
}
