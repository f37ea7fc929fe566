//! Which store a URI means. A new store adds one line to [`SCHEMES`].

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;

use crate::bucket::Bucket;
use crate::uri::Uri;
use crate::{Cancel, Error, FileSystem, Result, Store};

/// Connects to the store at a URI's scheme and authority.
type Open = fn(Uri, &StoreContext) -> io::Result<Mount>;

/// The schemes that this build has a store for.
const SCHEMES: &[(&str, Open)] = &[
    #[cfg(feature = "s3")]
    ("s3", crate::network::s3::open),
    #[cfg(feature = "s3")]
    ("s3a", crate::network::s3::open),
    #[cfg(feature = "https")]
    ("https", crate::network::https::open),
    #[cfg(feature = "hdfs")]
    ("hdfs", crate::hdfs::open),
];

/// An open store, by what it can do beside reading. That decides how output is committed to it.
#[derive(Clone)]
pub enum Mount {
    ReadOnly(Arc<dyn Store>),
    Files(Arc<dyn FileSystem>),
    Objects(Arc<dyn Bucket>),
}

impl Mount {
    pub(crate) fn into_store(self) -> Arc<dyn Store> {
        match self {
            Self::ReadOnly(store) => store,
            Self::Files(files) => files,
            Self::Objects(bucket) => bucket,
        }
    }
}

/// What a store is opened with. It has no `Debug`, as the properties may hold secrets.
#[derive(Clone, Default)]
pub struct StoreContext {
    /// The job's settings, such as `fs.s3a.endpoint`.
    pub properties: BTreeMap<String, String>,
    /// Once this is raised, a store should stop waiting and retrying.
    pub cancel: Cancel,
    pub traffic: Arc<TrafficMeter>,
}

/// Whether the setting `name` holds a store's credentials, and so must never be written or shown.
pub fn is_secret(name: &str) -> bool {
    const ENDINGS: [&str; 7] = [
        ".access.key",
        ".secret.key",
        ".session.token",
        ".password",
        "encryption.key",
        ".awsAccessKeyId",
        ".awsSecretAccessKey",
    ];
    name.starts_with("fs.") && ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What has passed between this process and remote stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub requests: u64,
    pub retries: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
}

/// Adds up [`Traffic`] from any thread.
#[derive(Debug, Default)]
pub struct TrafficMeter {
    pub requests: AtomicU64,
    pub retries: AtomicU64,
    pub bytes_read: AtomicU64,
    pub bytes_written: AtomicU64,
}

impl TrafficMeter {
    pub(crate) fn take(&self) -> Traffic {
        Traffic {
            requests: self.requests.swap(0, Relaxed),
            retries: self.retries.swap(0, Relaxed),
            bytes_read: self.bytes_read.swap(0, Relaxed),
            bytes_written: self.bytes_written.swap(0, Relaxed),
        }
    }
}

/// The remote stores of one job. Each is opened on first use.
#[derive(Default)]
pub(crate) struct Stores {
    pub context: StoreContext,
    /// Stores that the caller has supplied, by root.
    pub given: BTreeMap<PathBuf, Mount>,
    opened: Mutex<BTreeMap<PathBuf, Mount>>,
}

impl Stores {
    pub fn new(context: StoreContext, given: BTreeMap<PathBuf, Mount>) -> Self {
        Self { context, given, opened: Mutex::default() }
    }

    pub fn get(&self, uri: Uri) -> io::Result<Mount> {
        let root = uri.root();
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(mount) = self.given.get(&root).or(opened.get(&root)) {
            return Ok(mount.clone());
        }
        let open = opener(uri).map_err(|why| io::Error::new(io::ErrorKind::Unsupported, why))?;
        Ok(opened.entry(root).or_insert(open(uri, &self.context)?).clone())
    }

    /// Refuses a URI that no store takes, without connecting to any.
    pub fn check(&self, path: &Path) -> Result<()> {
        let Some(uri) = Uri::parse(path).filter(|uri| !self.given.contains_key(&uri.root())) else {
            return Ok(());
        };
        if holds_secret(uri) {
            return Err(Error::invalid(format!(
                "cannot use a {}: URI with a password or a signature in it, since a job's paths are \
                 shown and recorded; give credentials in the environment",
                uri.scheme.as_bstr()
            )));
        }
        let refuse = |why| Error::invalid(format!("cannot use {}: {why}", path.display()));
        opener(uri).map(drop).map_err(refuse)
    }
}

fn opener(uri: Uri) -> Result<Open, String> {
    let scheme = uri.scheme.as_bstr();
    match SCHEMES.iter().find(|(name, _)| uri.has_scheme(name)) {
        Some(_) if uri.authority.is_empty() => Err(format!(
            "the scheme {scheme}: needs a bucket or a host, as in {scheme}://NAME/PATH"
        )),
        Some((_, open)) => Ok(*open),
        None => {
            let others: String = SCHEMES.iter().map(|(name, _)| format!(", {name}://")).collect();
            Err(format!(
                "the scheme {scheme}: is not supported; give a local path or a URI with \
                 file:///{others}"
            ))
        }
    }
}

/// Finds `user:password@`, in which an S3 key may have a `/`, and the query of a presigned URL.
fn holds_secret(uri: Uri) -> bool {
    const PARAMETERS: [&str; 5] = ["signature=", "sig=", "token=", "key=", "password="];
    let is_port = |text: &[u8]| text.ends_with(b"]") || text.iter().all(u8::is_ascii_digit);
    let has_password = uri.authority.rsplit_once_str(":").is_some_and(|(_, it)| !is_port(it));
    let is_web = uri.has_scheme("https") || uri.has_scheme("http");
    let query = uri.path.split_once_str("?").filter(|_| is_web);
    let query = query.unwrap_or_default().1.to_ascii_lowercase();
    has_password
        || uri.authority.contains(&b'@') && is_web
        || PARAMETERS.iter().any(|name| query.contains_str(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_with_a_secret_is_refused_without_showing_it() {
        let refusal =
            |uri: &str| Stores::default().check(uri.as_ref()).err().map(|it| it.to_string());
        for uri in [
            "s3a://id:hunter2@bucket/key",
            "s3a://id:hunter2/more@bucket/key",
            "https://hunter2@host/file",
            "http://host/file?token=hunter2",
            "https://host/file?X-Amz-Signature=hunter2",
        ] {
            assert!(!refusal(uri).unwrap().contains("hunter2"));
        }
        for uri in ["ftp://host:21/a@b", "ftp://[::1]/key=1"] {
            assert!(refusal(uri).unwrap().contains("the scheme ftp: is not supported"));
        }
    }
}
