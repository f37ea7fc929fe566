//! Sort and group more data than fits in memory: MapReduce on Hadoop's shuffle, with no JVM.
//!
//! ```
//! use overhand::{Input, Output};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//! #   let folder = tempfile::tempdir()?;
//! #   std::env::set_current_dir(&folder)?;
//!     std::fs::write("hamlet.txt", "to be or not to be")?;
//!
//!     Input::lines("hamlet.txt")
//!         .map(|line, out| line.split_whitespace().try_for_each(|word| out.emit(word, 1u64)))
//!         .combine(|total, count| *total += count)
//!         .reduce(|word, counts, out| out.emit(word, counts.sum::<u64>()))
//!         .run(Output::text("counts"))?;
//!
//!     assert_eq!(std::fs::read_to_string("counts/part-r-00000")?, "be\t2\nnot\t1\nor\t1\nto\t2\n");
//!     Ok(())
//! }
//! ```
//!
//! That job uses every core and a fixed amount of memory, however large the file.
//!
//! | To | Start from |
//! |---|---|
//! | filter, group, join and loop, in one step or many | [`Dataset`], then [`Pipeline`] |
//! | control one job over files | [`Input`], then [`Mapped`], then [`Job`] |
//! | sort or group records that your program has | [`Sorter`] |
//! | know what can be a key or a value | [`Key`], [`Value`], [`hadoop`] |
//! | run a job on Slurm or YARN | [`Program`] |
//!
//! # Features
//!
//! `cli`, which is on by default, builds the `overhand` binary. A program that uses the library
//! should set `default-features = false`, and add `cluster` if it runs jobs on other machines.
//! `s3`, `hdfs` and `https` let a job's paths be URIs with those schemes. `tables` adds CSV and JSON
//! Lines, and `parquet` adds Parquet too. All are on by default.

#![warn(missing_docs, missing_debug_implementations)]

/// Implements `Debug` with the type's name alone, for a type that holds closures or open files.
macro_rules! opaque_debug {
    ($name:ident $(<$($lifetime:lifetime $(,)?)? $($parameter:ident $(: $bound:path)?),*>)?) => {
        impl$(<$($parameter $(: $bound)?),*>)? std::fmt::Debug
            for $name$(<$($lifetime,)? $($parameter),*>)?
        {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

mod cancel;
mod dataset;
mod decoded;
mod encoder;
mod error;
pub mod hadoop;
mod job;
mod json;
mod key;
mod rules;
mod shape;
mod sorter;
mod value;

pub use cancel::Cancel;
pub use dataset::{Collector, Dataset, Items, ReadFormat, Round, SideValues, WriteFormat};
pub use decoded::Values;
pub use error::{Error, ErrorKind, TaskError, TaskResult};
pub use job::{
    Counters, Emitter, Executor, Groups, Input, Job, JobProgress, Mapped, Output, Pipeline,
    Program, ProgramBuilder, Records, Results, Task, keep_allocator_settings,
};
pub use json::Json;
pub use key::{AsKey, Key};
pub use overhand_derive::Key;
pub use sorter::{Budget, Feeder, SortProgress, Sorted, Sorter, SorterBuilder};
pub use value::{AsValue, Value};

/// What the derive macro and the binary use. Not part of the API.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "cli")]
    pub use crate::dataset::untyped;
    pub use crate::job::engine_job;
    pub use crate::key::Decoder;
    pub use crate::shape::Shape;
}

/// The guide's programs must compile.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Guide;
