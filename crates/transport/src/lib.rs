//! How map outputs reach reducers: the [`Coordinator`] and its log, the fetchers, and the
//! files or servers that they read from.

mod attempt;
mod coordinator;
pub mod fetch;
mod files;
mod hosts;
#[cfg(feature = "http")]
pub mod http;
mod log;
mod slots;

pub use attempt::{Attempt, Side};
pub use coordinator::{Action, Coordinator, Rules, Verdict};
pub use files::{Files, OutputFiles};
pub use log::{Completion, CompletionLog};
pub use slots::SlotPolicy;
