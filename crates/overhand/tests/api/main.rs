//! Tests of the library, through its public API.

mod allocation;
mod datasets;
mod examples;
mod failures;
mod hadoop;
mod jobs;
mod keys;
mod pipelines;
mod shapes;
mod sorter;
#[cfg(feature = "parquet")]
mod tables;

use std::fs;
use std::path::PathBuf;

use overhand::{Job, Key, Value};

const FRAMEWORK: &str = "Map-Reduce Framework";

fn results<K: Key, V: Value>(job: Job<K, V>) -> Vec<(K, V)> {
    job.results().unwrap().map(Result::unwrap).collect()
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}
