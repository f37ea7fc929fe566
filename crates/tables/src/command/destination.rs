//! Where a command's output goes, and how the last job's output gets there.

use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use overhand_job::input::anchor;
use overhand_job::{Control, Settings, keys};
use overhand_storage::{Disk, Error, Result, uri};

use super::workspace::{Workspace, is_stream};
use super::{OutputRequest, Shards};

pub(super) struct Destination {
    /// Absolute, or a URI. For a stream it is only a name in the working folder, for other files to
    /// be named after.
    pub path: PathBuf,
    route: Route,
}

enum Route {
    /// The job publishes a folder.
    Folder(Shards),
    /// The job publishes a file.
    File,
    /// The cluster can publish only folders, so the file is moved out of one.
    FileByWayOfFolder,
    /// The output is copied to a device or to standard output once it is whole.
    Stream(Option<PathBuf>),
}

impl Destination {
    pub fn new(request: &OutputRequest, settings: &Settings, disk: &Disk) -> Result<Self> {
        let (given, route) = match (&request.path, request.shards) {
            (None, Some(_)) => {
                return Err(Error::invalid("shards need a folder; name one with -o"));
            }
            (Some(folder), Some(shards)) => (folder.as_path(), Route::Folder(shards)),
            (Some(file), None) if !is_stream(file) => {
                match settings.placement().has_cluster_file_system {
                    true => (file.as_path(), Route::FileByWayOfFolder),
                    false => (file.as_path(), Route::File),
                }
            }
            (stream, None) => (Path::new("overhand"), Route::Stream(stream.clone())),
        };
        let path = locate(given, settings, disk)?;
        match route {
            Route::Stream(_) if settings.or_default(&keys::RESUME) => {
                return Err(Error::invalid(format!(
                    "{} needs an output; name one with -o",
                    keys::RESUME
                )));
            }
            Route::Folder(_) if disk.status(&path).is_ok() => {
                return Err(overhand_job::Staging::output_exists(given));
            }
            Route::File | Route::FileByWayOfFolder
                if disk.status(&path).is_ok_and(|it| it.is_folder) =>
            {
                return Err(Error::invalid(format!(
                    "the output {} is a folder; name a file or, for shards, a new folder",
                    given.display()
                )));
            }
            _ => {}
        }
        Ok(Self { path, route })
    }

    /// Whether [`Self::deliver`] has anything to do.
    pub fn is_indirect(&self) -> bool {
        matches!(self.route, Route::FileByWayOfFolder | Route::Stream(_))
    }

    pub fn reducers(&self) -> u32 {
        if let Route::Folder(Shards::Count(count)) = self.route { count } else { 1 }
    }

    /// Sets up the last job, and returns the path that it must write to.
    pub fn prepare(&self, settings: &mut Settings, workspace: &Workspace) -> Result<PathBuf> {
        let is_file = matches!(self.route, Route::File);
        settings.set(keys::REDUCES.name(), self.reducers());
        settings.set(keys::OUTPUT_LAYOUT.name(), if is_file { "file" } else { "folder" });
        settings.set(keys::OUTPUT_REPLACE.name(), is_file);
        Ok(if self.is_indirect() { workspace.folder()?.join("output") } else { self.path.clone() })
    }

    /// Finishes an output that the job has not put in its place itself. `part` is its one file's name.
    pub fn deliver(&self, workspace: &Workspace, part: &str, control: &Control) -> Result<()> {
        let (disk, part) = (&control.disk, workspace.folder()?.join("output").join(part));
        let copy = |to: &mut dyn Write| {
            let mut from = BufReader::with_capacity(256 << 10, disk.open(&part, 0)?);
            loop {
                control.cancel.check().map_err(io::Error::other)?;
                if io::copy(&mut io::Read::take(&mut from, 16 << 20), to)? == 0 {
                    return to.flush();
                }
            }
        };
        match &self.route {
            Route::Folder(_) | Route::File => Ok(()),
            Route::FileByWayOfFolder => disk.rename(&part, &self.path),
            Route::Stream(Some(device)) => {
                let mut device = disk.replace(device)?;
                copy(&mut device).map_err(|cause| device.error(cause))?;
                device.commit()
            }
            Route::Stream(None) => copy(&mut io::stdout().lock())
                .map_err(|cause| Error::io("write to", "standard output".as_ref(), cause)),
        }
    }
}

/// The absolute path or the URI that the user means, on the file system that the job has.
pub fn locate(given: &Path, settings: &Settings, disk: &Disk) -> Result<PathBuf> {
    let home =
        settings.value(&keys::WORKING_DIR).filter(|_| settings.placement().has_cluster_file_system);
    let (base, rest) = anchor(given.as_os_str(), &home.unwrap_or_default(), disk)?;
    uri::absolute(&base.join(rest))
}
