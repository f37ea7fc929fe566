//! A batch is frames back to back. A frame is four bytes of length, then that many bytes.

pub const HEAD_LEN: usize = 4;

/// `bytes` is a record of the engine's or a part of one, so its length fits.
#[inline]
pub fn append(bytes: &[u8], batch: &mut Vec<u8>) {
    batch.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    batch.extend_from_slice(bytes);
}

/// A frame whose bytes are still being appended to a batch.
#[must_use]
pub struct OpenFrame(usize);

impl OpenFrame {
    #[inline]
    pub fn begin(batch: &mut Vec<u8>) -> Self {
        batch.extend_from_slice(&[0; HEAD_LEN]);
        Self(batch.len())
    }

    /// `None` if the frame has 4 GiB or more.
    #[inline]
    pub fn end(self, batch: &mut [u8]) -> Option<()> {
        let len = u32::try_from(batch.len() - self.0).ok()?;
        batch[self.0 - HEAD_LEN..self.0].copy_from_slice(&len.to_le_bytes());
        Some(())
    }
}

/// The frames of a batch.
#[inline]
pub fn split(mut batch: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || {
        let (len, rest) = batch.split_first_chunk()?;
        let frame;
        (frame, batch) = rest.split_at(u32::from_le_bytes(*len) as usize);
        Some(frame)
    })
}

/// The frames of a batch, two at a time: a key and its value.
#[inline]
pub fn pairs(batch: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut frames = split(batch);
    std::iter::from_fn(move || frames.next().zip(frames.next()))
}
