//! Runs a job as a MapReduce application on YARN. Hadoop decides which task runs where, runs it
//! again, serves its output and commits; every record stays with us.
//!
//! ```text
//! overhand --- hadoop jar shim ---> YARN ---> container: Hadoop's task JVM
//!  submit       lists and reads HDFS                       shim --- overhand (worker)
//!  watch        submits, polls, kills                       |          | fetchers
//!                                                          HDFS     NodeManagers
//! ```

mod committer;
mod counters;
mod events;
mod files;
mod hadoop;
mod order;
mod properties;
mod pulse;
mod ship;
mod submit;
mod tracker;
mod watch;
mod wire;
mod worker;

pub(crate) use submit::Yarn;
pub(crate) use worker::Worker;
