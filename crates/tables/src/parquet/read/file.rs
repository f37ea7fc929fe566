//! A Parquet file, read in ranges through the file layer.

use std::io::Read;
use std::path::{Path, PathBuf};

use overhand_storage::{Disk, Error, Result, Stamp};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy::SkipAll,
};

use crate::parquet::{MAGIC, own_error};

/// Most footers lie within this many bytes of the end, and then take one read.
const TAIL_LEN: u64 = 64 << 10;

pub struct RangedFile {
    pub path: PathBuf,
    stamp: Stamp,
    disk: Disk,
}

impl RangedFile {
    pub fn new(path: &Path, stamp: Stamp, disk: &Disk) -> Self {
        Self { path: path.to_owned(), stamp, disk: disk.clone() }
    }

    /// Appends `len` bytes from `offset` on. Reads leap from column to column, so each is planned on
    /// its own, and a store fetches nothing ahead in vain.
    pub fn append(&self, offset: u64, len: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.resize(start + len, 0);
        let reader = self.stamp.open(&self.path, offset..offset + len as u64, &self.disk);
        reader
            .and_then(|mut reader| reader.read_exact(&mut out[start..]))
            .map_err(|cause| Error::io("read", &self.path, cause))
    }

    /// Reads the footer, without its statistics.
    pub fn footer(&self) -> Result<ParquetMetaData> {
        let (len, mut tail) = (self.stamp.len, Vec::new());
        self.append(len.saturating_sub(TAIL_LEN), len.min(TAIL_LEN) as usize, &mut tail)?;
        let Some(end) = tail.last_chunk().and_then(|end| FooterTail::try_new(end).ok()) else {
            return Err(self.not_parquet(len)?);
        };
        if end.is_encrypted_footer() {
            let path = self.path.display();
            return Err(Error::invalid(format!(
                "{path} is encrypted Parquet, which is not supported"
            )));
        }
        let footer_len = end.metadata_length() + 8;
        let Some(start) = len.checked_sub(footer_len as u64) else {
            return Err(self.damaged("its footer is longer than the file"));
        };
        if footer_len > tail.len() {
            tail.clear();
            self.append(start, footer_len, &mut tail)?;
        }
        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(SkipAll)
            .with_encoding_stats_policy(SkipAll)
            .with_size_stats_policy(SkipAll);
        let encoded = &tail[tail.len() - footer_len..tail.len() - 8];
        let footer = ParquetMetaDataReader::decode_metadata_with_options(encoded, Some(&options))
            .map_err(|cause| self.error("its footer", cause))?;
        self.check_places(&footer, start)?;
        Ok(footer)
    }

    /// Names the file and `place`, unless the error is our own and has only passed through.
    pub fn error(&self, place: &str, cause: ParquetError) -> Error {
        own_error(cause).unwrap_or_else(|cause| self.damaged(&format!("{place}: {cause}")))
    }

    pub fn damaged(&self, problem: &str) -> Error {
        Error::invalid(format!("cannot read {} as Parquet: {problem}", self.path.display()))
    }

    fn not_parquet(&self, len: u64) -> Result<Error> {
        let mut head = Vec::new();
        self.append(0, len.min(MAGIC.len() as u64) as usize, &mut head)?;
        Ok(self.damaged(match &head[..] {
            [] => "it is empty",
            head if head == MAGIC => {
                "it has no footer, so it was cut short or is still being written"
            }
            _ => "it does not start with PAR1. If it is compressed as a whole, unpack it first",
        }))
    }

    fn check_places(&self, footer: &ParquetMetaData, data_len: u64) -> Result<()> {
        for (number, group) in footer.row_groups().iter().enumerate() {
            if group
                .columns()
                .iter()
                .any(|chunk| chunk.file_path().is_some_and(|it| !it.is_empty()))
            {
                return Err(self.damaged("it is a summary, whose rows are in other files"));
            }
            let is_inside = group.columns().iter().all(|chunk| {
                let (start, len) = super::pages::chunk_range(chunk);
                start >= 0 && len >= 0 && start as u64 + len as u64 <= data_len
            });
            if group.num_rows() < 0 || group.num_rows() > 0 && !is_inside {
                return Err(self.damaged(&format!("row group {number} lies outside the file")));
            }
        }
        Ok(())
    }
}
