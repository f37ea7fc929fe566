//! Runs a job inside an allocation, as one `srun` step with a worker on each node.
//!
//! The `submitter` starts the `step`, and sends each attempt over a `connection` to a `node`.

mod connection;
pub mod node;
mod srun;
mod step;
pub mod submitter;
