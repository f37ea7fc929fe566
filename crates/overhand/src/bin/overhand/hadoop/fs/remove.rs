//! The verbs that remove: `-rm`, `-rmdir` and `-expunge`.

use std::io::{ErrorKind, Write, stdout};

use anyhow::Result;

use super::Call;
use crate::hadoop::namespace::Plain;
use crate::hadoop::place::Entry;

/// `-skipTrash` changes nothing: scripts give it for HDFS's trash, not for local files.
pub fn rm(call: &Call) -> Result<()> {
    let recursive = call.has("-r") || call.has("-R") || call.name == "rmr";
    for pattern in call.operands {
        let is_missing =
            || call.namespace.matches(pattern, Plain::OnDefault).is_ok_and(|it| it.is_empty());
        if call.has("-f") && is_missing() {
            continue;
        }
        call.each(std::slice::from_ref(pattern), |Entry { place, status }| {
            if status.is_folder && !recursive && !place.path.is_symlink() {
                return Err(ErrorKind::IsADirectory.into());
            }
            place.check_removable()?;
            if place.volume.move_to_trash(&place.path)? {
                return Ok(());
            }
            place.volume.remove(&place.path)?;
            writeln!(stdout(), "Deleted {}", place.shown)
        });
    }
    Ok(())
}

pub fn rmdir(call: &Call) -> Result<()> {
    let may_stay = call.has("--ignore-fail-on-non-empty");
    call.each(call.operands, |Entry { place, status }| {
        if !status.is_folder {
            return Err(ErrorKind::NotADirectory.into());
        }
        if !place.children()?.is_empty() {
            return if may_stay { Ok(()) } else { Err(ErrorKind::DirectoryNotEmpty.into()) };
        }
        place.check_removable()?;
        place.volume.remove_empty_folder(&place.path)
    });
    Ok(())
}

pub fn expunge(call: &Call) -> Result<()> {
    Ok(call.namespace.trash.empty()?)
}
