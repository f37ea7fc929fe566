//! The memory of a decoder, which the data dictates through its window or block size.

use std::io;

use super::FileCodec;
use crate::invalid;

type Reserve = Box<dyn FnMut(usize) -> io::Result<()> + Send + Sync>;

/// How much a decoder may hold, and whom it tells before it grows.
pub struct DecoderMemory {
    limit: usize,
    advice: &'static str,
    reserve: Option<Reserve>,
    reserved: usize,
    oversized: Option<OversizedWindow>,
}

/// A window that is larger than the limit. Only the part that is written to becomes resident, so
/// short content can still be read.
struct OversizedWindow {
    need: usize,
    /// The plain bytes that may still be written to it.
    allowance: usize,
}

impl Default for DecoderMemory {
    /// Enough for the largest window that the `zstd` command reads unasked.
    fn default() -> Self {
        Self::up_to(129 << 20)
    }
}

impl DecoderMemory {
    /// Data that needs more than `limit` bytes is refused, with the amount that it needs.
    pub fn up_to(limit: usize) -> Self {
        Self { limit, advice: "", reserve: None, reserved: 0, oversized: None }
    }

    /// Ends a refusal with `advice`, such as "raise -S".
    pub fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    /// Calls `reserve` with the decoder's new total before it grows. An error ends the read.
    pub fn reserving(
        self,
        reserve: impl FnMut(usize) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { reserve: Some(Box::new(reserve)), ..self }
    }

    /// Reserves `bytes` that will all be used.
    pub(super) fn reserve_buffers(&mut self, codec: FileCodec, bytes: usize) -> io::Result<()> {
        if bytes > self.limit {
            return Err(self.refusal(codec, "blocks", bytes));
        }
        if bytes > self.reserved {
            self.reserve.as_mut().map_or(Ok(()), |reserve| reserve(bytes))?;
            self.reserved = bytes;
        }
        Ok(())
    }

    /// Reserves the `state` of a decoder, and a `window` that fills as plain bytes are produced.
    pub(super) fn reserve_window(
        &mut self,
        codec: FileCodec,
        state: usize,
        window: usize,
    ) -> io::Result<()> {
        let need = state.saturating_add(window);
        let allowance = self.limit.saturating_sub(state);
        self.oversized = (need > self.limit).then_some(OversizedWindow { need, allowance });
        self.reserve_buffers(codec, need.min(self.limit))
    }

    /// Counts `len` plain bytes against an oversized window.
    pub(super) fn fill_window(&mut self, codec: FileCodec, len: usize) -> io::Result<()> {
        let Some(window) = &mut self.oversized else { return Ok(()) };
        let need = window.need;
        match window.allowance.checked_sub(len) {
            Some(left) => window.allowance = left,
            None => return Err(self.refusal(codec, "window", need)),
        }
        Ok(())
    }

    fn refusal(&self, codec: FileCodec, what: &str, need: usize) -> io::Error {
        let separator = if self.advice.is_empty() { "" } else { "; " };
        invalid(format!(
            "the {} data needs {} MiB of memory for its {what}, and the budget leaves {} MiB\
             {separator}{}",
            codec.name(),
            need.div_ceil(1 << 20),
            self.limit >> 20,
            self.advice,
        ))
    }
}
