//! Compares our text of floats and doubles with a JVM's, which `tests/java-numbers` prints.

use overhand_formats::java::{append_double, append_float};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut values, mut ties, mut different) = (0, 0, 0);
    for line in std::io::stdin().lines() {
        let line = line?;
        let [kind, bits, javas] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("not three words: {line}").into());
        };
        let (bits, mut ours) = (u64::from_str_radix(bits, 16)?, Vec::new());
        let value = if kind == "float" {
            append_float(f32::from_bits(bits as u32), &mut ours);
            f32::from_bits(bits as u32).into()
        } else {
            append_double(f64::from_bits(bits), &mut ours);
            f64::from_bits(bits)
        };
        let exact = digits(&format!("{value:.30E}"));
        values += 1;
        ties += usize::from(exact.ends_with('5') && exact.len() == digits(javas).len() + 1);
        if ours != javas.as_bytes() {
            different += 1;
            eprintln!("{line}, but we print {}", ours.escape_ascii());
        }
    }
    println!("{values} values, {ties} of them ties; {different} differ");
    if different > 0 || values < 1_000_000 || ties < 10_000 {
        return Err("a million values must agree, with 10,000 ties among them".into());
    }
    Ok(())
}

/// The significant digits of a number's text.
fn digits(text: &str) -> String {
    let digits: String =
        text.chars().take_while(|&c| c != 'E').filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').to_owned()
}
