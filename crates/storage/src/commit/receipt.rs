//! A receipt is a small JSON file, `NAME.overhand-receipt-1`, that says where the bytes of the
//! output's file `NAME` are waiting. The number is the version of its contents.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Disk, Error, Result};

const EXTENSION: &str = "overhand-receipt-1";

/// The name of the output's file, if `name` is that of a receipt.
pub fn stands_for(name: &Path) -> Option<PathBuf> {
    (name.extension()? == EXTENSION).then(|| name.with_extension(""))
}

/// Writes the receipt that stands for the file at `path`.
pub fn write(disk: &Disk, path: &Path, contents: &impl Serialize) -> Result<()> {
    let path = path.with_added_extension(EXTENSION);
    let json = serde_json::to_vec(contents);
    disk.write(&path, &json.map_err(|cause| Error::io("write", &path, cause.into()))?)
}

pub fn read<T: DeserializeOwned>(disk: &Disk, receipt: &Path) -> Result<T> {
    let contents = serde_json::from_slice(&disk.read(receipt)?);
    contents.map_err(|cause| Error::io("read", receipt, cause.into()))
}

/// The path of each receipt in `folder`.
pub fn all_in(disk: &Disk, folder: &Path) -> Result<Vec<PathBuf>> {
    let names = crate::tree::files(disk, folder)?.into_iter();
    Ok(names.filter(|name| stands_for(name).is_some()).map(|name| folder.join(name)).collect())
}
