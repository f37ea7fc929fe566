//! Keeps glibc's allocator from holding memory that the budget counts as free, and from using up
//! the address space.

use std::ops::Range;
use std::sync::Once;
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

/// Also unmaps the program's code, of which start-up has made far more resident than tasks need.
/// What runs again comes back from the page cache.
pub fn return_free_pages_and_code() {
    return_free_pages();
    let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap_or_default();
    for range in unchanged_file_ranges(&mappings) {
        #[expect(unsafe_code, reason = "a system call on pages that no Rust value owns")]
        // SAFETY: the pages are a file's, and none has been or can be written, so the same bytes return.
        unsafe {
            libc::madvise(range.start as *mut libc::c_void, range.len(), libc::MADV_DONTNEED)
        };
    }
}

/// A fault on code also maps its neighbours, as far as a huge page or the end of the mapping. This
/// cuts the code into short mappings, so that megabytes less of it come back for a task that needs
/// all of the budget.
pub(crate) fn map_code_sparingly() {
    const STRETCH: usize = 32 << 10;
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap_or_default();
        for range in unchanged_file_ranges(&mappings) {
            for start in range.clone().step_by(2 * STRETCH) {
                let len = STRETCH.min(range.end - start);
                #[expect(unsafe_code, reason = "a system call on pages that no Rust value owns")]
                // SAFETY: the advice only sets a flag, for pages that a core dump leaves out anyway.
                unsafe {
                    libc::madvise(start as *mut libc::c_void, len, libc::MADV_DONTDUMP)
                };
            }
        }
    });
}

/// The read-only mappings of the program's own file, in `smaps`, that hold no changed page.
fn unchanged_file_ranges(smaps: &str) -> Vec<Range<usize>> {
    let Ok(program) = std::env::current_exe() else { return Vec::new() };
    let range_of = |heading: &str| {
        let (addresses, rest) = heading.split_once(' ')?;
        let is_code = rest.starts_with("r-") && rest.ends_with(program.to_str()?);
        let (start, end) = addresses.split_once('-').filter(|_| is_code)?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let (mut ranges, mut candidate) = (Vec::new(), None);
    for line in smaps.lines() {
        match line.split_once(':') {
            // Relocation, or a debugger, leaves pages that differ from the file's.
            Some(("Anonymous" | "Swap", size)) if size.trim() != "0 kB" => candidate = None,
            Some(("VmFlags", _)) => ranges.extend(candidate.take()),
            _ => candidate = range_of(line).or(candidate),
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    #[test]
    fn code_may_be_unmapped_but_not_data() {
        static RELOCATED: &&str = &"text";
        let ranges =
            super::unchanged_file_ranges(&std::fs::read_to_string("/proc/self/smaps").unwrap());
        let holds = |address: usize| ranges.iter().any(|range| range.contains(&address));
        assert!(holds(super::return_free_pages as *const () as usize));
        assert!(!holds(std::ptr::from_ref(RELOCATED) as usize));
    }
}
