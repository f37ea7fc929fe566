//! What a user asks of a table command, and what comes of it.

use std::ffi::OsString;
use std::path::PathBuf;

use overhand_formats::codec::FileCodec;
use overhand_job::Settings;

use crate::{FieldSpec, Format, JoinKind, ReadOptions};

#[derive(Clone, Debug)]
pub struct Request {
    pub command: Command,
    /// One, or a join's left and right.
    pub inputs: Vec<TableInput>,
    /// By default, the extensions tell.
    pub format: Option<Format>,
    /// Its formats and fields are replaced for each input.
    pub reading: ReadOptions,
    pub output: OutputRequest,
    /// How many broken records may be set aside.
    pub skip_bad: u64,
    /// Where they go, if not beside the output.
    pub bad_file: Option<PathBuf>,
    pub settings: Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Sort,
    Dedup { keep_last: bool },
    Shuffle { seed: u64 },
    Join(JoinKind),
}

#[derive(Clone, Debug)]
pub struct TableInput {
    /// Files, folders and globs. `-` is standard input.
    pub paths: Vec<OsString>,
    pub fields: Vec<FieldSpec>,
}

#[derive(Clone, Debug, Default)]
pub struct OutputRequest {
    /// `None` is standard output.
    pub path: Option<PathBuf>,
    /// With these, the path is a folder.
    pub shards: Option<Shards>,
    /// By default, what the path's extension says, or else the input's.
    pub format: Option<Format>,
    /// By default, what the path's extension says, or else, for shards, the input's.
    pub codec: Option<Option<FileCodec>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Shards {
    Count(u32),
    /// In bytes, before compression.
    Size(u64),
}

/// Numbers of records, for a command that has succeeded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// With the skipped ones.
    pub read: u64,
    pub written: u64,
    pub skipped: u64,
    /// The files that hold the skipped ones.
    pub skipped_files: Vec<PathBuf>,
}
