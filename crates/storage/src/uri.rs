//! Paths that may be URIs. As in Hadoop, a `%` in a URI is an ordinary character.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::{Error, Result};

/// `scheme://authority/path`, or `scheme:/path`.
#[derive(Clone, Copy)]
pub struct Uri<'a> {
    pub scheme: &'a [u8],
    pub authority: &'a [u8],
    /// Empty, or starting with `/`.
    pub path: &'a [u8],
}

impl<'a> Uri<'a> {
    /// `None` for a plain path.
    pub fn parse(text: &'a (impl AsRef<OsStr> + ?Sized)) -> Option<Self> {
        let text = text.as_ref().as_bytes();
        let is_in_scheme = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (scheme, rest) = text.split_at(text.iter().take_while(is_in_scheme).count());
        let rest = rest.strip_prefix(b":").filter(|rest| rest.starts_with(b"/"))?;
        let (authority, path) = match rest.strip_prefix(b"//") {
            Some(rest) => rest.split_at(rest.find_byte(b'/').unwrap_or(rest.len())),
            None => (&[][..], rest),
        };
        scheme.first()?.is_ascii_alphabetic().then_some(Self { scheme, authority, path })
    }

    pub fn has_scheme(&self, scheme: &str) -> bool {
        self.scheme.eq_ignore_ascii_case(scheme.as_bytes())
    }

    pub fn is_local(&self) -> bool {
        self.has_scheme("file")
    }

    /// `scheme://authority/`.
    pub fn root(&self) -> PathBuf {
        OsStr::from_bytes(&[self.scheme, b"://", self.authority, b"/"].concat()).into()
    }

    /// The path from the root.
    pub fn relative_path(&self) -> &'a Path {
        OsStr::from_bytes(self.path.trim_start_with(|c| c == '/')).as_ref()
    }
}

/// Whether `path` is a URI of any scheme but `file:`.
pub fn is_remote(path: impl AsRef<OsStr>) -> bool {
    Uri::parse(&path).is_some_and(|uri| !uri.is_local())
}

/// `path` from the root of its store, without a final `/`.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    match Uri::parse(path).filter(|uri| !uri.is_local()) {
        Some(uri) => Ok(uri.root().join(PathBuf::from_iter(uri.relative_path().components()))),
        None => match std::path::absolute(path) {
            Ok(path) => Ok(path.components().collect()),
            Err(cause) => Err(Error::io("find", path, cause)),
        },
    }
}

/// `.NAME.overhand`, beside `NAME`.
pub fn hidden_sibling(path: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(".overhand");
    path.with_file_name(name)
}
