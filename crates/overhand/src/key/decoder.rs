//! Reads an encoded key from left to right.

/// What is left of a key's encoding.
#[derive(Debug)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    /// A mask for each byte read: all ones inside a `Reverse`, else 0.
    flip: u8,
}

impl<'a> Decoder<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, flip: 0 }
    }

    #[inline]
    pub(crate) fn remaining(&self) -> usize {
        self.bytes.len()
    }

    /// Takes the next `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.bytes.split_first_chunk::<N>()?;
        self.bytes = rest;
        Some(array.map(|byte| byte ^ self.flip))
    }

    /// Calls `read` with every bit flipped.
    #[inline]
    pub(super) fn reversed<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.flip = !self.flip;
        let result = read(self);
        self.flip = !self.flip;
        result
    }

    /// Takes a terminated string, and gives it still escaped and flipped.
    #[inline]
    pub(super) fn escaped(&mut self) -> Option<&'a [u8]> {
        let (escaped, rest) = self.bytes.split_at(memchr::memchr(self.flip, self.bytes)?);
        self.bytes = &rest[1..];
        Some(escaped)
    }

    /// Takes a string, into the memory of `out`.
    #[inline]
    pub(super) fn string(&mut self, last: bool, mut out: Vec<u8>) -> Option<Vec<u8>> {
        out.clear();
        if last {
            out.extend_from_slice(std::mem::take(&mut self.bytes));
            return Some(out);
        }
        let (mut escaped, flip) = (self.escaped()?, self.flip);
        while let Some(at) = memchr::memchr(1 ^ flip, escaped) {
            out.extend(escaped[..at].iter().map(|byte| byte ^ flip));
            out.push((escaped.get(at + 1)? ^ flip) - 1);
            escaped = &escaped[at + 2..];
        }
        out.extend(escaped.iter().map(|byte| byte ^ flip));
        Some(out)
    }
}
