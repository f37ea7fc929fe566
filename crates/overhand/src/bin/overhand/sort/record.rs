//! Turns a line into a record whose key, as plain bytes, sorts in the line's order, and back.
//!
//! ```text
//!                     key                                  value
//! no keys             line
//! keys                KEYS  terminator  line
//!   with -r           KEYS  ff  inverted line
//!   with -s           KEYS  position                       line
//!   with -u           KEYS                                 position  line
//! -f alone            line in upper case  case bits
//! ```
//!
//! Lines whose keys tie are compared whole, so the line can be the end of its own key. The position
//! is the line's offset in the input, which keeps ties in order whichever thread reads them.

use overhand_formats::key_encoding::invert;

use super::encoding::Encoding;
use super::field::Extent;
use super::order::{Key, KeyBuffer, Order, Ties};

const POSITION_LEN: usize = 6;
/// A 1 in each byte of a word.
const ONES: u64 = u64::MAX / 0xff;

pub struct Records<'a> {
    order: &'a Order,
    layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Line,
    KeysAndLine,
    KeysAndInvertedLine,
    Stable,
    Unique,
    /// A bit for each byte says whether it was in lower case, so the line is not stored twice.
    Folded,
}

/// A line as a record holds it.
#[derive(Clone, Copy)]
pub struct StoredLine<'a> {
    pub bytes: &'a [u8],
    case_bits: &'a [u8],
}

impl<'a> Records<'a> {
    pub fn new(order: &'a Order, unique: bool) -> Self {
        let encoding = Encoding { fold_case: true, ..Encoding::default() };
        let layout = match order.ties {
            Ties::ByLine if order.keys.is_empty() => Layout::Line,
            Ties::ByLine if order.keys == [Key { extent: Extent::default(), encoding }] => {
                Layout::Folded
            }
            Ties::ByLine => Layout::KeysAndLine,
            Ties::ByLineReversed => Layout::KeysAndInvertedLine,
            Ties::AsRead if unique => Layout::Unique,
            Ties::AsRead => Layout::Stable,
        };
        Self { order, layout }
    }

    /// The key and the value for `line`, which has no terminator.
    #[inline]
    pub fn encode<'b>(
        &self,
        line: &'b [u8],
        position: u64,
        buffer: &'b mut KeyBuffer,
    ) -> (&'b [u8], &'b [u8]) {
        if self.layout == Layout::Line {
            return (line, &[]);
        }
        self.encode_head(line, position, buffer);
        let head_len = buffer.bytes.len();
        buffer.bytes.extend_from_slice(line);
        self.finish(&mut buffer.bytes, head_len)
    }

    /// Like [`Self::encode`], but makes no copy of the line.
    pub fn encode_in_place<'b>(
        &self,
        line: &'b mut Vec<u8>,
        position: u64,
    ) -> (&'b [u8], &'b [u8]) {
        let mut buffer = KeyBuffer::default();
        self.encode_head(line, position, &mut buffer);
        let head_len = buffer.bytes.len();
        line.splice(..0, buffer.bytes);
        self.finish(line, head_len)
    }

    /// Encodes what comes before the line.
    #[inline]
    fn encode_head(&self, line: &[u8], position: u64, out: &mut KeyBuffer) {
        if matches!(self.layout, Layout::Line | Layout::Folded) {
            return out.bytes.clear();
        }
        self.order.encode_keys(line, out);
        match self.layout {
            Layout::KeysAndLine => out.bytes.push(self.order.terminator),
            Layout::KeysAndInvertedLine => out.bytes.push(0xff),
            _ => out.bytes.extend_from_slice(&position.to_be_bytes()[8 - POSITION_LEN..]),
        }
    }

    /// Transforms the line that follows the head, and cuts the record into its key and value.
    #[inline]
    fn finish<'b>(&self, record: &'b mut Vec<u8>, head_len: usize) -> (&'b [u8], &'b [u8]) {
        match self.layout {
            Layout::Line | Layout::KeysAndLine => {}
            Layout::Stable => return record.split_at(head_len),
            Layout::Unique => return record.split_at(head_len - POSITION_LEN),
            Layout::KeysAndInvertedLine => {
                self.make_room_for_zero(&mut record[head_len..]);
                record.push(0);
                invert(&mut record[head_len..]);
            }
            Layout::Folded => {
                self.make_room_for_zero(record);
                fold_case(record);
            }
        }
        (record, &[])
    }

    /// No line holds the terminator, so the bytes below it can move up, and leave 0 to end the line.
    #[inline]
    fn make_room_for_zero(&self, line: &mut [u8]) {
        let terminator = self.order.terminator;
        line.iter_mut().for_each(|byte| *byte += u8::from(*byte < terminator));
    }

    #[inline]
    pub fn stored_line<'b>(&self, key: &'b [u8], value: &'b [u8]) -> StoredLine<'b> {
        let after_last = |marker, bytes: &'b [u8]| {
            &bytes[memchr::memrchr(marker, bytes).map_or(0, |at| at + 1)..]
        };
        let bytes = match self.layout {
            Layout::Line => key,
            Layout::KeysAndLine => after_last(self.order.terminator, key),
            Layout::KeysAndInvertedLine => after_last(0xff, &key[..key.len() - 1]),
            Layout::Stable => value,
            Layout::Unique => &value[POSITION_LEN..],
            Layout::Folded => {
                let (padded, case_bits) = key.split_at(key.len() / 9 * 8);
                let last_word = padded.last_chunk().map_or(0, |&word| u64::from_be_bytes(word));
                let len = padded.len() - last_word.trailing_zeros() as usize / 8;
                return StoredLine { bytes: &padded[..len], case_bits };
            }
        };
        StoredLine { bytes, case_bits: &[] }
    }

    /// Appends the bytes that `line`, or a piece of it, had in the input.
    #[inline]
    pub fn restore(&self, line: StoredLine, out: &mut Vec<u8>) {
        let (start, terminator) = (out.len(), self.order.terminator);
        out.extend_from_slice(line.bytes);
        match self.layout {
            Layout::KeysAndInvertedLine => invert(&mut out[start..]),
            Layout::Folded => unfold_case(out, start, line.case_bits),
            _ => return,
        }
        out[start..].iter_mut().for_each(|byte| *byte -= u8::from(*byte <= terminator));
    }
}

impl StoredLine<'_> {
    /// `len` is a multiple of 8.
    pub fn pieces(self, len: usize) -> impl Iterator<Item = Self> {
        let mut bits = self.case_bits.chunks(len / 8);
        let piece = move |bytes| Self { bytes, case_bits: bits.next().unwrap_or_default() };
        self.bytes.chunks(len).map(piece)
    }
}

/// Pads `line` to whole words with at least one 0, puts it in upper case, and appends a byte of case
/// bits for each word. Upper case sorts first, and so does its bit.
#[inline]
fn fold_case(line: &mut Vec<u8>) {
    let words = line.len() / 8 + 1;
    line.resize(9 * words, 0);
    let (text, case_bits) = line.split_at_mut(8 * words);
    for (bytes, bits) in text.as_chunks_mut().0.iter_mut().zip(case_bits) {
        let word = u64::from_be_bytes(*bytes);
        let at_least = |byte: u8| (word & (0x7f * ONES)) + u64::from(0x80 - byte) * ONES;
        let is_lower = (at_least(b'a') & !at_least(b'z' + 1) & !word) >> 7 & ONES;
        *bytes = (word ^ is_lower << 5).to_be_bytes();
        // The product gathers the low bit of each byte in its top byte.
        *bits = (is_lower.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    }
}

/// Undoes [`fold_case`] for the text from `start` on.
#[inline]
fn unfold_case(out: &mut Vec<u8>, start: usize, case_bits: &[u8]) {
    let end = out.len();
    out.extend_from_slice(&[0; 7]);
    for (bytes, &bits) in out[start..].as_chunks_mut().0.iter_mut().zip(case_bits) {
        let own_bit = (u64::from(bits) * ONES) & 0x8040_2010_0804_0201;
        let is_lower = (own_bit + 0x7f * ONES) >> 7 & ONES;
        *bytes = (u64::from_be_bytes(*bytes) | is_lower << 5).to_be_bytes();
    }
    out.truncate(end);
}
