//! The shuffle server's limits.

use std::net::SocketAddr;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct ServerConfig {
    /// Port 0 takes any that is free.
    pub address: SocketAddr,
    /// A connection beyond this many is answered with 429. Each costs a thread and 128 KiB.
    pub max_connections: usize,
    /// Whether connections stay open for clients that do not ask for that.
    pub keep_alive: bool,
    /// How long a request may take to arrive.
    pub idle_timeout: Duration,
    /// How long a client may read nothing.
    pub write_timeout: Duration,
    pub index_cache_bytes: usize,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            address: ([127, 0, 0, 1], 0).into(),
            max_connections: 256,
            keep_alive: false,
            idle_timeout: Duration::from_secs(5),
            write_timeout: Duration::from_secs(180),
            index_cache_bytes: 10 << 20,
        }
    }
}
