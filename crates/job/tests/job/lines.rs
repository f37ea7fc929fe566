//! The line reader, against a model that holds the whole file.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use fastrand::Rng;
use overhand_formats::Codec;
use overhand_job::input::{InputFormat, Piece, ReadContext, Split, SplitRule, TextInput};
use overhand_shuffle::{ErrorKind, Result};
use tempfile::tempdir;

use crate::support::*;

const WORDS: &[&str] = &["a", "b", "long line", "\n", "\n", "\r", "\r\n", "\u{feff}", "山"];
const LINE_ENDS: &[&str] = &["\r\n", "\n", "\r"];

/// Each record's offset and text, and the bytes that it takes.
fn model_with_lengths(text: &[u8], endings: &[&str]) -> Vec<(u64, Vec<u8>, usize)> {
    let mut at = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let mut lines = Vec::new();
    while at < text.len() {
        let ending = |from: usize| {
            let ending = endings.iter().find(|it| text[from..].starts_with(it.as_bytes()))?;
            Some((from, from + ending.len()))
        };
        let (end, next) = (at..text.len()).find_map(ending).unwrap_or((text.len(), text.len()));
        lines.push((
            if lines.is_empty() { 0 } else { at as u64 },
            text[at..end].to_vec(),
            next - at,
        ));
        at = next;
    }
    lines
}

fn model(text: &[u8], endings: &[&str]) -> Records {
    let lines = model_with_lengths(text, endings).into_iter();
    lines.map(|(offset, line, _)| (offset.to_be_bytes().to_vec(), line)).collect()
}

fn joined(records: &Records) -> Vec<u8> {
    records.iter().flat_map(|(_, line)| line.iter().chain(b"\n")).copied().collect()
}

fn read_blocks(splits: &[Split], context: &ReadContext) -> Result<Vec<u8>> {
    let (mut text, mut records) = (Vec::new(), 0);
    for split in splits {
        let mut reader = TextInput::default().open(split, context)?;
        while let Some(block) = reader.as_lines().unwrap().next_lines()? {
            assert!(block.ends_with(b"\n"));
            text.extend(block);
        }
        records += reader.records_read() as usize;
    }
    assert_eq!(records, text.iter().filter(|&&byte| byte == b'\n').count());
    Ok(text)
}

#[test]
fn every_cut_gives_each_line_to_its_owner() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(1));
    for _ in 0..200 {
        let text = random_text(&mut rng, WORDS, 14);
        let (file, lines) = (write(&folder, "in", &text), model(&text, LINE_ENDS));
        for at in 1..file.stamp.len {
            let context = with_buffer(rng.usize(1..40));
            let owned = lines.partition_point(|(offset, _)| offset[..] <= at.to_be_bytes()[..]);
            for (split, own) in cut_at(&file, at).chunks(1).zip([&lines[..owned], &lines[owned..]])
            {
                assert_eq!(
                    read(&TextInput::default(), split, &context).unwrap(),
                    own,
                    "{text:?} {at}"
                );
                assert_eq!(
                    read_blocks(split, &context).unwrap(),
                    joined(&own.into()),
                    "{text:?} {at}"
                );
            }
        }
        let (splits, context) = (cut_every(&file, rng.u64(1..6)), with_buffer(rng.usize(1..9)));
        assert_eq!(read(&TextInput::default(), &splits, &context).unwrap(), lines);
        assert_eq!(read_blocks(&splits, &context).unwrap(), joined(&lines));
    }
}

#[test]
fn custom_delimiters_survive_every_cut_even_where_they_overlap() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(2));
    for delimiter in ["a", "ab", "aa", "aba", "aab", "\n\n"].repeat(40) {
        let format = TextInput::new(&settings(&[("textinputformat.record.delimiter", delimiter)]));
        let text = random_text(&mut rng, &["a", "a", "b", "\n", "\r", "\u{feff}", delimiter], 16);
        let (file, records) = (write(&folder, "in", &text), model(&text, &[delimiter]));
        let cuts = (1..file.stamp.len).map(|at| cut_at(&file, at).to_vec());
        for splits in cuts.chain((1..4).map(|size| cut_every(&file, size))) {
            let got = read(&format, &splits, &with_buffer(rng.usize(1..20))).unwrap();
            assert_eq!(got, records, "{delimiter:?} in {text:?}, {splits:?}");
        }
    }
}

#[test]
fn a_long_run_of_delimiters_is_followed_to_its_start() {
    let format = TextInput::new(&settings(&[("textinputformat.record.delimiter", "%%")]));
    let (folder, text) = (tempdir().unwrap(), format!("x{}y", "%".repeat(10_001)));
    let file = write(&folder, "in", &text);
    let got = read(&format, &cut_every(&file, 2999), &ReadContext::default()).unwrap();
    assert_eq!(got, model(text.as_bytes(), &["%%"]));
}

#[test]
fn the_record_limit_is_exact_whatever_the_buffer() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(3));
    for _ in 0..600 {
        let text = random_text(&mut rng, WORDS, 14);
        let (file, lines) = (write(&folder, "in", &text), model_with_lengths(&text, LINE_ENDS));
        let context = ReadContext { record_max: rng.usize(1..16), ..with_buffer(rng.usize(1..60)) };
        let splits = cut_every(&file, rng.u64(1..40));
        let by_line = read(&TextInput::default(), &splits, &context).map(|lines| joined(&lines));
        for result in [by_line, read_blocks(&splits, &context)] {
            match lines.iter().find(|(_, line, _)| line.len() > context.record_max) {
                None => assert_eq!(result.unwrap(), joined(&model(&text, LINE_ENDS))),
                Some((offset, ..)) => {
                    let place = format!("byte {offset} of {}", file.path.display());
                    assert_fails(result, &[&place, "overhand.record.max"]);
                }
            }
        }
    }
}

#[test]
fn an_endless_line_is_refused_or_passed_after_little_reading() {
    let folder = tempdir().unwrap();
    File::create(folder.path().join("in")).unwrap().set_len(1 << 34).unwrap();
    let file = &overhand_job::input::list(&[folder.path()], &settings(&[]), &Default::default())
        .unwrap()[0];
    let reads = AtomicU64::new(0);
    let progress = Arc::new(move |_| {
        assert!(reads.fetch_add(1, Relaxed) < 30, "it reads on and on");
        Ok(())
    });
    let context = ReadContext { record_max: 1 << 20, progress, ..ReadContext::default() };
    let from =
        |start, len| read(&TextInput::default(), &[Piece::new(file, start, len).into()], &context);
    assert_fails(from(0, 1 << 33), &["byte 0 of", "overhand.record.max (1m)"]);
    assert_eq!(from(100, 1 << 20).unwrap(), []);
}

#[test]
fn lines_past_maxlength_are_skipped_with_a_warning() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(4));
    for _ in 0..300 {
        let (text, max) = (random_text(&mut rng, WORDS, 14), rng.usize(1..14));
        let format =
            TextInput::new(&settings(&[("mapred.linerecordreader.maxlength", &max.to_string())]));
        let (kept, skipped): (Vec<_>, Vec<_>) =
            model_with_lengths(&text, LINE_ENDS).into_iter().partition(|line| line.2 < max);
        let splits = cut_every(&write(&folder, "in", &text), rng.u64(1..40));
        let warned = warnings(|context| {
            let context =
                ReadContext { buffer_len: rng.usize(1..30), record_max: 14, ..context.clone() };
            let got = values(read(&format, &splits, &context).unwrap());
            assert_eq!(
                got,
                kept.into_iter().map(|line| line.1).collect::<Vec<_>>(),
                "{text:?} {max}"
            );
        });
        assert_eq!(warned.matches("line.maxlength").count(), skipped.len());
    }
}

#[test]
fn compressed_files_are_read_and_damage_names_them() {
    let folder = tempdir().unwrap();
    let text = ["\u{feff}".into(), random_text(&mut Rng::with_seed(5), WORDS, 9000)].concat();
    for codec in Codec::ALL {
        let (name, stored) = (format!("in{}", codec.extension()), compress(codec, &text));
        let read = |bytes: &[u8]| read_whole(&TextInput::default(), &write(&folder, &name, bytes));
        assert_eq!(read(&stored).unwrap(), model(&text, LINE_ENDS));
        assert_eq!(read(b"").unwrap(), []);
        assert_fails(read(&stored[..stored.len() / 2]), &[&name, "truncated"]);
        assert_fails(read(b"plain text\n"), &[&name]);
    }
}

#[test]
fn bzip2_is_cut_at_its_blocks() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(6));
    for (delimiter, endings) in [("", LINE_ENDS), ("ab", &["ab"]), ("aa", &["aa"])].repeat(8) {
        let size = rng.u32(3..90).to_string();
        let given = settings(&[
            ("fs.local.block.size", &size),
            ("textinputformat.record.delimiter", delimiter),
        ]);
        let blocks: Vec<_> = (0..8).map(|_| random_text(&mut rng, WORDS, 6)).collect();
        let stored: Vec<_> =
            blocks.iter().flat_map(|block| compress(Codec::Bzip2, block)).collect();
        let (format, context) = (TextInput::new(&given), with_buffer(rng.usize(1..30)));
        let files = [write(&folder, "in.bz2", stored)];
        let splits = Vec::from(format.splits(&files, &given, SplitRule::OldApi, &context).unwrap());
        assert_eq!(splits.len() > 1, delimiter != "aa");
        let lines = model(&blocks.concat(), endings);
        if delimiter.is_empty() {
            assert_eq!(read_blocks(&splits, &context).unwrap(), joined(&lines));
        }
        assert_eq!(values(read(&format, &splits, &context).unwrap()), values(lines));
    }
}

#[test]
fn utf16_is_read_as_bytes_with_a_warning() {
    let folder = tempdir().unwrap();
    for (text, is_utf16) in [
        (&b"\xff\xfea\0\n\0"[..], true),
        (b"\0a\0\n", true),
        (b"caf\xe9\n", false),
        (b"a\0b\n", false),
    ] {
        let splits = cut_every(&write(&folder, "notes.txt", text), 2);
        let warned = warnings(|context| {
            assert_eq!(
                read(&TextInput::default(), &splits, context).unwrap(),
                model(text, LINE_ENDS)
            );
        });
        assert_eq!(warned.matches("notes.txt looks like UTF-16").count(), usize::from(is_utf16));
    }
}

#[test]
fn a_file_that_changes_under_the_job_is_named() {
    let (folder, format) = (tempdir().unwrap(), TextInput::default());
    let file = write(&folder, "log.txt", "a\nb\n");
    let mut reader = format.open(&Piece::whole(&file).into(), &ReadContext::default()).unwrap();
    reader.next().unwrap();
    reader.next().unwrap();
    File::open(&file.path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_fails(reader.next(), &["log.txt changed"]);
    write(&folder, "log.txt", "a\n");
    assert_fails(read_whole(&format, &file), &["log.txt changed", "had 4 bytes and now has 2"]);
}

#[test]
fn progress_adds_up_and_can_cancel() {
    let folder = tempdir().unwrap();
    let splits = cut_every(&write(&folder, "in", "line\n".repeat(100)), 170);
    let total = Arc::new(AtomicU64::new(0));
    let seen = Arc::clone(&total);
    let progress = Arc::new(move |bytes| match seen.fetch_add(bytes, Relaxed) {
        ..=500 => Ok(()),
        _ => Err(ErrorKind::Cancelled.into()),
    });
    let context = ReadContext { progress, ..with_buffer(64) };
    read_blocks(&splits, &context).unwrap();
    assert_eq!(total.load(Relaxed), 500);
    assert!(read_blocks(&splits, &context).unwrap_err().is_cancelled());
}
