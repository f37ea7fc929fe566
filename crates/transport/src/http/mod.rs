//! Hadoop's shuffle protocol, on blocking sockets: a reducer has few connections, and each
//! carries much.

mod client;
mod config;
mod head;
mod index_cache;
pub mod protocol;
mod reply;
mod secret;
mod server;

pub use client::{Client, Timeouts};
pub use config::ServerConfig;
pub use protocol::JobId;
pub use secret::Secret;
pub use server::Server;
