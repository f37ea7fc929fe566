//! Runs a job as a MapReduce application on YARN. Hadoop decides which task runs where, runs it
//! again, serves its output and commits; only overhand sees the records.
//!
//! ```text
//! overhand --- hadoop jar shim ---> YARN ---> container: Hadoop's task JVM
//!  submit       lists and reads HDFS                       shim --- overhand (worker)
//!  watch        submits, polls, kills                       |          | fetchers
//!                                                          HDFS     NodeManagers
//! ```
//!
//! `plugin` turns this round: the job is Java's, and only its shuffle is ours.

mod app_master;
mod committer;
mod counters;
mod distributed_cache;
mod events;
mod files;
mod hadoop;
mod history;
mod job_spec;
mod plugin;
mod properties;
mod reporter;
mod submit;
mod watch;
mod wire;
mod worker;

pub use plugin::{JavaFiles, serve_java_task};
pub(crate) use submit::Yarn;
pub(crate) use worker::YarnWorker;
