//! Large buffers, taken straight from the kernel.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use crate::{Error, Result};

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Zeroed pages that count as resident only once touched, and not at all after the drop, which
/// the allocator does not promise.
pub(crate) fn map(len: usize) -> Result<MmapMut> {
    let pages = MmapMut::map_anon(len)
        .map_err(|cause| Error::resource(format!("allocate {len} bytes"), cause))?;
    // Huge pages make first touches and random reads cheaper, so a refusal only costs speed.
    // A small job touches only the ends of a large ring, and should not wait for two to be cleared.
    let margin = if len >= 8 * HUGE_PAGE { HUGE_PAGE / 8 } else { 0 };
    #[cfg(target_os = "linux")]
    let _ = pages.advise_range(memmap2::Advice::HugePage, margin, len - 2 * margin);
    Ok(pages)
}

/// A zeroed buffer of any size.
pub(crate) enum Memory {
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

impl Memory {
    pub fn new(len: usize) -> Result<Self> {
        Ok(if len < HUGE_PAGE / 8 { Self::Heap(vec![0; len]) } else { Self::Mapped(map(len)?) })
    }

    /// Frees the buffer past its first `len` bytes if that is cheap. Returns how much stays resident.
    pub fn trim(&mut self, len: usize) -> usize {
        if len < HUGE_PAGE && len < self.len() / 2 {
            *self = Self::Heap(self[..len].to_vec());
        }
        self.len().min(len.next_multiple_of(HUGE_PAGE) + HUGE_PAGE)
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::Heap(Vec::new())
    }
}

impl Deref for Memory {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }
}

impl DerefMut for Memory {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }
}
