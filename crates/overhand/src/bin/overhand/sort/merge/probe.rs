//! Finds a file's long lines without reading all of it, so that a merge can plan for their memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const PROBE_LEN: usize = 4 << 10;

/// The length of the longest line of a regular file, less at most `stride`. A longer line than that
/// must cross a multiple of `stride`, so reading on to the line's end from each of those finds it.
pub fn longest_line(path: &Path, len: u64, terminator: u8, stride: u64) -> io::Result<usize> {
    if len <= stride {
        return Ok(0);
    }
    let (file, mut buffer) = (File::open(path)?, [0; PROBE_LEN]);
    let (mut start, mut longest) = (0, 0);
    while start < len {
        let mut end = start;
        while let read @ 1.. = file.read_at(&mut buffer, end)? {
            let found = memchr::memchr(terminator, &buffer[..read]);
            end += found.unwrap_or(read) as u64;
            if found.is_some() {
                break;
            }
        }
        longest = longest.max(end - start);
        start = (end + 1).next_multiple_of(stride);
    }
    Ok(longest as usize)
}
