//! Files are recognised by their content, and read as their codec's own command reads them.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
use overhand_formats::Codec;
use overhand_formats::codec::{Content, DecoderMemory, FileCodec, FileDecoder};

use crate::{codec, sample_text, vectors};

/// Compresses with the libraries' own writers where Hadoop has none.
fn compress(codec: FileCodec, plain: &[u8]) -> Vec<u8> {
    match codec {
        FileCodec::Hadoop(codec) => codec::compress(codec, plain),
        FileCodec::Xz => liblzma::encode_all(plain, 0).unwrap(),
        FileCodec::Lz4Frame => lz4_frame(FrameInfo::new().content_checksum(true), plain),
        FileCodec::SnappyFrame => {
            let mut packed = b"\xff\x06\0\0sNaPpY".to_vec();
            snap::read::FrameEncoder::new(plain).read_to_end(&mut packed).unwrap();
            packed
        }
    }
}

fn lz4_frame(info: FrameInfo, plain: &[u8]) -> Vec<u8> {
    let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn zstd_with_window(log: u32, plain: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(log).unwrap();
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

fn read_within(memory: DecoderMemory, file: impl Read, name: &str) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    FileDecoder::open(file, Path::new(name), memory)?.read_to_end(&mut plain)?;
    Ok(plain)
}

fn read(file: &[u8], name: &str) -> io::Result<Vec<u8>> {
    read_within(DecoderMemory::default(), file, name)
}

/// A pipe that gives three bytes at a time.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(3).read(out)
    }
}

#[test]
fn every_codec_is_read_under_any_name() {
    let mut rng = Rng::with_seed(1);
    for codec in FileCodec::ALL {
        for len in [0, 1, 80, 5000, 300_000] {
            let mut plain = sample_text(&mut rng, len);
            if len == 5000 {
                rng.fill(&mut plain);
            }
            let file = compress(codec, &plain);
            for name in ["000000_0", "a.txt", "a.gz", "a.ZST"] {
                assert!(read(&file, name).unwrap() == plain, "{codec:?}, {len} bytes, {name}");
            }
            let twice = file.repeat(2 - usize::from(len == 0));
            let read = read_within(DecoderMemory::default(), Trickle(&twice), "").unwrap();
            assert!(read == plain.repeat(2), "{codec:?}, {len} bytes twice");
        }
    }
}

#[test]
fn hadoops_snappy_and_lz4_are_told_apart_at_every_small_size() {
    let mut rng = Rng::with_seed(2);
    for len in (1..600).chain((600..20_000).step_by(97)) {
        let plain = sample_text(&mut rng, len);
        for codec in [Codec::Snappy, Codec::Lz4] {
            assert!(read(&codec::compress(codec, &plain), "").unwrap() == plain, "{codec:?} {len}");
        }
    }
}

#[test]
fn hadoops_files_need_no_name() {
    for vector in vectors::of_kind("codec") {
        let plain = vector.0["plain"].as_str().map(vectors::read).unwrap_or_default();
        assert!(read(&vector.file("path"), "").unwrap() == plain, "{}", vector.text("path"));
    }
}

#[test]
fn text_that_starts_like_a_signature_stays_text() {
    let starts = "BZh9 BZh91AY&SY PAR1 PARE ORC ORC\n ORCHID\0 Obj\x01 SEQ SEQ\x01 SEQ\x06 PK \
                  PK\x03\x04 x^ x^2 x\x01 ] LZ4Block LZIP ARROW1 P*M (\u{b5}/ \0\0\0\0 \0";
    let mut rng = Rng::with_seed(3);
    for start in starts.split(' ') {
        for len in [1, 3, 12, 100, 5000] {
            let text = [start.as_bytes(), &sample_text(&mut rng, len)].concat();
            for name in ["", if start.contains('\0') { "a.txt" } else { "a.xz" }] {
                assert!(read(&text, name).unwrap() == text, "{start:?} and {len} bytes as {name}");
            }
        }
    }
}

#[test]
fn text_under_one_of_hadoops_extensions_fails_as_in_hadoop() {
    let error = read(b"plain words\n", "a.gz").unwrap_err();
    assert_eq!(error.to_string(), "it is not in the gzip format");
}

#[test]
fn containers_are_refused_by_name() {
    let files: [(&[u8], &str); 6] = [
        (b"PAR1\x15\x04\x15\x10\x15\x14\x4c\x15\x02\x15\0\x12\0\0", "Parquet"),
        (b"ORC\n\x06\x12\x04\x08\x03P\0", "ORC"),
        (b"Obj\x01\x04\x14avro.codec\x08null", "Avro"),
        (b"PK\x03\x04\x14\0\0\0\x08\0", "zip"),
        (b"\x89LZO\0\r\n\x1a\n\x10\x40", "LZO"),
        (b"SEQ\x06\x19org.apache.hadoop.io.Text\x19org.apache.hadoop.io.Text\0\0", "SequenceFile"),
    ];
    for (file, format) in files {
        let error = read(file, "part-0.gz").unwrap_err();
        assert!(error.to_string().contains(format), "{error}");
    }
    let lzo = Content::of(b"\0\0\0\x05\0\0\0\x09\x16hello\x11\0\0", Path::new("a.lzo_deflate"));
    assert_eq!(lzo, Content::Unsupported("an LZO file"));
}

#[test]
fn padding_is_passed_over_and_other_trailing_bytes_are_named() {
    for codec in [Codec::Gzip.into(), Codec::Bzip2.into(), FileCodec::Xz] {
        let member = compress(codec, b"line\n");
        let padded = [&member[..], &[0; 512], &member, &[0; 100_000]].concat();
        assert_eq!(read(&padded, "").unwrap(), b"line\nline\n");
        let error = read(&[&member[..], b"words"].concat(), "").unwrap_err();
        assert!(error.to_string().contains("is followed by bytes that are not"), "{error}");
    }
}

#[test]
fn skippable_frames_may_lie_anywhere() {
    for len in [0u32, 4, 4088, 70_000] {
        let skip = [&b"\x5e\x2a\x4d\x18"[..], &len.to_le_bytes(), &vec![7; len as usize]].concat();
        assert_eq!(read(&skip, "").unwrap(), b"");
        for codec in [Codec::Zstd.into(), FileCodec::Lz4Frame] {
            let frame = compress(codec, b"line\n");
            let file = [&skip[..], &skip, &frame, &skip, &frame, &skip].concat();
            assert_eq!(read(&file, "").unwrap(), b"line\nline\n", "{codec:?}, {len}");
        }
    }
}

#[test]
fn lz4_frames_of_every_kind_are_read() {
    let plain = sample_text(&mut Rng::with_seed(4), 200_000);
    let small = || FrameInfo::new().block_size(BlockSize::Max64KB);
    let block = lz4_flex::block::compress(&plain);
    let legacy = [&b"\x02\x21\x4c\x18"[..], &(block.len() as u32).to_le_bytes(), &block].concat();
    let linked = lz4_frame(small().block_mode(BlockMode::Linked), &plain);
    let checked = lz4_frame(small().block_checksums(true).content_size(Some(200_000)), &plain);
    let file = [&legacy[..], &linked, &checked, &legacy].concat();
    assert!(read(&file, "").unwrap() == plain.repeat(4));
}

#[test]
fn truncated_and_damaged_files_fail() {
    let plain = sample_text(&mut Rng::with_seed(5), 400);
    for codec in FileCodec::ALL {
        let mut file = compress(codec, &plain);
        // Snappy's framing has no end mark, so a file may end after its two identifiers.
        for len in 21..file.len() {
            let name = if codec == Codec::Zlib.into() { "a.deflate" } else { "" };
            let error = read(&file[..len], name).unwrap_err();
            assert!(error.to_string().ends_with("is truncated"), "{codec:?} at {len}: {error}");
        }
        if matches!(codec, FileCodec::Xz | FileCodec::Lz4Frame | FileCodec::SnappyFrame) {
            file[100] ^= 1;
            assert_eq!(read(&file, "").unwrap_err().kind(), ErrorKind::InvalidData, "{codec:?}");
        }
    }
}

#[test]
fn a_window_is_reserved_before_it_is_used() {
    let plain = sample_text(&mut Rng::with_seed(6), 1000);
    let files = [
        ([zstd_with_window(20, &plain), zstd_with_window(23, &plain)].concat(), 8),
        ([0, 2].map(|preset| liblzma::encode_all(&plain[..], preset).unwrap()).concat(), 2),
    ];
    for (file, mebibytes) in files {
        let reserved = Arc::new(Mutex::new(Vec::new()));
        let log = reserved.clone();
        let memory = DecoderMemory::default().reserving(move |bytes| {
            log.lock().unwrap().push(bytes >> 20);
            Ok(())
        });
        assert!(read_within(memory, &file[..], "").unwrap() == plain.repeat(2));
        assert_eq!(reserved.lock().unwrap()[1..], [mebibytes]);
        let refusing = DecoderMemory::default().reserving(|_| Err(io::Error::other("wait")));
        assert_eq!(read_within(refusing, &file[..], "").unwrap_err().to_string(), "wait");
    }
}

#[test]
fn a_window_over_the_limit_is_refused_only_if_the_content_would_fill_too_much_of_it() {
    let memory = || DecoderMemory::up_to(1 << 20).advising("raise it");
    let (short, long) = (vec![b'a'; 100_000], vec![b'a'; 2 << 20]);
    let zstd: fn(&[u8]) -> Vec<u8> = |plain| zstd_with_window(28, plain);
    let xz: fn(&[u8]) -> Vec<u8> = |plain| liblzma::encode_all(plain, 2).unwrap();
    for (compress, need) in [(zstd, "zstd data needs 257"), (xz, "xz data needs 3")] {
        assert!(read_within(memory(), &compress(&short)[..], "").unwrap() == short);
        let error = read_within(memory(), &compress(&long)[..], "").unwrap_err();
        let rest = "MiB of memory for its window, and the budget leaves 1 MiB; raise it";
        assert_eq!(error.to_string(), format!("the {need} {rest}"));
    }
}
