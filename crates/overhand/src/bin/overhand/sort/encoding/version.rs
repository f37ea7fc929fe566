//! The `-V` order. A name is a sequence of pairs: some text, and the number after it.
//!
//! ```text
//! class   the stem's pairs   END   how the stem meets the suffix   [the suffix's pairs   END]
//! ```
//!
//! The suffix is the extensions at the end, such as `.tar.gz`. It only decides between equal stems.
//! In text, `~` sorts before the text's end, then come letters, and then all other bytes.

const TILDE: u8 = 0;
/// Ends a text, and has the count of the digits that follow added to it.
const END: u8 = 1;
/// Ends a text before a number whose count of digits is written out.
const LONG_NUMBER: u8 = 10;

/// The place in the order of each byte that is not a digit.
const RANKS: [u8; 256] = {
    let (mut letter, mut other) = (LONG_NUMBER, LONG_NUMBER + 52);
    let (mut ranks, mut at) = ([TILDE; 256], 0);
    while at < ranks.len() {
        let byte = at as u8;
        if byte.is_ascii_alphabetic() {
            letter += 1;
            ranks[at] = letter;
        } else if !byte.is_ascii_digit() && byte != b'~' {
            other += 1;
            ranks[at] = other;
        }
        at += 1;
    }
    ranks
};

#[inline]
pub fn append(name: &[u8], out: &mut Vec<u8>) {
    out.push(match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    });
    let (stem, suffix) = name.split_at(stem_len(name));
    append_pairs(stem, out);
    if suffix.is_empty() {
        return out.push(0);
    }
    // The stems `a0` and `a` are equal, but in the whole names a digit meets a dot and wins.
    out.push(if stem.last().is_some_and(u8::is_ascii_digit) { 1 } else { 2 });
    append_pairs(suffix, out);
}

/// The length of `name` without the longest match of `(\.[A-Za-z~][A-Za-z0-9~]*)*$`.
#[inline]
fn stem_len(mut name: &[u8]) -> usize {
    let is_in_extension = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'~';
    loop {
        let extension = name.iter().rev().take_while(is_in_extension).count();
        match name.split_at(name.len() - extension) {
            ([stem @ .., b'.'], [first, ..]) if !first.is_ascii_digit() => name = stem,
            _ => return name.len(),
        }
    }
}

#[inline]
fn append_pairs(mut rest: &[u8], out: &mut Vec<u8>) {
    loop {
        let text = take_while(&mut rest, |byte| !byte.is_ascii_digit());
        out.extend(text.iter().map(|&byte| RANKS[usize::from(byte)]));
        take_while(&mut rest, |&byte| byte == b'0');
        let digits = take_while(&mut rest, u8::is_ascii_digit);
        if digits.len() < usize::from(LONG_NUMBER - END) {
            out.push(END + digits.len() as u8);
        } else if digits.len() < usize::from(u8::MAX) {
            out.extend([LONG_NUMBER, digits.len() as u8]);
        } else {
            out.extend([LONG_NUMBER, u8::MAX]);
            out.extend(digits.len().to_be_bytes());
        }
        let (pairs, odd) = digits.as_chunks();
        out.extend(pairs.iter().map(|&[high, low]| high << 4 | low & 0xf));
        out.extend(odd.first());
        if rest.is_empty() {
            return out.push(END);
        }
    }
}

#[inline]
fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(rest.iter().take_while(|byte| wanted(byte)).count());
    taken
}
