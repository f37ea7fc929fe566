//! Cutting a text file into pieces of whole records.

use overhand_job::input::{InputFile, Piece, ReadContext};
use overhand_storage::Result;

use super::TextStream;

/// Cuts `file` about every `size` bytes, unless it is compressed or in UTF-16.
///
/// `record_start(known, wanted)` finds the start of a record at or soon after `wanted`, given that
/// a piece starts at `known`.
pub(crate) fn cut(
    file: &InputFile,
    size: u64,
    context: &ReadContext,
    mut record_start: impl FnMut(u64, u64) -> Result<Option<u64>>,
) -> Result<Vec<Piece>> {
    let (mut pieces, mut start, len) = (Vec::new(), 0, file.stamp.len);
    let is_long = |start| len - start > size.saturating_add(size / 10);
    if is_long(0) && TextStream::probe(&Piece::whole(file), context)?.is_stored_as_is {
        while is_long(start)
            && let Some(end) = record_start(start, start + size.max(1))?.filter(|&end| end < len)
        {
            pieces.push(Piece::new(file, start, end - start));
            start = end;
        }
    }
    pieces.push(Piece::new(file, start, len - start));
    Ok(pieces)
}

/// The offset after the first `line_end` at or after `from`.
pub(crate) fn next_line_start(
    file: &InputFile,
    from: u64,
    line_end: u8,
    context: &ReadContext,
) -> Result<Option<u64>> {
    let mut text = TextStream::probe(&Piece::new(file, from, file.stamp.len - from), context)?;
    while text.fill()? {
        match memchr::memchr(line_end, text.unread()) {
            Some(at) => return Ok(Some(text.offset() + at as u64 + 1)),
            None => text.take(text.unread().len()),
        };
    }
    Ok(None)
}
