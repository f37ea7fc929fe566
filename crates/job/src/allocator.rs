//! Keeps glibc's allocator from holding memory that the budget counts as free, and from using up
//! the address space.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static KEEPS_SETTINGS: AtomicBool = AtomicBool::new(false);

#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "no safe crate reaches these two")]
mod system {
    unsafe extern "C" {
        // Both functions take integers only, and work under the allocator's own locks.
        pub safe fn mallopt(parameter: libc::c_int, value: libc::c_int) -> libc::c_int;
        pub safe fn malloc_trim(pad: usize) -> libc::c_int;
    }
}

/// Makes this module leave the allocator's settings alone, for a host program that has its own.
pub fn keep_settings() {
    KEEPS_SETTINGS.store(true, Relaxed);
}

#[cfg(target_env = "gnu")]
fn set(parameter: libc::c_int, value: libc::c_int) {
    if !KEEPS_SETTINGS.load(Relaxed) {
        system::mallopt(parameter, value);
    }
}

/// Once glibc has freed a large block, it serves others of up to that size, 32 MiB at most, from
/// heaps that it seldom shrinks, one for each thread. Fixing its thresholds ends that.
pub fn return_large_blocks() {
    #[cfg(target_env = "gnu")]
    for (threshold, bytes) in
        [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 256 << 10)]
    {
        set(threshold, bytes);
    }
}

/// Each of glibc's arenas reserves 64 MiB of address space, and there are up to eight for each core.
/// Under `ulimit -v` this keeps them to an eighth of the limit. Call it before starting threads.
pub fn limit_arenas() {
    #[cfg(target_env = "gnu")]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::As).current {
        const ARENA: u64 = 64 << 20;
        // The first arena is the ordinary heap, which reserves nothing.
        let arenas = (1 + limit / 8 / ARENA).min(8 * crate::machine::threads() as u64);
        set(libc::M_ARENA_MAX, arenas as libc::c_int);
    }
}

/// Returns free pages to the system, even those that lie between live blocks.
pub fn return_free_pages() {
    #[cfg(target_env = "gnu")]
    system::malloc_trim(0);
}
