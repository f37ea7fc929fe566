use std::io::{self, Cursor, Read};
use std::ops::Range;

use fastrand::Rng;
use overhand_formats::bzip2_split::SplitReader;

use crate::sample_text;

/// Compresses with the smallest blocks, which hold about 100 kB.
fn compress(plain: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    bzip2::read::BzEncoder::new(plain, bzip2::Compression::fast())
        .read_to_end(&mut packed)
        .unwrap();
    packed
}

/// The plain bytes of the range's own blocks, and the few that were read beyond them.
fn read(file: &[u8], range: Range<u64>) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut reader = SplitReader::new(Cursor::new(file), range)?;
    let (mut plain, mut buffer) = (Vec::new(), [0; 5000]);
    loop {
        let len = reader.read(&mut buffer)?;
        plain.extend(&buffer[..len]);
        if let Some(end) = reader.plain_end() {
            let beyond = plain.split_off(end as usize);
            return Ok((plain, beyond));
        }
    }
}

/// Checks that the ranges between `cuts` give `plain`, and counts those that gave any of it.
fn check_cuts(file: &[u8], plain: &[u8], cuts: impl IntoIterator<Item = u64>) -> usize {
    let (mut start, mut rest, mut used) = (0, plain, 0);
    for end in cuts.into_iter().chain([file.len() as u64]) {
        let (own, beyond) = read(file, start..end).unwrap();
        rest = rest.strip_prefix(&own[..]).unwrap_or_else(|| panic!("wrong in {start}..{end}"));
        assert!(rest.starts_with(&beyond), "wrong beyond {start}..{end}");
        used += usize::from(!own.is_empty());
        start = end;
    }
    assert!(rest.is_empty(), "{} bytes were lost", rest.len());
    used
}

#[test]
fn every_block_goes_to_one_range() {
    let mut rng = Rng::with_seed(8);
    let plain = sample_text(&mut rng, 1_150_000);
    let file = compress(&plain);
    let every = |stride: usize| (stride as u64..file.len() as u64).step_by(stride);
    assert_eq!(check_cuts(&file, &plain, every(997)), 12);
    assert_eq!(check_cuts(&file, &plain, every(file.len() / 3 + 1)), 3);
}

#[test]
fn streams_follow_one_another_wherever_the_cut_falls() {
    let parts: [&[u8]; 6] = [b"", b"one", b"two, which is longer", b"", b"three", b""];
    let (file, plain) = (parts.map(compress).concat(), parts.concat());
    assert_eq!(check_cuts(&file, &plain, 1..file.len() as u64), 3);
    for cut in 1..file.len() as u64 {
        check_cuts(&file, &plain, [cut]);
    }
}

/// A block's header maps the byte values in use: 16 bits for the groups of 16, then 16 bits for
/// each group in use. So text over the right alphabet puts a magic number inside every block.
fn text_that_spells(magic: [u16; 3], len: usize) -> Vec<u8> {
    let ones = |word: u16| (0..16).filter(move |bit| word & (0x8000 >> bit) != 0);
    let groups = ones(magic[0]).zip(magic[1..].iter().chain(std::iter::repeat(&1)));
    let mut alphabet: Vec<u8> =
        groups.flat_map(|(group, &word)| ones(word).map(move |bit| group * 16 + bit)).collect();
    let (mut rng, mut text) = (Rng::with_seed(9), Vec::new());
    while text.len() < len {
        rng.shuffle(&mut alphabet);
        text.extend(&alphabet);
    }
    text
}

#[test]
fn magic_numbers_inside_a_block_are_not_boundaries() {
    for magic in [[0x3141, 0x5926, 0x5359], [0x1772, 0x4538, 0x5090]] {
        let plain = text_that_spells(magic, 250_000);
        let file = compress(&plain);
        // The first block's map starts at bit 137.
        let bits = u64::from_be_bytes(*file[17..].first_chunk().unwrap()) << 1;
        assert_eq!([48, 32, 16].map(|shift| (bits >> shift) as u16), magic);
        assert_eq!(check_cuts(&file, &plain, [10]), 2);
        assert_eq!(check_cuts(&file, &plain, [10, 30, file.len() as u64 / 2]), 3);
    }
}

#[test]
fn damage_and_truncation_fail_some_range_or_change_nothing() {
    let mut rng = Rng::with_seed(10);
    let plain = sample_text(&mut rng, 220_000);
    let clean = compress(&plain);
    let read_thirds = |file: &[u8]| -> io::Result<Vec<u8>> {
        let cut = |n: u64| file.len() as u64 * n / 3;
        let thirds = (0..3).map(|n| Ok(read(file, cut(n)..cut(n + 1))?.0));
        Ok(thirds.collect::<io::Result<Vec<_>>>()?.concat())
    };
    for _ in 0..15 {
        let mut file = clean.clone();
        let at = rng.usize(..file.len());
        file[at] ^= 1 << rng.u8(..8);
        assert!(read_thirds(&file).ok().is_none_or(|read| read == plain), "a flip at {at}");
    }
    for lost in [1, 3, 5, 10, 11, 5000] {
        let error = read_thirds(&clean[..clean.len() - lost]).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::InvalidData, "{lost} bytes lost");
    }
}

/// Whether any of the ranges that start every `stride` bytes fails.
fn some_range_fails(file: &[u8], stride: usize) -> bool {
    let mut starts = (0..file.len() as u64).step_by(stride);
    starts.any(|start| read(file, start..start + stride as u64).is_err())
}

#[test]
fn a_file_that_is_cut_off_near_the_end_of_any_block_fails() {
    for seed in 0..8 {
        let file = compress(&text_that_spells([0x8000, 0xffff >> seed, 1], 101_000));
        // The second block is short, so these lengths cover the end of the first one too.
        for len in file.len() - 600..file.len() {
            let last_range = read(&file[..len], 20..len as u64);
            assert!(last_range.unwrap_err().to_string().contains("truncated"), "{len} bytes");
        }
    }
}

#[test]
fn a_short_block_with_a_wrong_checksum_fails_its_own_range() {
    let (first, mut second) = (compress(b"one"), compress(b"two"));
    second[10] ^= 1;
    let file = [&first[..], &second].concat();
    assert!(read(&file, first.len() as u64..file.len() as u64).is_err());
    assert!(some_range_fails(&file, 7));
}

#[test]
fn zeros_may_follow_a_stream() {
    let file = [&compress(b"one")[..], &[0; 30], &compress(b"two"), &[0; 20_000]].concat();
    assert_eq!(check_cuts(&file, b"onetwo", (1..200).chain([10_000])), 2);
}
