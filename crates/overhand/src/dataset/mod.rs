//! Datasets: records that are transformed step by step, and become jobs when a pipeline runs.

mod branch;
mod collector;
mod formats;
mod join;
mod keyed;
mod node;
mod ordering;
mod repeat;
mod sinks;
mod sources;
#[cfg(feature = "tables")]
mod tables;
mod transform;
#[cfg(feature = "cli")]
pub mod untyped;

pub use collector::Collector;
pub use formats::{ReadFormat, WriteFormat};
pub use join::SideValues;
pub use node::Dataset;
pub use repeat::Round;
pub use sinks::Items;
