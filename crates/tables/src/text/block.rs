//! Searching 32 bytes at once. Fields are so short that a call of `memchr` for each would cost more
//! than the search.

use wide::u8x32;

#[derive(Clone, Copy)]
pub(crate) struct Block(u8x32);

impl Block {
    pub const LEN: usize = 32;

    /// The start of `text`, padded with zeros.
    #[inline(always)]
    pub fn of(text: &[u8]) -> Self {
        Self(u8x32::from_array(text.first_chunk().copied().unwrap_or_else(|| padded(text))))
    }

    /// A bit for each place that holds `byte`, the first place lowest.
    #[inline(always)]
    pub fn places_of(self, byte: u8) -> u32 {
        self.0.simd_eq(u8x32::splat(byte)).to_bitmask()
    }

    /// The first place in `text`, from `start` on, that holds either byte. Neither may be 0.
    #[inline(always)]
    pub fn find(text: &[u8], mut start: usize, [one, other]: [u8; 2]) -> Option<usize> {
        while start < text.len() {
            let block = Self::of(&text[start..]);
            match block.places_of(one) | block.places_of(other) {
                0 => start += Self::LEN,
                places => return Some(start + places.trailing_zeros() as usize),
            }
        }
        None
    }
}

fn padded(text: &[u8]) -> [u8; Block::LEN] {
    let mut bytes = [0; Block::LEN];
    bytes[..text.len()].copy_from_slice(text);
    bytes
}
