//! Where the lines go.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use overhand_storage::{Disk, Place, Replacement, local};

use super::input::is_same_file;
use super::{progress, stdio};

pub struct Output {
    target: Target,
    /// What errors call it.
    name: PathBuf,
}

enum Target {
    Stdout(File),
    Replacement(Replacement),
    /// An existing file. It is opened early, so that a bad path is found early, and emptied late.
    InPlace(File),
}

impl Output {
    pub fn open(path: Option<&Path>, inputs: &[Metadata]) -> Result<Self> {
        let name = path.unwrap_or("standard output".as_ref()).to_owned();
        let target = match path {
            Some(path) => open_file(path, inputs)?,
            None => Target::Stdout(stdio::stdout().with_context(|| cannot_write(&name))?),
        };
        Ok(Self { target, name })
    }

    /// The file that must go if a signal ends the process.
    pub fn draft(&self) -> Option<PathBuf> {
        let Target::Replacement(replacement) = &self.target else { return None };
        replacement.draft().map(Path::to_owned)
    }

    /// Whether writing changes `input` at once, as it does when the shell has sent stdout there.
    pub fn overwrites(&self, input: &Metadata) -> bool {
        let Target::Stdout(file) = &self.target else { return false };
        input.is_file() && file.metadata().is_ok_and(|own| is_same_file(&own, input))
    }

    /// Whether the lines may reach the terminal, directly or through a pipe.
    pub fn may_be_shown(&self) -> bool {
        let file = match &self.target {
            Target::Stdout(file) | Target::InPlace(file) => Some(file),
            Target::Replacement(replacement) => replacement.as_file(),
        };
        file.is_some_and(|file| !file.metadata().is_ok_and(|it| it.is_file()))
    }

    /// Writes `bytes`, or gives a place for one of `threads` to fill with them.
    pub fn place(&mut self, bytes: &[u8], threads: usize) -> io::Result<Option<Place>> {
        if let Target::Replacement(replacement) = &mut self.target
            && threads >= Place::FEWEST_THREADS
            && bytes.len() >= 256 << 10
            && let Some(place) = replacement.reserve(bytes.len())?
        {
            progress::count_written(bytes.len());
            return Ok(Some(place));
        }
        self.write_all(bytes).map(|()| None)
    }

    /// Lets `fill` write all of the output, and closes it.
    pub fn write_with(mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let name = self.name.clone();
        let failed = || cannot_write(&name);
        if let Target::InPlace(file) = &self.target
            && file.metadata().with_context(failed)?.len() > 0
        {
            file.set_len(0).with_context(failed)?;
        }
        let filled = fill(&mut self);
        match self.target {
            Target::Replacement(replacement) => filled.and_then(|()| Ok(replacement.commit()?)),
            Target::Stdout(file) => filled.and_then(|()| local::close(file).with_context(failed)),
            Target::InPlace(file) => {
                let closed = filled.and_then(|()| local::close(file).with_context(failed));
                // Nobody would take an empty file for the result, as they might a part of it.
                closed.inspect_err(|_| drop(File::create(&name)))
            }
        }
    }
}

/// A file is replaced whole, unless its other names or whoever holds it open would miss the result.
fn open_file(path: &Path, inputs: &[Metadata]) -> Result<Target> {
    let is_input = |old: &Metadata| inputs.iter().any(|input| is_same_file(input, old));
    let replacement = || Disk::default().replace(path).map(Target::Replacement);
    let Some(old) = path.metadata().ok().filter(Metadata::is_file) else {
        return Ok(replacement()?);
    };
    if is_input(&old) {
        // A name such as /dev/fd/3 gets no draft, but must still be the file that is replaced.
        let real = path.canonicalize().with_context(|| cannot_write(path))?;
        return Ok(Target::Replacement(Disk::default().replace(&real)?));
    }
    let in_place = || {
        let file = File::options().write(true).open(path);
        file.map(Target::InPlace).with_context(|| cannot_write(path))
    };
    // An empty file is often one that `mktemp` or its like has made, and still holds open.
    // Only root could give a replacement to the owner of another user's file.
    let user = rustix::process::geteuid();
    if old.len() == 0 || old.nlink() != 1 || old.uid() != user.as_raw() && !user.is_root() {
        return in_place();
    }
    match replacement() {
        Ok(Target::Replacement(it)) if it.draft().is_some() => Ok(Target::Replacement(it)),
        // The folder cannot be written, or the name is a descriptor's.
        _ => in_place(),
    }
}

fn cannot_write(name: &Path) -> String {
    format!("cannot write {}", name.display())
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.target {
            Target::Stdout(file) | Target::InPlace(file) => file.write(bytes),
            Target::Replacement(replacement) => replacement.write(bytes),
        };
        let named = |cause: io::Error| {
            io::Error::new(cause.kind(), format!("{}: {cause}", self.name.display()))
        };
        written.inspect(|&len| progress::count_written(len)).map_err(named)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
