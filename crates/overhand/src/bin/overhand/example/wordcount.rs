//! Counts words: runs of bytes other than space, tab, CR, LF and form feed.

use std::path::PathBuf;

use overhand::{Input, Job};

pub fn job(inputs: Vec<PathBuf>) -> Job<Vec<u8>, u64> {
    inputs[1..]
        .iter()
        .fold(Input::blocks(&inputs[0]), Input::and)
        .map(|text, out| each_word(text, |word| out.emit(word, 1u64)))
        .combine(|total, count| *total += count)
        .reduce(|word, counts, out| out.emit(word, counts.sum::<u64>()))
}

/// Looks at 64 bytes at a time, so that the length of a word decides no branch.
#[inline]
fn each_word<E>(text: &[u8], mut found: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);

    // The start of a word that the last block ended in.
    let mut open = None;
    for (number, block) in blocks.iter().chain([&last]).enumerate() {
        let lowest = |bits: u64| 64 * number + bits.trailing_zeros() as usize;
        let letters = letters(block);
        let after_letters = letters << 1 | u64::from(open.is_some());
        let (mut starts, mut ends) = (letters & !after_letters, !letters & after_letters);
        while ends != 0 {
            let start = open.take().unwrap_or_else(|| {
                let start = lowest(starts);
                starts &= starts - 1;
                start
            });
            found(&text[start..lowest(ends)])?;
            ends &= ends - 1;
        }
        if starts != 0 {
            open = Some(lowest(starts));
        }
    }
    Ok(())
}

/// A bit for each byte that is part of a word.
#[inline]
fn letters(block: &[u8; 64]) -> u64 {
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        // The test uses `&` and not `&&`, so that the compiler turns it into vector instructions.
        *flag = u8::from((byte != b' ') & ((byte.wrapping_sub(b'\t') > 4) | (byte == 0x0b)));
    }
    // The multiplication gathers the low bit of each of eight bytes into the top byte.
    let gather = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080);
    flags.as_chunks().0.iter().fold(0, |bits, flags| bits >> 8 | gather(flags) & 0xff << 56)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_those_of_a_plain_split() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let spacing = rng.choice([1, 2, 5, 100]).unwrap();
            let text: Vec<u8> = (0..rng.usize(..300))
                .map(|_| if rng.u8(..spacing) == 0 { rng.u8(8..=33) } else { rng.u8(..) })
                .collect();
            let mut words = Vec::new();
            let keep = |word: &[u8]| {
                words.push(word.to_vec());
                Ok::<_, ()>(())
            };
            each_word(&text, keep).unwrap();
            let plain = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            assert_eq!(words, plain.collect::<Vec<_>>());
        }
    }
}
