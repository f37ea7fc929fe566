//! Paths as users give them: plain, or as URIs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use overhand_storage::uri::Uri;
pub use overhand_storage::uri::is_remote;
use overhand_storage::{Disk, Error, Result};

/// The path that a plain path or a `file:` URI stands for. Any other scheme is refused.
pub fn local_path(given: impl AsRef<OsStr>) -> Result<PathBuf> {
    let given = given.as_ref();
    let Some(uri) = Uri::parse(given) else { return Ok(given.into()) };
    let refused = match uri.authority {
        _ if !uri.is_local() => format!("the scheme {}:", uri.scheme.as_bstr()),
        b"" | b"localhost" => return Ok(OsStr::from_bytes(uri.path).into()),
        host => format!("the host {}", host.as_bstr()),
    };
    Err(Error::invalid(format!(
        "cannot use {}: {refused} is not supported; give a local path or a file:/// URI",
        given.display()
    )))
}

/// Like [`local_path`], but the URI of a store that `disk` can reach is kept as it is.
pub fn locate(given: impl AsRef<OsStr>, disk: &Disk) -> Result<PathBuf> {
    let given = Path::new(given.as_ref());
    if is_remote(given) { disk.check_uri(given).map(|()| given.into()) } else { local_path(given) }
}

/// The folder from which `given` starts, and the rest of it. A plain path lies on the file system
/// of `base`, the working folder.
pub fn anchor(given: &OsStr, base: &Path, disk: &Disk) -> Result<(PathBuf, PathBuf)> {
    Ok(match (Uri::parse(given), Uri::parse(base)) {
        (Some(uri), _) if uri.is_local() => ("/".into(), local_path(given)?),
        (Some(uri), Some(home)) if uri.authority.is_empty() && uri.scheme == home.scheme => {
            (home.root(), uri.relative_path().into())
        }
        (Some(uri), _) => {
            disk.check_uri(given.as_ref())?;
            (uri.root(), uri.relative_path().into())
        }
        (None, Some(home)) if let Ok(rest) = Path::new(given).strip_prefix("/") => {
            (home.root(), rest.into())
        }
        (None, _) => (base.to_owned(), given.into()),
    })
}
