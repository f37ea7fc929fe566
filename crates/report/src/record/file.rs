//! Where a record lies, and how it is read.

use std::io;
use std::path::{Path, PathBuf};

use overhand_job::Staging;
use overhand_shuffle::{Disk, Error, Result};
use serde::Deserialize;

use super::{Record, upgrade};

impl Record {
    /// Raised when an earlier release could misread the new form.
    pub const VERSION: u32 = 2;
    pub const FILE_NAME: &str = ".overhand-job.json";

    /// Where a failed job with this output leaves its record.
    pub fn path_after_failure(output: &Path) -> PathBuf {
        Staging::hidden_folder(output).join(Self::FILE_NAME)
    }

    /// The record of the last job with the output folder `path`, or the record in the file `path`.
    pub fn find(path: &Path) -> Result<Self> {
        Self::find_on(&Disk::default(), path)
    }

    /// Like [`Self::find`], with the stores of `disk`.
    pub fn find_on(disk: &Disk, path: &Path) -> Result<Self> {
        let candidates = match disk.status(path).is_ok_and(|status| status.is_file) {
            true => vec![path.to_owned()],
            false => vec![path.join(Self::FILE_NAME), Self::path_after_failure(path)],
        };
        for file in &candidates {
            let unreadable = |cause| Error::io("read", file, cause);
            match disk.open(file, 0) {
                Ok(reader) => return Self::read(reader).map_err(unreadable),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(unreadable(cause)),
            }
        }
        Err(Error::invalid(format!(
            "{} has no job's record, and no failed job has left one beside it; name the output \
             folder of a job that has ended",
            path.display()
        )))
    }

    fn read(file: impl io::Read) -> io::Result<Self> {
        /// Several times the largest that is written.
        const MAX_LEN: u64 = 32 << 20;
        #[derive(Deserialize)]
        struct Head {
            version: u32,
            #[serde(rename = "id")]
            _id: serde::de::IgnoredAny,
        }

        let not_one = |cause| {
            io::Error::other(format!(
                "it is not a job's record: {cause}. An output that is one file keeps none; a table command takes --report FILE"
            ))
        };
        let mut json = Vec::new();
        io::copy(&mut file.take(MAX_LEN), &mut json)?;
        let Head { version, .. } = serde_json::from_slice(&json).map_err(not_one)?;
        if version > Self::VERSION {
            return Err(io::Error::other(format!(
                "its version, {version}, needs a later overhand"
            )));
        }
        let mut record = serde_json::from_slice(&json).map_err(not_one)?;
        if version < 2 {
            upgrade::from_version_1(&mut record);
        }
        Ok(record)
    }

    /// Writes the record to `folder`, in place of any that is there.
    pub(crate) fn write(&self, disk: &Disk, folder: &Path) -> Result<()> {
        let mut json = serde_json::to_vec(self).expect("its maps have string keys");
        json.push(b'\n');
        let path = folder.join(Self::FILE_NAME);
        if path.exists() {
            disk.remove_file(&path)?;
        }
        disk.write(&path, &json).inspect_err(|_| _ = disk.remove_file(&path))
    }
}
