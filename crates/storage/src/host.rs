//! Which machine this is, as far as it matters to locks.

use std::fs;
use std::sync::LazyLock;

/// Two short digests. Containers on one kernel share `boot`, and a machine keeps `name` across a
/// restart.
pub(crate) struct Host {
    pub name: String,
    pub boot: String,
}

pub(crate) static THIS_HOST: LazyLock<Host> = LazyLock::new(|| {
    let node = rustix::system::uname().nodename().to_bytes().to_vec();
    let name = [node, fs::read("/etc/machine-id").unwrap_or_default()].concat();
    let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| name.clone());
    let [name, boot] = [name, boot].map(|id| format!("{:08x}", crc32fast::hash(&id)));
    Host { name, boot }
});
