//! The verbs that make empty files and folders, or change what is known of them.

use std::io::{self, ErrorKind, Write, stdout};
use std::time::SystemTime;

use anyhow::Result;
use chrono::{Local, NaiveDateTime};

use super::{BadUsage, Call};
use crate::hadoop::namespace::Plain;
use crate::hadoop::place::{Entry, Place};
use crate::hadoop::volume::{FileStatus, Times, WriteOptions};

pub fn mkdir(call: &Call) -> Result<()> {
    each_named(call, |place, status| match status {
        Some(status) if !status.is_folder => Err(ErrorKind::NotADirectory.into()),
        Some(_) if call.has("-p") => Ok(()),
        Some(_) => Err(ErrorKind::AlreadyExists.into()),
        None if call.has("-p") => place.volume.create_folder(&place.path),
        None => place.check_parent().and_then(|()| place.volume.create_folder(&place.path)),
    });
    Ok(())
}

pub fn touchz(call: &Call) -> Result<()> {
    let now = Some(SystemTime::now());
    each_named(call, |place, status| match status {
        Some(status) if status.is_folder => Err(ErrorKind::IsADirectory.into()),
        Some(status) if status.len > 0 => Err(io::Error::other("Not a zero-length file")),
        Some(_) => place.volume.set_times(&place.path, Times { modified: now, accessed: now }),
        None => create_empty(place),
    });
    Ok(())
}

pub fn touch(call: &Call) -> Result<()> {
    let time = call.value("-t").map_or_else(|| Ok(SystemTime::now()), parse_timestamp)?;
    let times = Times {
        modified: (call.has("-m") || !call.has("-a")).then_some(time),
        accessed: (call.has("-a") || !call.has("-m")).then_some(time),
    };
    each_named(call, |place, status| match status {
        Some(_) => place.volume.set_times(&place.path, times),
        None if call.has("-c") => Ok(()),
        None if call.has("-t") => {
            create_empty(place).and_then(|()| place.volume.set_times(&place.path, times))
        }
        None => create_empty(place),
    });
    Ok(())
}

fn parse_timestamp(text: &str) -> Result<SystemTime, BadUsage> {
    let time = NaiveDateTime::parse_from_str(text, "%Y%m%d:%H%M%S").ok();
    let time = time.and_then(|time| time.and_local_timezone(Local).earliest());
    time.map(Into::into).ok_or_else(|| {
        BadUsage(format!(
            "Unable to parse the specified timestamp {}. The expected format is yyyyMMdd:HHmmss",
            overhand_streaming::visible(text)
        ))
    })
}

fn create_empty(place: &Place) -> io::Result<()> {
    place.volume.write(&place.path, WriteOptions::default(), &mut |_| Ok(()))
}

/// Acts on operands that need not exist, and so are not patterns.
fn each_named(call: &Call, act: impl Fn(&Place, Option<FileStatus>) -> io::Result<()>) {
    for operand in call.operands {
        call.check(call.namespace.place(operand, Plain::OnDefault).and_then(|place| {
            let status = place.find()?.map(|entry| entry.status);
            Ok(act(&place, status).map_err(|cause| place.blame(cause))?)
        }));
    }
}

/// Has no effect, but answers as Hadoop does.
pub fn setrep(call: &Call) -> Result<()> {
    let count = &call.operands[0];
    let count = count.parse::<std::num::NonZeroU16>().map_err(|_| {
        BadUsage(format!("Illegal replication {count:?}, a positive integer expected"))
    })?;
    let mut files = Vec::new();
    call.each(&call.operands[1..], |entry| {
        let mut pending = vec![entry.clone()];
        while let Some(Entry { place, status }) = pending.pop() {
            if status.is_folder {
                pending.extend(place.children()?.into_iter().rev());
            } else {
                writeln!(stdout(), "Replication {count} set: {}", place.shown)?;
                files.extend(call.has("-w").then_some(place.shown));
            }
        }
        Ok(())
    });
    Ok(files.iter().try_for_each(|file| writeln!(stdout(), "Waiting for {file} ... done"))?)
}

/// `-chmod`, `-chown` and `-chgrp`.
pub fn access(call: &Call) -> Result<()> {
    // luigi leaves a colon after an owner with no group, which would set the login group.
    let to = call.operands[0].trim_end_matches(':');
    call.each(&call.operands[1..], |Entry { place, .. }| {
        place.volume.change_access(call.name, to, &place.path, call.has("-R"))
    });
    Ok(())
}
