//! The files of this machine, including those that stand in for HDFS.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::{SystemTime, UNIX_EPOCH};

use overhand_storage::{Disk, Entry, FileSystem, OsFileSystem, Store, local};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use uzers::{Groups, Users, UsersCache};

use super::{FileStatus, Fill, ReadSeek, Times, Trash, Volume, WriteOptions, cause_of, guard};

pub struct LocalVolume {
    trash: Rc<Trash>,
    /// Whether removed and replaced files go to the trash.
    is_protected: bool,
    names: UsersCache,
}

impl LocalVolume {
    pub fn new(trash: Rc<Trash>, is_protected: bool) -> Self {
        Self { trash, is_protected, names: UsersCache::new() }
    }

    /// Writing through a link replaces the file that it leads to, which may be anywhere, so that
    /// file is kept whatever the path's scheme.
    fn must_keep(&self, path: &Path) -> io::Result<bool> {
        let is_at_risk = path.is_file() && (self.is_protected || path.is_symlink());
        Ok(is_at_risk && !guard::is_job_output(&path.canonicalize()?))
    }

    /// Clients take a target that exists to be complete, so the copy is made beside it first.
    fn move_across_devices(&self, from: &Path, to: &Path) -> io::Result<()> {
        let to = guard::entry_path(to)?;
        let folder = to.parent().unwrap_or(&to);
        let staging = tempfile::Builder::new().prefix(".moving").tempdir_in(folder)?;
        let staged = staging.path().join("copy");
        // Unlike our own copy, this keeps links, times and a job's record.
        run(Command::new("cp").args(["-a", "--"]).arg(from).arg(&staged))?;
        self.sync(&staged)?;
        OsFileSystem.rename_new(&staged, &to)?;
        OsFileSystem.sync(folder)?;
        self.remove(from)
    }
}

impl Volume for LocalVolume {
    fn disk(&self) -> Disk {
        Disk::default()
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize().or_else(|_| guard::entry_path(path))
    }

    /// A link has the status of what it leads to; a broken one, its own.
    fn status(&self, path: &Path) -> io::Result<FileStatus> {
        let file = path.metadata().or_else(|_| path.symlink_metadata())?;
        let name_or = |name: Option<&OsStr>, id: u32| {
            name.map_or_else(|| id.to_string(), |name| name.display().to_string())
        };
        let owner = self.names.get_user_by_uid(file.uid());
        let group = self.names.get_group_by_gid(file.gid());
        Ok(FileStatus {
            is_folder: file.is_dir(),
            len: if file.is_dir() { 0 } else { file.len() },
            modified: file.modified()?,
            accessed: file.accessed()?,
            mode: file.mode() & 0o1777,
            owner: name_or(owner.as_ref().map(|it| it.name()), file.uid()),
            group: name_or(group.as_ref().map(|it| it.name()), file.gid()),
            replication: u32::from(!file.is_dir()),
        })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        let mut entries = Vec::new();
        for Entry { name, .. } in OsFileSystem.list(folder)? {
            match self.status(&folder.join(&name)) {
                // Another process has removed it since.
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                status => entries.push((name, status?)),
            }
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadSeek>> {
        Ok(Box::new(File::open(path)?))
    }

    fn write(&self, path: &Path, options: WriteOptions, fill: Fill) -> io::Result<()> {
        let mut file = Disk::default().replace(path).map_err(cause_of)?;
        fill(&mut file)?;
        // A device or a pipe has no draft, and is written directly.
        if let Some(draft) = file.draft() {
            if let Some(mode) = options.mode {
                fs::set_permissions(draft, Permissions::from_mode(mode))?;
            }
            if options.replace && self.must_keep(path)? {
                // A full disk shows here, before the old file is said to be in the trash.
                file.sync().map_err(cause_of)?;
                say_where(path, &self.trash.keep(&path.canonicalize()?)?);
            }
        }
        options.commit(file)
    }

    /// A failure takes back what was added, so that the command can be repeated.
    fn append(&self, path: &Path, fill: Fill) -> io::Result<()> {
        let mut file = File::options().append(true).open(path)?;
        let locked = file.try_clone()?;
        // The lock keeps other appends from being taken back too. Not every file system has locks.
        let _ = locked.lock();
        let len = file.metadata()?.len();
        fill(&mut file).and_then(|()| local::close(file)).inspect_err(|_| _ = locked.set_len(len))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn set_times(&self, path: &Path, times: Times) -> io::Result<()> {
        let (last_access, last_modification) = (timespec(times.accessed), timespec(times.modified));
        let times = Timestamps { last_access, last_modification };
        Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if overhand_storage::uri::is_remote(to) {
            return Err(ErrorKind::CrossesDevices.into());
        }
        match OsFileSystem.rename_new(from, to) {
            // luigi writes under /tmp and then moves the result into place.
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
                self.move_across_devices(from, to)
            }
            outcome => outcome,
        }
    }

    /// Removes a link itself, never what it leads to.
    fn remove(&self, path: &Path) -> io::Result<()> {
        let is_folder = path.symlink_metadata()?.is_dir();
        if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    }

    fn remove_empty_folder(&self, path: &Path) -> io::Result<()> {
        // After `-rm OUT/*` the folder looks empty, though the job's record is still there.
        let record = overhand_report::Record::FILE_NAME;
        if !path.is_symlink()
            && matches!(&OsFileSystem.list(path)?[..], [only] if only.name == record)
        {
            fs::remove_file(path.join(record))?;
        }
        fs::remove_dir(path)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        let status = path.symlink_metadata()?;
        if status.is_dir() {
            path.read_dir()?.try_for_each(|entry| self.sync(&entry?.path()))?;
        }
        if status.is_dir() || status.is_file() { OsFileSystem.sync(path) } else { Ok(()) }
    }

    fn check_removable(&self, path: &Path) -> io::Result<()> {
        let entry = guard::entry_path(path)?;
        let is_current = || guard::holds_current_folder(&entry);
        let current = || is_current().then_some("the current folder, or one that holds it,");
        match guard::vital_folder(&entry).or_else(current) {
            Some(what) => Err(io::Error::other(format!("{what} cannot be removed or moved"))),
            None => Ok(()),
        }
    }

    fn move_to_trash(&self, path: &Path) -> io::Result<bool> {
        let entry = guard::entry_path(path)?;
        if !self.is_protected || guard::is_job_output(&entry) {
            return Ok(false);
        }
        say_where(path, &self.trash.take(&entry)?);
        Ok(true)
    }

    /// The system's commands of these names take the same modes and owners as Hadoop's.
    fn change_access(&self, verb: &str, to: &str, path: &Path, deep: bool) -> io::Result<()> {
        if deep && let Some(what) = guard::vital_folder(&path.canonicalize()?) {
            return Err(io::Error::other(format!("{what} cannot be changed with -R")));
        }
        run(Command::new(verb).args(deep.then_some("-R")).args(["--", to]).arg(path))
    }
}

fn say_where(path: &Path, stored: &Path) {
    eprintln!("Moved: '{}' to trash at: {}", path.display(), stored.display());
}

/// Runs one of the system's commands, whose complaint becomes the error.
fn run(command: &mut Command) -> io::Result<()> {
    let name = command.get_program().display().to_string();
    let ran =
        command.output().map_err(|it| io::Error::other(format!("cannot run {name}: {it}")))?;
    if ran.status.success() {
        return Ok(());
    }
    Err(io::Error::other(String::from_utf8_lossy(&ran.stderr).trim_end()))
}

fn timespec(time: Option<SystemTime>) -> Timespec {
    let Some(time) = time else { return Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT } };
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    Timespec { tv_sec: since.as_secs() as i64, tv_nsec: since.subsec_nanos().into() }
}
