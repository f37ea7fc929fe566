//! The input formats besides plain text.

use fastrand::Rng;
use overhand_formats::seqfile::{Compression, Header, Writer};
use overhand_formats::{Codec, Writable};
use overhand_job::input::*;
use tempfile::tempdir;

use crate::support::*;

#[test]
fn key_value_lines_are_cut_at_the_first_separator() {
    let format = TextInput::key_value(&settings(&[("key.value.separator.in.input.line", "=")]));
    let folder = tempdir().unwrap();
    let file = write(&folder, "in", "a=b=c\r\nbare\n=v");
    assert_eq!(
        read_whole(&format, &file).unwrap(),
        pairs(&[("a", "b=c"), ("bare", ""), ("", "v")])
    );
    let mut reader = format.open(&Piece::whole(&file).into(), &ReadContext::default()).unwrap();
    assert_eq!(reader.types(), (Writable::Text, Writable::Text));
    assert!(reader.as_lines().is_none());
}

#[test]
fn nline_gives_each_map_its_lines() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(1));
    for _ in 0..200 {
        let (lines, context) = (rng.usize(1..4), with_buffer(rng.usize(1..20)));
        let given = settings(&[("mapred.line.input.format.linespermap", &lines.to_string())]);
        let files =
            [write(&folder, "in", random_text(&mut rng, &["ab", "\n", "\r", "\u{feff}"], 12))];
        let format = NLineInput::new(&given);
        let splits = Vec::from(format.splits(&files, &given, SplitRule::OldApi, &context).unwrap());
        let got: Vec<_> =
            splits.chunks(1).map(|split| read(&format, split, &context).unwrap()).collect();
        let all = read_whole(&TextInput::default(), &files[0]).unwrap();
        assert_eq!(got, all.chunks(lines).collect::<Vec<_>>());
    }
}

#[test]
fn combined_splits_gather_files_up_to_the_maximum() {
    let (folder, context) = (tempdir().unwrap(), ReadContext::default());
    let files = [("a", "1\n2"), ("b", ""), ("c", "3\n"), ("d", "four\nfive\nsix\nseven\n")]
        .map(|(name, text)| write(&folder, name, text));
    let format = CombinedInput(TextInput::default());
    for (max, sizes) in [("", &[25][..]), ("8", &[13, 12]), ("5", &[5; 5])] {
        let given = settings(&[("mapred.max.split.size", max)]);
        let splits = Vec::from(format.splits(&files, &given, SplitRule::OldApi, &context).unwrap());
        assert_eq!(splits.iter().map(Split::bytes).collect::<Vec<_>>(), sizes);
        let lines = values(read(&format, &splits, &context).unwrap());
        assert_eq!(lines.join(&b' '), b"1 2 3 four five six seven");
    }
}

#[test]
fn fixed_rows_are_split_on_their_borders() {
    let (folder, format) = (tempdir().unwrap(), FixedLengthInput::new(2, 3));
    let (text, rows) =
        ("aa\n11bb\r22cc333", pairs(&[("aa", "\n11"), ("bb", "\r22"), ("cc", "333")]));
    let files = [write(&folder, "rows", text)];
    for size in 1..16 {
        let (given, context) =
            (settings(&[("mapred.max.split.size", &size.to_string())]), with_buffer(size));
        let splits = Vec::from(format.splits(&files, &given, SplitRule::NewApi, &context).unwrap());
        assert!(splits.iter().all(|split| split.pieces[0].start % 5 == 0));
        assert_eq!(read(&format, &splits, &context).unwrap(), rows);
        assert_eq!(read(&format, &cut_every(&files[0], size as u64), &context).unwrap(), rows);
    }
    let ragged = [write(&folder, "ragged", &text[1..])];
    let planned = format.splits(&ragged, &settings(&[]), SplitRule::NewApi, &with_buffer(9));
    assert_fails(planned, &["ragged ends in a partial row", "14 bytes"]);
    let ragged = write(&folder, "ragged.gz", compress(Codec::Gzip, &text.as_bytes()[1..]));
    assert_fails(read_whole(&format, &ragged), &["ragged.gz ends in a partial row", "14 bytes"]);
}

#[test]
fn xml_records_survive_every_cut() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(2));
    let format = XmlInput::new("<r>", "</r>").unwrap();
    for _ in 0..60 {
        let mut filler = || random_text(&mut rng, &["<", "<r", "</", "x", "\n", "山"], 4);
        let records: Records =
            (0..3).map(|_| ([b"<r>", &filler()[..], b"</r>"].concat(), Vec::new())).collect();
        let text: Vec<_> =
            records.iter().flat_map(|(it, _)| [&filler()[..], it].concat()).collect();
        let file = write(&folder, "in.xml", text);
        let cuts = (1..file.stamp.len).map(|at| cut_at(&file, at).to_vec());
        for splits in cuts.chain([cut_every(&file, 1)]) {
            assert_eq!(read(&format, &splits, &with_buffer(rng.usize(1..20))).unwrap(), records);
        }
    }
}

#[test]
fn an_xml_record_without_an_end_is_reported() {
    let (folder, format) = (tempdir().unwrap(), XmlInput::new("<r>", "</r>").unwrap());
    let splits = cut_every(&write(&folder, "in.xml", "<r></r> <r>and so on"), 99);
    let warned = warnings(|context| {
        assert_eq!(read(&format, &splits, context).unwrap(), pairs(&[("<r></r>", "")]));
    });
    assert!(warned.contains("in.xml has a record at byte 8 with no end mark"), "{warned}");
    let context = ReadContext { record_max: 7, ..with_buffer(2) };
    assert_fails(read(&format, &splits, &context), &["byte 8 of", "overhand.record.max"]);
}

#[test]
fn slowmatch_takes_patterns_and_passes_over_cdata() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(3));
    let format = XmlInput::with_patterns(r"<r( id=\d+)?>", "</r *>").unwrap();
    let mut filler = || random_text(&mut rng, &["<![CDATA[<r> </r>]]>", "<r id>", "]]>", "x"], 9);
    let records: Records = (0..900)
        .map(|id| {
            ([format!("<r id={id}>").into(), filler(), b"</r  >".into()].concat(), Vec::new())
        })
        .collect();
    let text: Vec<_> = records.iter().flat_map(|(it, _)| [&filler()[..], it].concat()).collect();
    let (files, given) =
        ([write(&folder, "in.xml", text)], settings(&[("mapred.map.tasks", "99")]));
    for context in [5, 1000, 1 << 20].map(with_buffer) {
        let splits = Vec::from(format.splits(&files, &given, SplitRule::OldApi, &context).unwrap());
        assert!(read(&format, &splits, &context).unwrap() == records);
    }
    assert_fails(XmlInput::with_patterns("<r(", "</r>"), &["<r( must be a regular expression"]);
}

fn sequence_file(header: Header, records: &Records) -> Vec<u8> {
    let writer = Writer::new(Vec::new(), header).unwrap();
    let mut writer = writer.with_sync_interval(40).with_block_size(30);
    records.iter().for_each(|(key, value)| writer.append(key, value).unwrap());
    writer.finish().unwrap()
}

#[test]
fn sequence_files_split_at_their_markers() {
    let folder = tempdir().unwrap();
    let records: Records =
        (0..30i32).map(|n| (n.to_be_bytes().into(), vec![7; n as usize])).collect();
    for compression in
        [Compression::None, Compression::Record(Codec::Zlib), Compression::Block(Codec::Lz4)]
    {
        let header = Header::new(Writable::Int, Writable::Bytes, compression, [0xab; 16]);
        let file = write(&folder, "in.seq", sequence_file(header, &records));
        for size in [7, 50, 333, 9999] {
            let got = read(&SequenceInput::Typed, &cut_every(&file, size), &with_buffer(16));
            assert_eq!(got.unwrap(), records);
        }
        let context = ReadContext { record_max: 20, ..ReadContext::default() };
        let limited = read(&SequenceInput::Typed, &cut_every(&file, 9999), &context);
        assert_fails(limited, &["in.seq", "overhand.record.max"]);
    }
}

#[test]
fn sequence_files_as_text_and_as_binary() {
    let folder = tempdir().unwrap();
    let header = Header::new(Writable::Int, Writable::Bytes, Compression::None, [0xab; 16]);
    let records = pairs(&[("\0\0\x01\0", "\0\n")]);
    let file = write(&folder, "known", sequence_file(header.clone(), &records));
    assert_eq!(read_whole(&SequenceInput::AsText, &file).unwrap(), pairs(&[("256", "00 0a")]));
    let raw = pairs(&[("\0\0\x01\0", "\0\0\0\x02\0\n")]);
    assert_eq!(read_whole(&SequenceInput::AsBinary, &file).unwrap(), raw);

    let header = Header { key_class: "com.example.Point".into(), ..header };
    let file = write(&folder, "custom", sequence_file(header, &records));
    assert_eq!(read_whole(&SequenceInput::AsBinary, &file).unwrap(), raw);
    assert_fails(read_whole(&SequenceInput::Typed, &file), &["custom", "com.example.Point"]);
    let text = write(&folder, "notes", "plain text");
    assert_fails(read_whole(&SequenceInput::Typed, &text), &["notes", "not a SequenceFile"]);
}
