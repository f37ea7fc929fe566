//! One allocation, divided between threads into regions that never overlap.
//!
//! This is the only way to the ring's bytes. It needs `unsafe` because the collector and the spill
//! thread each write to a part of one allocation, and the parts move.
#![allow(unsafe_code)]

use std::sync::Arc;

use memmap2::MmapRaw;

use crate::Result;

/// The sole right to `len` bytes from `start` on, which may go past the end and on from 0.
pub(super) struct Region {
    pages: Arc<MmapRaw>,
    /// Copied from `pages`, to save a step for each record.
    base: *mut u8,
    size: usize,
    start: usize,
    len: usize,
}

// SAFETY: a region owns its bytes as a `Vec` does; `pages` keeps `base` alive.
unsafe impl Send for Region {}
// SAFETY: a shared region gives shared access only.
unsafe impl Sync for Region {}

impl Region {
    /// A region that covers a new, page-aligned allocation.
    pub fn allocate(size: usize) -> Result<Self> {
        let pages = Arc::new(MmapRaw::from(crate::memory::pages::map(size)?));
        Ok(Self { base: pages.as_mut_ptr(), pages, size, start: 0, len: size })
    }

    /// The size of the whole allocation.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Brings a position below twice the size back into the allocation.
    #[inline]
    pub fn wrap(&self, position: usize) -> usize {
        position.min(position.wrapping_sub(self.size))
    }

    /// Moves the start of a region that covers the whole allocation.
    pub fn turn_to(&mut self, start: usize) {
        assert!(self.len == self.size && start < self.size);
        self.start = start;
    }

    /// Splits off the first `len` bytes as a region of their own.
    pub fn split_front(&mut self, len: usize) -> Self {
        assert!(len <= self.len);
        let front = Self { pages: self.pages.clone(), len, ..*self };
        (self.start, self.len) = (self.wrap(self.start + len), self.len - len);
        front
    }

    /// Takes over the region that starts where this one ends.
    pub fn join(&mut self, next: Self) {
        assert!(self.base == next.base && self.wrap(self.start + self.len) == next.start);
        self.len += next.len;
    }

    #[inline]
    pub fn bytes(&self, at: usize, len: usize) -> &[u8] {
        // SAFETY: the range lies in this region, and `&self` keeps writers away.
        unsafe { std::slice::from_raw_parts(self.checked(at, len), len) }
    }

    #[inline]
    pub fn bytes_mut(&mut self, at: usize, len: usize) -> &mut [u8] {
        // SAFETY: the range lies in this region, no other region has it, and `self` is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.checked(at, len), len) }
    }

    /// The whole region: what lies before the end of the allocation, and what goes on from 0.
    pub fn pieces(&self) -> [&[u8]; 2] {
        let first = self.len.min(self.size - self.start);
        [self.bytes(self.start, first), self.bytes(0, self.len - first)]
    }

    /// One of the two [`Self::pieces`].
    pub fn piece_mut(&mut self, piece: usize) -> &mut [u8] {
        let len = self.pieces()[piece].len();
        self.bytes_mut([self.start, 0][piece], len)
    }

    #[inline]
    fn checked(&self, at: usize, len: usize) -> *mut u8 {
        assert!(len <= self.size && at <= self.size - len);
        let distance = self.wrap(at + self.size - self.start);
        assert!(distance + len <= self.len || self.len == self.size || len == 0);
        self.base.wrapping_add(at)
    }
}
