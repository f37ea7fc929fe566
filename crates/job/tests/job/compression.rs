//! Input is recognised by its content, wherever and by whomever it is cut.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use overhand_formats::Codec;
use overhand_job::input::*;
use overhand_shuffle::Error;
use tempfile::tempdir;

use crate::support::*;

fn lines() -> (Vec<Vec<u8>>, Vec<u8>) {
    let lines: Vec<_> = (0..300).map(|n| format!("BZh9 row {}", n * 7919).into_bytes()).collect();
    let text = lines.iter().flat_map(|line| [line, &b"\n"[..]].concat()).collect();
    (lines, text)
}

#[test]
fn files_are_cut_by_what_they_hold_and_not_by_their_name() {
    let (folder, context, (lines, text)) = (tempdir().unwrap(), ReadContext::default(), lines());
    let given = settings(&[("fs.local.block.size", "100"), ("mapred.max.split.size", "100")]);
    let formats: [&dyn InputFormat; 2] =
        [&TextInput::default(), &CombinedInput(TextInput::default())];
    for codec in Codec::ALL.map(Some).into_iter().chain([None]) {
        let members = |codec| text.chunks(1500).flat_map(|part| compress(codec, part)).collect();
        let stored: Vec<u8> = codec.map_or(text.clone(), members);
        for name in ["000000_0", "a.txt", "a.GZ", if codec.is_some() { "a.bz2" } else { "a.xz" }] {
            let files = [write(&folder, name, &stored)];
            for format in formats {
                let splits = format.splits(&files, &given, SplitRule::OldApi, &context).unwrap();
                let is_splittable = matches!(codec, None | Some(Codec::Bzip2));
                assert_eq!(splits.len() > 1, is_splittable, "{codec:?} as {name}");
                assert_eq!(values(read(format, &Vec::from(splits), &context).unwrap()), lines);
            }
            // Hadoop cuts by the name alone, when it plans a job on YARN.
            let blind = read(&TextInput::default(), &cut_every(&files[0], 100), &context);
            assert_eq!(values(blind.unwrap()), lines, "{codec:?} as {name}");
        }
    }
}

#[test]
fn planning_reads_only_files_that_it_may_cut() {
    let folder = tempdir().unwrap();
    let files = [("small", 50), ("large.gz", 500), ("large", 500)]
        .map(|(name, len)| write(&folder, name, "x".repeat(len)));
    let reads = Arc::new(AtomicUsize::new(0));
    let counter = reads.clone();
    let progress = Arc::new(move |_| Ok(_ = counter.fetch_add(1, Relaxed)));
    let context = ReadContext { progress, ..ReadContext::default() };
    let given = settings(&[("fs.local.block.size", "100")]);
    let splits = TextInput::default().splits(&files, &given, SplitRule::OldApi, &context).unwrap();
    assert_eq!((splits.len(), reads.load(Relaxed)), (7, 1));
    assert_eq!(splits.get(6).pieces[0].compression, Compression::Plain);
}

#[test]
fn every_piece_of_a_container_refuses_it_by_name() {
    let folder = tempdir().unwrap();
    let file = write(&folder, "table", b"PAR1\x15\x04\x15\0".repeat(10));
    for split in cut_every(&file, 30) {
        let read = read(&TextInput::default(), &[split], &ReadContext::default());
        assert_fails(read, &["table", "a Parquet file"]);
    }
}

#[test]
fn fixed_rows_may_start_with_a_magic_number() {
    let folder = tempdir().unwrap();
    let file = write(&folder, "rows", b"\x1f\x8b\x08\0abcd");
    assert_eq!(read_whole(&FixedLengthInput::new(1, 3), &file).unwrap().len(), 2);
}

#[test]
fn a_decoder_that_the_name_did_not_announce_reserves_its_memory() {
    let (folder, stored) = (tempdir().unwrap(), compress(Codec::Bzip2, b"line\n"));
    let reserve = Arc::new(|bytes: usize| Err(Error::invalid(format!("{} MiB", bytes >> 20))));
    let context = ReadContext { reserve, ..ReadContext::default() };
    let read_as = |name| {
        let whole = Piece::whole(&write(&folder, name, &stored));
        read(&TextInput::default(), &[whole.into()], &context)
    };
    assert_eq!(values(read_as("a.bz2").unwrap()), [b"line"]);
    assert_eq!(read_as("a").unwrap_err().to_string(), "3 MiB");
}

#[test]
fn an_output_codec_without_compression_gets_a_warning() {
    let codec = ("mapred.output.compression.codec", "GzipCodec");
    assert!(settings(&[codec]).validate().unwrap()[0].contains("compress=true"));
    assert!(settings(&[codec, ("mapred.output.compress", "true")]).validate().unwrap().is_empty());
}
