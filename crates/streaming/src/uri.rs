//! Paths and commands as Hadoop keeps them in settings.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use overhand_job::input;
use overhand_storage::{Disk, Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

/// The absolute path that a plain path or a `file:` URI stands for.
pub fn local_path(given: &str, base: &Path) -> Result<PathBuf> {
    Ok(base.join(input::local_path(given)?))
}

/// `path` as an item of `mapreduce.job.cache.files`.
pub fn file_uri(path: &Path) -> String {
    format!("file:{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

/// An item of `-files` in a form that means the same in any folder.
pub fn qualify(item: &str, base: &Path) -> String {
    let (path, name) = item.split_at(item.rfind('#').unwrap_or(item.len()));
    if base.join(item).exists() {
        return file_uri(&base.join(item));
    }
    local_path(path, base)
        .map_or_else(|_| item.to_owned(), |path| file_uri(&unescaped(path)) + name)
}

/// The file that an item of `mapreduce.job.cache.files` means, and its name in a task's folder.
pub fn shipped(item: &str, base: &Path, disk: &Disk) -> Result<(PathBuf, OsString)> {
    let (path, name) = item.rsplit_once('#').unwrap_or((item, ""));
    let path = match input::is_remote(path) {
        true => input::locate(path, disk)?,
        false => unescaped(local_path(path, base)?),
    };
    let name = match name {
        "" => path.file_name().unwrap_or_default().to_owned(),
        name => decode(name.as_bytes()),
    };
    Ok((path, name))
}

/// Shipped files are URIs to Hadoop, with `%20` for a space, but a file may have `%` in its name.
fn unescaped(path: PathBuf) -> PathBuf {
    let decoded = PathBuf::from(decode(path.as_os_str().as_bytes()));
    if path.exists() && !decoded.exists() { path } else { decoded }
}

fn decode(bytes: &[u8]) -> OsString {
    OsString::from_vec(percent_decode(bytes).collect())
}

/// Commands are kept encoded, so that `${name}` in one is left for its shell.
pub fn encode_command(command: &str) -> String {
    percent_encode(command.as_bytes(), ESCAPED).to_string().replace("%20", "+")
}

pub fn decode_command(text: &str) -> String {
    percent_decode(text.replace('+', " ").as_bytes()).decode_utf8_lossy().into_owned()
}

pub fn as_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Error::invalid(format!("the name of {path:?} is not UTF-8")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_being_a_setting() {
        let folder = tempfile::Builder::new().prefix("a b,é#%41${x}").tempdir().unwrap();
        for name in ["plain", "50%", "a#b", "a b"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        for (item, file, link) in [
            ("plain#alias", "plain", "alias"),
            ("50%", "50%", "50%"),
            ("a#b", "a#b", "a#b"),
            ("a b", "a b", "a b"),
        ] {
            let stored = qualify(item, folder.path());
            assert!(!stored.contains([',', '$', ' ']), "{stored}");
            let found = shipped(&stored, Path::new("/elsewhere"), &Disk::default()).unwrap();
            assert_eq!(found, (folder.path().join(file), link.into()));
        }
    }

    #[test]
    fn a_command_survives_being_a_setting() {
        let command = "sh -c 'echo ${HOME} 山+%20'";
        assert!(!encode_command(command).contains('$'));
        assert_eq!(decode_command(&encode_command(command)), command);
    }
}
