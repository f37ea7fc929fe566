//! Standard input and output, which may have been closed by whoever started the process.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static WAS_CLOSED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

/// Before `main`, Rust opens `/dev/null` in the place of a closed stream, where a sort would lose its
/// lines without a word. The loader calls what is in this section earlier still.
#[expect(unsafe_code, reason = "nothing else runs before the standard library starts")]
#[unsafe(link_section = ".init_array")]
#[used]
static NOTE_CLOSED_STREAMS: extern "C" fn() = {
    extern "C" fn note() {
        for (descriptor, was_closed) in (0..).zip(&WAS_CLOSED) {
            // SAFETY: F_GETFD takes no pointer, and only fails if the descriptor is not open.
            was_closed.store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } < 0, Relaxed);
        }
    }
    note
};

pub fn stdin() -> io::Result<File> {
    duplicate(io::stdin(), &WAS_CLOSED[0])
}

pub fn stdout() -> io::Result<File> {
    duplicate(io::stdout(), &WAS_CLOSED[1])
}

fn duplicate(stream: impl AsFd, was_closed: &AtomicBool) -> io::Result<File> {
    if was_closed.load(Relaxed) {
        return Err(io::Error::other("the stream is closed"));
    }
    stream.as_fd().try_clone_to_owned().map(File::from)
}

/// How many more files the process may open, counting no further than `enough`.
pub fn spare_descriptors(enough: usize) -> usize {
    // Asking for them is exact, where a count would include inherited ones above the limit.
    let taken = std::iter::from_fn(|| io::stderr().as_fd().try_clone_to_owned().ok());
    taken.take(enough).collect::<Vec<_>>().len()
}
