//! The escapes in JSON strings.

use super::{Expected, Parsed, Parser};
use crate::text::Block;

/// The byte that each letter stands for after a backslash, or 0.
const ESCAPES: [u8; 256] = {
    let (mut table, mut at) = ([0; 256], 0);
    let (letters, bytes) = (br#""\/bfnrt"#, b"\"\\/\x08\x0c\n\r\t");
    while at < letters.len() {
        table[letters[at] as usize] = bytes[at];
        at += 1;
    }
    table
};

impl Parser<'_> {
    /// Writes the rest of a string at the start of `out`, and returns its length there.
    ///
    /// Prose and code have an escape every few dozen bytes, too often for a search and a `memcpy`
    /// each. So one search finds all those in a stretch, and the text between two is moved by a copy
    /// of fixed size, whose excess the next one overwrites.
    pub(super) fn unescape_string(&mut self, out: &mut Vec<u8>) -> Parsed<usize> {
        const STRETCH: usize = 2 * Block::LEN;
        /// A copy may start just after an escape that ends beyond the stretch.
        const WINDOW: usize = 2 * STRETCH + 2;
        let mut len = 0;
        'stretches: while self.at < self.text.len() {
            let (rest, mut padded) = (&self.text[self.at..], None);
            let text: &[u8; WINDOW] = rest.first_chunk().unwrap_or_else(|| {
                let padded = padded.insert([0; WINDOW]);
                padded[..rest.len()].copy_from_slice(rest);
                padded
            });
            if out.len() < len + WINDOW {
                out.resize(len + len / 4 + 2 * WINDOW, 0);
            }
            let to = &mut out[len..][..WINDOW];
            let stops_in = |text| {
                let block = Block::of(text);
                u64::from(block.places_of(b'"') | block.places_of(b'\\'))
            };
            let mut stops = stops_in(text) | stops_in(&text[Block::LEN..]) << Block::LEN;
            let (mut read, mut written) = (0, 0);
            loop {
                to[written..][..STRETCH].copy_from_slice(&text[read..][..STRETCH]);
                if stops == 0 {
                    let plain = STRETCH.saturating_sub(read);
                    (self.at, len) = (self.at + read + plain, len + written + plain);
                    continue 'stretches;
                }
                let stop = stops.trailing_zeros() as usize;
                written += stop - read;
                let byte = ESCAPES[usize::from(text[stop + 1])];
                if text[stop] == b'"' || byte == 0 {
                    (self.at, len) = (self.at + stop + 1, len + written);
                    if text[stop] == b'"' {
                        return Ok(len);
                    }
                    len += self.unescape_unicode(&mut to[written..])?;
                    continue 'stretches;
                }
                to[written] = byte;
                (read, written, stops) = (stop + 2, written + 1, stops & !(0b11 << stop));
            }
        }
        self.at = self.text.len();
        Err(Expected("a closing quote"))
    }

    /// Reads `uXXXX`, or a surrogate pair of those, and returns its length in `out`.
    #[inline]
    fn unescape_unicode(&mut self, out: &mut [u8]) -> Parsed<usize> {
        if self.text.get(self.at) != Some(&b'u') {
            return Err(Expected("an escape"));
        }
        let mut code = self.code_unit(self.at + 1).ok_or(Expected("four hexadecimal digits"))?;
        self.at += 5;
        if (0xd800..0xdc00).contains(&code)
            && self.text[self.at..].starts_with(br"\u")
            && let Some(low @ 0xdc00..0xe000) = self.code_unit(self.at + 2)
        {
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            self.at += 6;
        }
        let Some(c) = char::from_u32(code) else {
            // Half of a surrogate pair stays distinct from every character, as in WTF-8.
            out[..3].copy_from_slice(&[
                0xed,
                0x80 | (code >> 6) as u8 & 0x3f,
                0x80 | code as u8 & 0x3f,
            ]);
            return Ok(3);
        };
        Ok(c.encode_utf8(out).len())
    }

    #[inline]
    fn code_unit(&self, at: usize) -> Option<u32> {
        let add = |sum: u32, &digit| Some(sum << 4 | char::from(digit).to_digit(16)?);
        self.text.get(at..at + 4)?.iter().try_fold(0, add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_read_as_serde_json_reads_them_wherever_their_escapes_fall() {
        let escapes = r#"\n \t \r \b \f \/ \" \\ \u0000 \u00e9 \u5c71 \ud83d\ude00 é n u"#;
        let escapes: Vec<_> = escapes.split(' ').collect();
        let (mut rng, mut buffer) = (fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..5000 {
            let (mut json, longest_run) = (String::from('"'), rng.choice([1, 8, 150]).unwrap());
            for _ in 0..rng.usize(..80) {
                json += &"x".repeat(rng.usize(..longest_run));
                json += rng.choice(&escapes).unwrap();
            }
            json += if rng.u8(..10) == 0 {
                rng.choice(["", "\\", "\\q\"", "\\u12\""]).unwrap()
            } else {
                "\""
            };
            let expected = serde_json::from_str::<String>(&json).ok();
            let text = if expected.is_some() { format!("{json}, \"\\n\"") } else { json.clone() };
            let mut parser = Parser::new(text.as_bytes());
            assert_eq!(
                parser.string(&mut buffer).ok(),
                expected.as_deref().map(str::as_bytes),
                "{json}"
            );
            assert!(expected.is_none() || parser.offset() == json.len(), "{json}");
        }
    }
}
