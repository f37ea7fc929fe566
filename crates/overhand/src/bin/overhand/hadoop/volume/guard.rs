//! Which local files `hadoop fs` may destroy, and which it may not even move.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};
use std::{env, io};

use overhand_report::Record;

/// The absolute path of a folder's entry. Links are followed up to its last name, but not in it.
pub fn entry_path(path: &Path) -> io::Result<PathBuf> {
    let path = path::absolute(path)?;
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => Ok(parent.canonicalize()?.join(name)),
        _ => path.canonicalize(),
    }
}

/// If `entry` is a top-level folder or holds the user's home, words that say so.
pub fn vital_folder(entry: &Path) -> Option<&'static str> {
    if entry.components().count() <= 2 && entry.is_dir() {
        return Some("a top-level folder");
    }
    let home = env::home_dir()?;
    // A link on the way to the home folder is as vital as the folder that it leads to.
    let steps = home.ancestors().flat_map(|step| [entry_path(step), step.canonicalize()]);
    let holds_home = steps.flatten().any(|step| step.starts_with(entry));
    holds_home.then_some("the home folder, or one that holds it,")
}

pub fn holds_current_folder(entry: &Path) -> bool {
    env::current_dir().is_ok_and(|current| current.starts_with(entry))
}

/// Whether `entry` is a job's output folder or a file in one, with nothing added or edited since.
/// Running the job again brings it back, so it needs no place in the trash.
pub fn is_job_output(entry: &Path) -> bool {
    let is_folder = entry.symlink_metadata().is_ok_and(|status| status.is_dir());
    let folder = if is_folder { entry } else { entry.parent().unwrap_or(entry) };
    let Ok(record) = folder.join(Record::FILE_NAME).symlink_metadata() else { return false };
    if !is_folder {
        return is_written_by_job(entry, &record);
    }
    fs::read_dir(entry).is_ok_and(|mut files| {
        files.all(|file| file.is_ok_and(|file| is_written_by_job(&file.path(), &record)))
    })
}

/// A job writes its record after its part files are in place. Moving a file in sets its change time.
fn is_written_by_job(file: &Path, record: &Metadata) -> bool {
    let Ok(status) = file.symlink_metadata() else { return false };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let changed = |status: &Metadata| (status.ctime(), status.ctime_nsec());
    status.is_file()
        && match &*name {
            Record::FILE_NAME => true,
            "_SUCCESS" => status.len() == 0,
            _ => is_part_name(&name) && changed(&status) <= changed(record),
        }
}

/// Whether `name` is like `part-00000` or `part-r-00000.gz`, and not a user's `part-1.txt`.
fn is_part_name(name: &str) -> bool {
    let Some(rest) = name.strip_prefix("part-") else { return false };
    let rest = rest.strip_prefix("m-").or(rest.strip_prefix("r-")).unwrap_or(rest);
    let number = rest.split_once('.').map_or(rest, |(number, _)| number);
    number.len() >= 5 && number.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn top_level_folders_are_vital_by_any_name() {
        for path in ["/", "/usr", "/usr/bin/..", "/tmp/../usr/", "/bin"] {
            let entry = entry_path(Path::new(path)).unwrap();
            assert_eq!(vital_folder(&entry), Some("a top-level folder"), "{path}");
        }
        assert_eq!(vital_folder(Path::new("/usr/bin")), None);
    }
}
