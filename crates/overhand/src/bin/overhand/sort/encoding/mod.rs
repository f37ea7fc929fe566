//! GNU sort's orders, each as a function from a key's text to bytes that sort in that order.

mod float;
mod version;

use std::hash::{DefaultHasher, Hasher};

use overhand_formats::key_encoding::{Decimal, append_text, invert};

use super::field::{is_blank, skip_blanks};

/// Decides the order of `-R`.
pub type Seed = [u8; 16];

/// How one key is compared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Encoding {
    pub kind: Kind,
    pub keep: Keep,
    pub fold_case: bool,
    pub reverse: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Text,
    Numeric,
    GeneralNumeric,
    HumanNumeric,
    Month,
    Random,
    Version,
}

/// The bytes of a key that count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Keep {
    #[default]
    All,
    Printable,
    /// Letters, digits and blanks.
    Dictionary,
}

impl Encoding {
    /// Appends the encoding of `text`. No encoding is a prefix of another. `spare` is overwritten.
    #[inline]
    pub fn append(&self, text: &[u8], seed: &Seed, spare: &mut Vec<u8>, out: &mut Vec<u8>) {
        let start = out.len();
        match self.kind {
            Kind::Text if self.keep == Keep::All => {
                append_text(text, out);
                if self.fold_case {
                    out[start..].make_ascii_uppercase();
                }
            }
            Kind::Text => append_text(self.filtered(text, spare), out),
            Kind::Numeric => Decimal::leading(skip_blanks(text)).0.append(out),
            Kind::GeneralNumeric => float::append(text, out),
            Kind::HumanNumeric => append_size(text, self.fold_case, out),
            Kind::Month => out.push(month(text)),
            Kind::Random => append_shuffled(self.filtered(text, spare), seed, out),
            Kind::Version => version::append(self.filtered(text, spare), out),
        }
        if self.reverse {
            invert(&mut out[start..]);
        }
    }

    /// `text` after `-d`, `-i` and `-f`.
    #[inline]
    fn filtered<'a>(&self, text: &'a [u8], spare: &'a mut Vec<u8>) -> &'a [u8] {
        spare.clear();
        match self.keep {
            Keep::All if !self.fold_case => return text,
            Keep::All => spare.extend_from_slice(text),
            Keep::Printable => spare.extend(text.iter().filter(|byte| matches!(byte, b' '..=b'~'))),
            Keep::Dictionary => {
                spare.extend(text.iter().filter(|it| it.is_ascii_alphanumeric() || is_blank(it)));
            }
        }
        if self.fold_case {
            spare.make_ascii_uppercase();
        }
        spare
    }
}

/// `-h` compares the signed rank of the unit before the number, so 1023M and 2000M are below 1G.
#[inline]
fn append_size(text: &[u8], fold_case: bool, out: &mut Vec<u8>) {
    let (number, rest) = Decimal::leading(skip_blanks(text));
    let unit = rest.first().filter(|_| !number.is_zero()).copied().unwrap_or(0);
    let unit = if fold_case || unit == b'k' { unit.to_ascii_uppercase() } else { unit };
    let rank = UNIT_RANKS[usize::from(unit)];
    out.push(if number.negative { 0x80 - rank } else { 0x80 + rank });
    number.append(out);
}

const UNIT_RANKS: [u8; 256] = {
    let (units, mut ranks, mut at) = (b"KMGTPEZYRQ", [0; 256], 0);
    while at < units.len() {
        ranks[units[at] as usize] = at as u8 + 1;
        at += 1;
    }
    ranks
};

/// 1 for January to 12 for December, and 0 for any other text.
fn month(text: &[u8]) -> u8 {
    let (names, _) = b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC".as_chunks::<3>();
    let name = skip_blanks(text).first_chunk().map(|it| it.map(|byte| byte.to_ascii_uppercase()));
    names.iter().position(|&known| Some(known) == name).map_or(0, |at| at as u8 + 1)
}

/// The text follows its hash, so that keys with one hash are still kept apart.
fn append_shuffled(text: &[u8], seed: &Seed, out: &mut Vec<u8>) {
    let mut hasher = DefaultHasher::new();
    hasher.write(seed);
    hasher.write(text);
    out.extend_from_slice(&hasher.finish().to_be_bytes());
    append_text(text, out);
}

#[cfg(test)]
mod tests;
