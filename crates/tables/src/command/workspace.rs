//! A folder for what a command keeps outside its jobs: a copy of a pipe, the output of `dedup`'s first
//! job, or an output that must be copied to its place.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use overhand_job::input::{is_remote, local_path};
use overhand_job::{Control, Settings, Staging, keys};
use overhand_storage::{Disk, Error, Result, Scratch, uri};

pub(super) struct Workspace {
    disk: Disk,
    place: Place,
    folder: OnceLock<PathBuf>,
}

enum Place {
    /// It goes with this process, however that ends.
    Scratch(Scratch),
    /// Beside the output, where a cluster's workers see it and a later run finds it.
    Shared(PathBuf),
}

impl Workspace {
    /// `output` is absolute, or a URI.
    pub fn new(output: &Path, settings: &Settings, disk: &Disk) -> Result<Self> {
        let (placement, resumes) = (settings.placement(), settings.or_default(&keys::RESUME));
        let place = if placement.is_in_process && !resumes {
            let folders = settings.value(&keys::LOCAL_DIR).unwrap_or_default();
            let folders = folders.iter().map(|folder| uri::absolute(&local_path(folder)?));
            Place::Scratch(Scratch::new(disk.clone(), folders.collect::<Result<_>>()?))
        } else {
            let mut folder = match placement.has_cluster_file_system {
                true => uri::hidden_sibling(output),
                false => Staging::hidden_folder(output),
            };
            let run = if resumes { String::new() } else { format!("-{:08x}", fastrand::u32(..)) };
            folder.as_mut_os_string().push(format!("-work{run}"));
            Place::Shared(folder)
        };
        Ok(Self { disk: disk.clone(), place, folder: OnceLock::new() })
    }

    /// It is made on first use.
    pub fn folder(&self) -> Result<&Path> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder);
        }
        let folder = match &self.place {
            Place::Scratch(scratch) => scratch.create_dir("table")?,
            Place::Shared(folder) if is_remote(folder) => folder.clone(),
            Place::Shared(folder) => self.disk.create_dir_all(folder).map(|()| folder.clone())?,
        };
        Ok(self.folder.get_or_init(|| folder))
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.folder.get().is_some_and(|folder| path.starts_with(folder))
    }

    /// A task may read its input twice, so standard input or a pipe is first copied to a file, whose
    /// path this returns. `None` for any other input.
    pub fn copy_if_pipe(
        &self,
        given: &Path,
        number: usize,
        control: &Control,
    ) -> Result<Option<PathBuf>> {
        let unreadable = |cause| Error::io("read", given, cause);
        let (mut source, name): (Box<dyn Read>, OsString) = match given.as_os_str() == "-" {
            true => (Box::new(io::stdin().lock()), "stdin".into()),
            false if is_stream(given) => {
                (Box::new(File::open(given).map_err(unreadable)?), format!("pipe-{number}").into())
            }
            false => return Ok(None),
        };
        let path = self.folder()?.join(name);
        // A run that was killed may have left one.
        let _ = self.disk.remove_file(&path);
        let (mut file, mut buffer) = (control.disk.create(&path)?, vec![0; 256 << 10]);
        loop {
            control.cancel.check()?;
            match source.read(&mut buffer) {
                Ok(0) => return file.close().map(|()| Some(path)),
                Ok(len) => file.write_all(&buffer[..len]).map_err(|cause| file.error(cause))?,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(unreadable(cause)),
            }
        }
    }

    pub fn remove(&self, control: &Control) {
        if let (Place::Shared(_), Some(folder)) = (&self.place, self.folder.get())
            && let Err(error) = self.disk.remove_dir_all(folder)
        {
            control.warn("workspace", &format!("{error}; it is no longer needed"));
        }
    }
}

/// Whether `path` is a pipe, a device or an open descriptor's name, and so no file to list or replace.
pub(super) fn is_stream(path: &Path) -> bool {
    let names_descriptor = ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    let kind = path.metadata().map(|status| status.file_type());
    names_descriptor.iter().any(|start| path.starts_with(start))
        || kind.is_ok_and(|kind| kind.is_fifo() || kind.is_char_device())
}
