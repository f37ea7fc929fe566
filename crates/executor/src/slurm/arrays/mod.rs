//! Runs a job from a login node, as an array of maps and an array of reducers.
//!
//! The `submitter` submits a `round` of arrays with `sbatch`, and watches it with `squeue`. Each
//! `element` of an array runs some tasks, and reports on them in a `journal`.

pub mod element;
mod journal;
mod round;
mod sbatch;
mod squeue;
pub mod submitter;
mod watched_array;
