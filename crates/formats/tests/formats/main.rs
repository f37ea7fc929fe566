//! The formats against the files that Hadoop wrote, and against plain models.

mod bzip2_split;
mod codec;
mod content;
mod map_output;
mod parallel;
mod read_ahead;
mod seqfile;
mod vectors;
mod writable;

/// Text that compresses, but not to nothing.
fn sample_text(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let words: Vec<String> =
        (0..200).map(|_| format!("{:x} ", rng.u32(..) >> rng.u8(..24))).collect();
    std::iter::repeat_with(|| words[rng.usize(..words.len())].bytes()).flatten().take(len).collect()
}
