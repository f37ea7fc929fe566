//! The two files that a Java job must ship, and the properties that put them to use.

use std::path::Path;

use overhand_job::Settings;
use overhand_job::input::{is_remote, local_path};
use overhand_shuffle::{Error, Result};

use crate::yarn::distributed_cache::{BINARY_LINK, find_binary};
use crate::yarn::hadoop::find_shim;

const FIXED: [(&str, &str); 3] = [
    ("mapreduce.job.map.output.collector.class", "overhand.shim.CollectorPlugin"),
    ("mapreduce.job.reduce.shuffle.consumer.plugin.class", "overhand.shim.ShufflePlugin"),
    // The local runner warns of a wildcard, and the shim must find itself among the cached files.
    ("mapreduce.client.libjars.wildcard", "false"),
];

/// Hadoop ships these lists along with those of `-files` and `-libjars`, shared cache or not. It
/// obeys only the first `-files` of a command, so one of ours would hide the user's.
const MORE_FILES: &str = "mapreduce.job.cache.sharedcache.files";
const MORE_JARS: &str = "mapreduce.job.cache.sharedcache.files.addtoclasspath";

/// The shim and the binary as URIs, in which a shell, Hadoop and XML all find nothing special.
pub struct JavaFiles {
    pub shim: String,
    binary: String,
}

impl JavaFiles {
    /// Finds the files as a job on YARN does.
    pub fn find(settings: &Settings) -> Result<Self> {
        let (shim, binary) = (uri(&find_shim(settings)?)?, uri(&find_binary(settings)?)?);
        Ok(Self { shim, binary })
    }

    /// The properties that name the plug-ins and ship the binary.
    pub fn properties(&self) -> Vec<(&'static str, String)> {
        let fixed = FIXED.into_iter().map(|(name, value)| (name, value.to_owned()));
        fixed.chain([(MORE_FILES, format!("{}#{BINARY_LINK}", self.binary))]).collect()
    }

    /// The property that ships the shim, for a job that has no `-libjars`.
    pub fn shim_property(&self) -> (&'static str, String) {
        (MORE_JARS, self.shim.clone())
    }
}

fn uri(path: &Path) -> Result<String> {
    let uri = if is_remote(path) {
        path.display().to_string()
    } else {
        let path = local_path(path)?;
        let file = path.canonicalize().map_err(|cause| Error::io("ship", &path, cause))?;
        format!("file://{}", file.display())
    };
    // Hadoop reads a path as a URI twice, so escapes do not survive.
    let path_start = uri.match_indices('/').nth(2).map_or(0, |(at, _)| at);
    let (server, path) = uri.split_at(path_start);
    let is_special = |c: &char| !c.is_alphanumeric() && !"/-_.+~@=".contains(*c);
    match server.chars().filter(|&c| c != ':').chain(path.chars()).find(is_special) {
        None => Ok(uri),
        Some(special) => Err(Error::invalid(format!(
            "Hadoop's options cannot name {uri}, because of the {special:?}; copy it to a plainer path"
        ))),
    }
}
