//! Keys, read eight bytes at a time.

/// The first eight bytes as a big-endian number, padded with zeros.
#[inline(always)]
pub(crate) fn leading_word(bytes: &[u8]) -> u64 {
    if let Some(word) = bytes.first_chunk() {
        return u64::from_be_bytes(*word);
    }
    // Two loads that may overlap are quicker than a copy of a length known only at run time.
    let len = bytes.len();
    if let (Some(head), Some(tail)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let (head, tail) = (u32::from_be_bytes(*head), u32::from_be_bytes(*tail));
        return u64::from(head) << 32 | u64::from(tail) << (64 - 8 * len);
    }
    let byte = |at: usize| u64::from(bytes[at]) << (56 - 8 * at);
    if len == 0 { 0 } else { byte(0) | byte(len / 2) | byte(len - 1) }
}

/// How many leading bytes `a` and `b` share.
#[inline(always)]
pub(crate) fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let len = a.len().min(b.len());
    let (a, b) = (&a[..len], &b[..len]);
    let mut at = 0;
    loop {
        let difference = leading_word(&a[at..]) ^ leading_word(&b[at..]);
        if difference != 0 {
            return at + difference.leading_zeros() as usize / 8;
        }
        at += 8;
        if at >= len {
            return len;
        }
    }
}

/// The first `width` bytes of `key`, then a byte that holds how many of them there are, or
/// `width + 1` if the key goes on. Columns compare as their keys do, as far as they reach.
#[inline(always)]
pub(crate) fn column(key: &[u8], width: usize) -> u64 {
    leading_word(key) >> (64 - 8 * width) << 8 | key.len().min(width + 1) as u64
}

/// Whether the key goes on after this column.
#[inline(always)]
pub(crate) fn goes_on(column: u64, width: usize) -> bool {
    usize::from(column as u8) > width
}

/// Asks the processor to start loading the first few of `len` bytes at `start`.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn prefetch(start: *const u8, len: usize) {
    // Sorted entries point all over the ring, and waiting for each record in turn is most of the
    // cost of a spill.
    #[cfg(target_arch = "x86_64")]
    for at in [0, len.min(64), len.min(128)] {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 has SSE.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(at).cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, len);
}
