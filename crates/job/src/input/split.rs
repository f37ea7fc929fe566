//! Splits, and the rules for their size.

use std::path::{Path, PathBuf};

use overhand_formats::codec::FileCodec;
use overhand_storage::{Error, Result, parallel};
use serde::{Deserialize, Serialize};

use super::{Compression, InputFile, ReadContext, Splits, Stamp};
use crate::{Settings, keys};

/// The most splits, and so maps, that an input may have.
pub const MAX_SPLITS: usize = 1_000_000;

/// The input of one map.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// The number of the job's input that the split comes from. A format leaves it 0.
    pub input: usize,
    pub pieces: Vec<Piece>,
}

/// A range of a file's stored bytes. The input format decides which records belong to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub start: u64,
    pub len: u64,
    pub stamp: Stamp,
    #[serde(default)]
    pub compression: Compression,
}

impl Split {
    /// The stored bytes of all its pieces.
    pub fn bytes(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.len).sum()
    }
}

impl From<Piece> for Split {
    fn from(piece: Piece) -> Self {
        Self { input: 0, pieces: vec![piece] }
    }
}

impl Piece {
    pub fn new(file: &InputFile, start: u64, len: u64) -> Self {
        Self {
            path: file.path.clone(),
            start,
            len,
            stamp: file.stamp,
            compression: Compression::Unknown,
        }
    }

    pub fn whole(file: &InputFile) -> Self {
        Self::new(file, 0, file.stamp.len)
    }

    /// The codec of its file, as far as that is known without reading it.
    pub fn codec(&self) -> Option<FileCodec> {
        self.compression.or_by_name(&self.path)
    }

    pub fn end(&self) -> u64 {
        self.start + self.len
    }

    /// Whether the piece reaches the end of its file.
    pub fn is_last(&self) -> bool {
        self.end() >= self.stamp.len
    }
}

/// Which of Hadoop's two formulas applies when one of its keys is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SplitRule {
    /// `mapred`, as streaming uses, aims for `mapreduce.job.maps`.
    OldApi,
    /// `mapreduce` obeys `split.maxsize`.
    NewApi,
}

impl SplitRule {
    /// Whether a key of the formula is set. If none is, the size of splits is ours to choose.
    pub fn is_asked_for(self, settings: &Settings) -> bool {
        let has_goal = match self {
            Self::OldApi => settings.is_set(&keys::MAPS),
            Self::NewApi => settings.is_set(&keys::SPLIT_MAXSIZE),
        };
        has_goal || settings.is_set(&keys::SPLIT_MINSIZE) || settings.is_set(&keys::BLOCK_SIZE)
    }

    /// The size of a split of `files`. It never depends on cores or memory, as the number of splits
    /// can show in the output.
    pub fn split_size(
        self,
        files: &[InputFile],
        settings: &Settings,
        context: &ReadContext,
    ) -> u64 {
        let total: u64 = files.iter().map(|file| file.stamp.len).sum();
        let goal = match self {
            Self::OldApi => total / u64::from(settings.or_default(&keys::MAPS).max(1)),
            Self::NewApi => settings.value(&keys::SPLIT_MAXSIZE).unwrap_or(u64::MAX),
        };
        if self.is_asked_for(settings) {
            let least = settings.or_default(&keys::SPLIT_MINSIZE).max(1);
            goal.min(settings.or_default(&keys::BLOCK_SIZE)).max(least)
        } else {
            let splits = if context.wants_short_splits { 128 } else { 64 };
            (total / splits).clamp(4 << 20, 128 << 20)
        }
    }
}

/// Cuts each file that allows it into splits of `size`. A file's last split may be a tenth larger.
///
/// `cut_as` is asked once about each file that is large enough: `None` keeps it whole.
pub(super) fn cut(
    files: &[InputFile],
    size: u64,
    cut_as: impl Fn(&InputFile) -> Result<Option<Compression>> + Sync,
) -> Result<Splits> {
    let mut splits = Splits::default();
    let longest = size.saturating_add(size / 10);
    let long_files: Vec<_> = files.iter().filter(|file| file.stamp.len > longest).collect();
    let is_remote = long_files.first().is_some_and(|file| super::is_remote(&file.path));
    let width = if is_remote { parallel::REQUESTS } else { 1 };
    let mut answers = parallel::map(&long_files, width, |file| cut_as(file))?.into_iter();
    for file in files {
        let is_long = |start| file.stamp.len - start > longest;
        let cut_as = if is_long(0) { answers.next().flatten() } else { None };
        let compression = cut_as.unwrap_or_default();
        let piece = |start, len| Piece { compression, ..Piece::new(file, start, len) };
        let mut start = 0;
        while cut_as.is_some() && is_long(start) {
            splits.push(piece(start, size).into());
            check_count(splits.len(), keys::SPLIT_MINSIZE.name())?;
            start += size;
        }
        splits.push(piece(start, file.stamp.len - start).into());
    }
    check_count(splits.len(), "the size of the files, or read them with a combining format")?;
    Ok(splits)
}

pub(super) fn check_count(splits: usize, what_to_raise: &str) -> Result<()> {
    if splits <= MAX_SPLITS {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the input makes more than {MAX_SPLITS} splits; raise {what_to_raise}"
    )))
}

/// Serde refuses a `Path` that is not UTF-8, but takes any `OsStr`.
pub(crate) mod any_path {
    use std::ffi::OsString;

    use serde::{Deserializer, Serializer};

    use super::{Deserialize, Path, PathBuf, Serialize};

    pub fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(from).map(PathBuf::from)
    }
}
