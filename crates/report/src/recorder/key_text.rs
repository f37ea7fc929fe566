//! Keys as short texts that can still be told apart.

use overhand_formats::{Writable, java};
use overhand_job::KeyText;
use overhand_shuffle::KeptKey;
use unicode_segmentation::UnicodeSegmentation;

use crate::record::{HIDDEN, HotKey};
use crate::text::printable;

/// A key with more characters than this loses its middle.
const LONGEST: usize = 80;
/// The characters that are then kept at each end, and on each side of a difference.
const AT_ENDS: usize = 24;
const AT_DIFFERENCE: usize = 10;

/// A key that is text already.
pub fn plain(key: &KeptKey) -> String {
    match key {
        KeptKey::Whole(bytes) => printable(bytes),
        KeptKey::Ends { start, end, .. } => joined(up_to_a_character(start), end),
    }
}

/// A key of the job's type, which `own` may know better how to show.
pub fn typed(key: &KeptKey, key_type: Writable, own: Option<&KeyText>) -> String {
    match key {
        KeptKey::Whole(bytes) => printable(own.and_then(|show| show(bytes)).unwrap_or_else(|| {
            let mut text = Vec::new();
            match key_type {
                // Java shows bytes in hexadecimal, which hides the text that these bytes often are.
                Writable::Bytes => text.clone_from(bytes),
                _ => java::append_text(key_type, bytes, &mut text),
            }
            text
        })),
        KeptKey::Ends { start, end, .. } => {
            match own.and_then(|show| show(up_to_a_character(start))) {
                // An encoded text field ends with a zero.
                Some(start) => joined(&start, end.strip_suffix(&[0]).unwrap_or(end)),
                None => plain(key),
            }
        }
    }
}

fn is_continuation(byte: &u8) -> bool {
    byte & 0xc0 == 0x80
}

/// `bytes` without the start of a character that was cut.
fn up_to_a_character(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len() - bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len())]
}

fn joined(start: &[u8], end: &[u8]) -> String {
    let cut = end.iter().take(3).take_while(|byte| is_continuation(byte)).count();
    format!("{}…{}", printable(start), printable(&end[cut..]))
}

/// Cuts long keys down to their ends, and the places where they first differ from each other. Keys
/// that differ only in a part that was not recorded are numbered.
pub fn abbreviate(keys: &mut [HotKey]) {
    let all: Vec<_> = keys.iter().map(|hot| characters(&hot.key)).collect();
    let shorten = |own: &Vec<&str>| {
        let differences: Vec<_> = all
            .iter()
            .filter_map(|other| own.iter().zip(other).position(|(a, b)| a != b))
            .collect();
        let is_kept = |at: usize| {
            own.len() <= LONGEST
                || at < AT_ENDS
                || at >= own.len() - AT_ENDS
                || differences.iter().any(|place| place.abs_diff(at) <= AT_DIFFERENCE)
        };
        let shown = |at| if is_kept(at) { Some(own[at]) } else { is_kept(at - 1).then_some("…") };
        (0..own.len()).filter_map(shown).collect::<String>()
    };
    let texts: Vec<_> = all.iter().map(shorten).collect();
    for (place, (hot, text)) in keys.iter_mut().zip(&texts).enumerate() {
        let alike = |others: &[String]| others.iter().filter(|&other| other == text).count();
        hot.key = match alike(&texts) > 1 && text.contains('…') {
            true => format!("{text} #{}", alike(&texts[..=place])),
            false => text.clone(),
        };
    }
}

/// What a reader takes for one character: a grapheme, one of [`printable`]'s escapes, or [`HIDDEN`].
fn characters(mut text: &str) -> Vec<&str> {
    let next = || {
        let len = match text.as_bytes() {
            [b'\\', b'x', a, b, ..] if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => Some(4),
            [b'\\', b'u', b'{', rest @ ..] => {
                rest.iter().take(7).position(|&it| it == b'}').map(|at| at + 4)
            }
            [b'\\', b't' | b'n' | b'r', ..] => Some(2),
            _ => text.starts_with(HIDDEN).then_some(HIDDEN.len()),
        };
        let character;
        (character, text) =
            text.split_at(len.or_else(|| Some(text.graphemes(true).next()?.len()))?);
        Some(character)
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(keys: &[String]) -> Vec<String> {
        let hot = |key: &String| HotKey {
            key: plain(&KeptKey::new(key.as_bytes())),
            ..HotKey::default()
        };
        let mut keys: Vec<_> = keys.iter().map(hot).collect();
        abbreviate(&mut keys);
        keys.into_iter().map(|hot| hot.key).collect()
    }

    #[test]
    fn long_keys_keep_whole_characters_and_stay_distinct() {
        let pieces = ["a", "山", "e\u{301}", "👩\u{200d}🔬", "\x1b"];
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let piece = pieces[rng.usize(..pieces.len())];
            let (before, after) = (piece.repeat(rng.usize(..400)), piece.repeat(rng.usize(..400)));
            let keys = ["X", "Y", "Z"].map(|middle| format!("{before}{middle}{after}"));
            let texts = shown(&keys);
            assert!(texts[0] != texts[1] && texts[1] != texts[2], "seed {seed}");
            assert!(characters(&texts[0]).len() <= LONGEST + 10, "seed {seed}");
            if keys[0].len() <= 512 {
                let rest = texts[0].replace(&printable(piece), "").replace('…', "");
                assert_eq!(rest, "X", "seed {seed}");
            } else if piece == "山" {
                assert!(!texts[0].contains('\\'), "seed {seed}");
            }
        }
    }
}
