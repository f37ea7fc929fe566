//! The parallel encoder against the libraries' own readers, each of which stops after one stream.

use std::io::{self, Read, Write};

use fastrand::Rng;
use overhand_formats::Codec;
use overhand_formats::codec::{DecoderMemory, FileCodec, FileDecoder, ParallelEncoder};

use crate::{codec, sample_text};

fn encode(codec: FileCodec, mut plain: &[u8], threads: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(threads as u64);
    let mut encoder = ParallelEncoder::new(codec, Vec::new(), threads);
    while !plain.is_empty() {
        let most = plain.len().min(1 << rng.u8(..22));
        let piece = plain.split_off(..rng.usize(..=most)).unwrap();
        match threads > 1 && rng.bool() {
            true => encoder.keep(piece.to_vec().into()).unwrap(),
            false => encoder.write_all(piece).unwrap(),
        }
        encoder.flush().unwrap();
    }
    encoder.finish().unwrap()
}

fn read_all(mut source: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).unwrap();
    bytes
}

fn decode(codec: FileCodec, file: &[u8]) -> Vec<u8> {
    match codec {
        FileCodec::Hadoop(Codec::Gzip) => read_all(flate2::read::GzDecoder::new(file)),
        FileCodec::Hadoop(Codec::Zlib) => read_all(flate2::read::ZlibDecoder::new(file)),
        FileCodec::Hadoop(Codec::Bzip2) => read_all(bzip2::read::BzDecoder::new(file)),
        FileCodec::Lz4Frame => read_all(lz4_flex::frame::FrameDecoder::new(file)),
        _ => read_all(FileDecoder::open(file, "".as_ref(), DecoderMemory::default()).unwrap()),
    }
}

/// The size of a codec's chunks. It is part of the output's bytes, so a change should be deliberate.
fn chunk_len(codec: FileCodec) -> usize {
    match codec {
        FileCodec::Hadoop(Codec::Bzip2) => 719_000,
        FileCodec::Hadoop(Codec::Snappy) => 2 * 218_422,
        FileCodec::Hadoop(Codec::Lz4) => 2 * 261_100,
        FileCodec::Hadoop(Codec::Zstd) | FileCodec::Xz => 4 << 20,
        FileCodec::Lz4Frame => 1 << 20,
        _ => 512 << 10,
    }
}

#[test]
fn the_bytes_never_depend_on_the_threads() {
    let text = sample_text(&mut Rng::with_seed(1), 3_000_001);
    for codec in FileCodec::ALL {
        // xz is slow on all but repetitive text.
        let period = if codec == FileCodec::Xz { &text[..1000] } else { &text[..] };
        let chunk_len = chunk_len(codec);
        for len in [0, 1, chunk_len, 3 * chunk_len + 1] {
            let plain = &period.repeat(len.div_ceil(period.len()))[..len];
            let file = encode(codec, plain, 1);
            assert!(decode(codec, &file) == plain, "{codec:?}, {len} bytes");
            for threads in [2, 7] {
                assert!(
                    encode(codec, plain, threads) == file,
                    "{codec:?}, {len} bytes on {threads}"
                );
            }
        }
    }
}

#[test]
fn deflate_forgets_the_chunk_that_its_thread_had_before() {
    let mut rng = Rng::with_seed(2);
    let plain: Vec<u8> =
        (0..6 << 20).map(|at| b'a' + rng.u8(..if at % 1024 < 8 { 2 } else { 1 })).collect();
    let file = encode(Codec::Gzip.into(), &plain, 16);
    assert!([1, 3].iter().all(|&threads| encode(Codec::Gzip.into(), &plain, threads) == file));
}

#[test]
fn chunks_that_grow_when_compressed_are_written_whole() {
    let mut noise = vec![0; (4 << 20) + 100];
    Rng::with_seed(3).fill(&mut noise);
    for codec in FileCodec::ALL.into_iter().filter(|&codec| codec != FileCodec::Xz) {
        let plain = &noise[..chunk_len(codec) + 100];
        assert!(decode(codec, &encode(codec, plain, 2)) == plain, "{codec:?}");
    }
    // bzip2 first writes each run of four as five bytes.
    let runs: Vec<u8> =
        (0..200_000u32).flat_map(|at| [at as u8 ^ noise[at as usize] << 1; 4]).collect();
    assert!(decode(Codec::Bzip2.into(), &encode(Codec::Bzip2.into(), &runs, 2)) == runs);
}

#[test]
fn a_bzip2_block_may_end_at_any_bit() {
    let mut rng = Rng::with_seed(4);
    for len in 1..100 {
        let plain = sample_text(&mut rng, len);
        assert_eq!(encode(Codec::Bzip2.into(), &plain, 1), codec::compress(Codec::Bzip2, &plain));
    }
}

#[test]
fn files_are_about_as_small_as_one_stream() {
    let plain = sample_text(&mut Rng::with_seed(5), 9 << 20);
    for (codec, len) in [(Codec::Zstd, plain.len()), (Codec::Gzip, 2 << 20), (Codec::Lz4, 2 << 20)]
    {
        let (file, stream) =
            (encode(codec.into(), &plain[..len], 2), codec::compress(codec, &plain[..len]));
        assert!(
            file.len() <= stream.len() * 102 / 100,
            "{codec:?}: {} and {}",
            file.len(),
            stream.len()
        );
        assert!(codec != Codec::Lz4 || file == stream);
    }
}

#[test]
fn an_error_of_the_sink_ends_the_work() {
    let mut room = [0; 100];
    let mut encoder = ParallelEncoder::new(Codec::Gzip.into(), &mut room[..], 3);
    let error = io::copy(&mut io::repeat(7), &mut encoder).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::WriteZero);
}
