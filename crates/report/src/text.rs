//! Numbers and users' bytes, as a person reads them.

use std::fmt::Write;
use std::time::Duration;

use bstr::ByteSlice;

/// A number with separators, such as `1,234,567`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().collect();
    groups.join(&b',').to_str_lossy().into_owned()
}

/// A number with its noun, such as `1 map` or `2,000 maps`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// A size in powers of 1,000, such as `12.3 MB`.
pub fn size(bytes: u64) -> String {
    let (mut amount, mut unit) = (bytes as f64, "B");
    for larger in ["kB", "MB", "GB", "TB", "PB"] {
        if amount >= 999.5 {
            (amount, unit) = (amount / 1000.0, larger);
        }
    }
    let decimals = usize::from(unit != "B" && amount < 99.95);
    format!("{amount:.decimals$} {unit}")
}

/// A duration, such as `35 ms`, `4.2 s` or `3 min 05 s`.
pub fn time(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{} ms", time.as_millis()),
        1..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {:02} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub(crate) fn micros(micros: u64) -> String {
    match micros {
        1..10_000 => format!("{:.1} ms", micros as f64 / 1000.0),
        // Rounded, as on the page.
        10_000..999_500 => format!("{} ms", (micros + 500) / 1000),
        _ => time(Duration::from_micros(micros)),
    }
}

pub(crate) fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub(crate) fn percent(share: f64) -> String {
    let decimals = usize::from(share < 0.0995);
    format!("{:.decimals$}%", share * 100.0)
}

/// `bytes` as one line that cannot control a terminal or reorder the text around it. Applying the
/// function twice changes nothing more.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            let _ = match character {
                '\t' | '\n' | '\r' => write!(text, "{}", character.escape_default()),
                '\0'..='\x1f' | '\x7f' => write!(text, "\\x{:02x}", character as u8),
                '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                    write!(text, "{}", character.escape_unicode())
                }
                _ => text.write_char(character),
            };
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}

/// Applies [`printable`] to each line of `text`.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// `text` without its middle, if it is longer than `len` bytes. The end of a path or of a
/// traceback says the most, so more of that is kept.
pub fn shortened(text: &str, len: usize) -> String {
    if text.len() <= len {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(len / 3)];
    format!("{head}…{}", &text[text.ceil_char_boundary(text.len() - len * 2 / 3)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_round_without_a_fourth_digit() {
        let sizes = [0, 999, 1000, 99_960, 999_600, 12_340_000].map(size);
        assert_eq!(sizes, ["0 B", "999 B", "1.0 kB", "100 kB", "1.0 MB", "12.3 MB"]);
        assert_eq!([0, 999, 1000, 1_234_567].map(count), ["0", "999", "1,000", "1,234,567"]);
        let times = [35, 4200, 185_000, 3_720_000].map(Duration::from_millis).map(time);
        assert_eq!(times, ["35 ms", "4.2 s", "3 min 05 s", "1 h 02 min"]);
    }

    #[test]
    fn control_characters_and_stray_bytes_are_escaped_once() {
        let text = printable(b"caf\xc3\xa9\t\x1b[2J\xff\xc2\x9b\xe2\x80\xae");
        assert_eq!(text, r"café\t\x1b[2J\xff\u{9b}\u{202e}");
        assert_eq!(printable(&text), text);
    }
}
