//! What this process may use of the machine, when the settings do not say.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

/// The cores that Slurm has granted, or else that the process may run on.
pub fn threads() -> usize {
    let present = std::thread::available_parallelism().map_or(1, usize::from);
    slurm_threads().map_or(present, |granted| present.min(granted))
}

pub fn slurm_threads() -> Option<usize> {
    let granted =
        number_in_env("SLURM_CPUS_PER_TASK").or_else(|| number_in_env("SLURM_CPUS_ON_NODE"))?;
    Some((granted as usize).max(1))
}

/// The default budget: half of the cgroup's or Slurm's limit, which leaves the rest to scripts, and at most a quarter
/// of the machine's memory.
pub fn memory() -> u64 {
    static MEMORY: LazyLock<u64> = LazyLock::new(|| {
        let machine = rustix::system::sysinfo();
        let physical = machine.totalram as u64 * u64::from(machine.mem_unit);
        let limits = [own_cgroup_limit(), slurm_memory()];
        let limits = limits.into_iter().chain([mappable().map(|limit| limit / 2)]).flatten();
        limits.map(|limit| limit / 2).fold(physical / 4, u64::min)
    });
    *MEMORY
}

/// About how much the page cache can hold: what the machine has available, within the cgroup's limit.
pub fn page_cache() -> u64 {
    let memory = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let available = memory.lines().find_map(|line| {
        let kibibytes = line.strip_prefix("MemAvailable:")?.strip_suffix("kB")?;
        Some(kibibytes.trim().parse::<u64>().ok()? << 10)
    });
    available.into_iter().chain(own_cgroup_limit()).min().unwrap_or(u64::MAX)
}

fn own_cgroup_limit() -> Option<u64> {
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limit(&membership, Path::new("/sys/fs/cgroup"))
}

/// How many of `wanted` workers may run at once, if each has `threads_each` threads. Under
/// `ulimit -v` or `-d`, their stacks get a quarter of the limit.
pub fn workers_that_fit(wanted: usize, threads_each: usize) -> usize {
    const STACK: u64 = 2 << 20;
    let fitting = |limit| (limit / 4 / STACK) as usize / threads_each;
    mappable().map_or(wanted, |limit| wanted.min(fitting(limit).max(1)))
}

/// The lower of `ulimit -v` and `ulimit -d`. Both also count pages that are never touched.
fn mappable() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|kind| getrlimit(kind).current).min()
}

/// The least limit of this process's cgroup and those above it, in cgroup version 1 or 2.
fn cgroup_limit(membership: &str, mount: &Path) -> Option<u64> {
    let limit_along = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let limit = |group: &Path| {
            fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok()
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    };
    membership.lines().filter_map(limit_along).min()
}

pub fn slurm_memory() -> Option<u64> {
    let per_core = || {
        Some(number_in_env("SLURM_MEM_PER_CPU")? * slurm_threads().unwrap_or_else(threads) as u64)
    };
    // 0 means all that the node has.
    let mebibytes = number_in_env("SLURM_MEM_PER_NODE").or_else(per_core).filter(|&mb| mb > 0)?;
    Some(mebibytes << 20)
}

fn number_in_env(name: &str) -> Option<u64> {
    std::env::var(name).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_above_the_process_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "5000\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/c/memory.limit_in_bytes", "7000\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        assert_eq!(cgroup_limit("0::/a/b\n", mount.path()), Some(5000));
        assert_eq!(cgroup_limit("5:cpu:/a\n4:memory:/c\n", mount.path()), Some(7000));
        assert_eq!(cgroup_limit("0::/\n", mount.path()), None);
    }
}
