//! The header of a zstd frame (RFC 8878, section 3.1.1.1), which states the memory that it needs.

pub(super) const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
pub(super) const MAX_LEN: usize = 18;

#[derive(Default)]
pub(super) struct FrameHeader {
    /// The plain bytes that a decoder keeps: the window, or the whole content if that is shorter.
    pub window: u64,
    pub has_dictionary: bool,
}

impl FrameHeader {
    /// `None` if `bytes` end before the header does. Any other kind of frame needs nothing.
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        if bytes.split_off(..MAGIC.len())? != MAGIC {
            return Some(Self::default());
        }
        let mut number = |len: usize| {
            let digits = bytes.split_off(..len)?.iter().rev();
            Some(digits.fold(0, |number, &byte| number << 8 | u64::from(byte)))
        };
        let flags = number(1)? as usize;
        let is_single_segment = flags & 0x20 != 0;
        let window = if is_single_segment {
            u64::MAX
        } else {
            let descriptor = number(1)?;
            (8 + (descriptor & 7)) << (7 + (descriptor >> 3))
        };
        let has_dictionary = number([0, 1, 2, 4][flags & 3])? != 0;
        let content_len = match flags >> 6 {
            0 if is_single_segment => number(1)?,
            0 => u64::MAX,
            1 => number(2)? + 256,
            2 => number(4)?,
            _ => number(8)?,
        };
        Some(Self { window: window.min(content_len), has_dictionary })
    }
}

/// The length of the skippable frame at the start of `bytes`. LZ4 has the same frames.
pub(super) fn skippable_frame_len(bytes: &[u8]) -> Option<u64> {
    match *bytes {
        [0x50..=0x5f, 0x2a, 0x4d, 0x18, a, b, c, d, ..] => {
            Some(8 + u64::from(u32::from_le_bytes([a, b, c, d])))
        }
        _ => None,
    }
}
