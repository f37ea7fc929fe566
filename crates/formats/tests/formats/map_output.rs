use std::io::{BufReader, ErrorKind};

use fastrand::Rng;
use overhand_formats::codec::Compressor;
use overhand_formats::ifile::{self, Block, RecordTypes, SegmentLen, SegmentReader, SegmentWriter};
use overhand_formats::{Codec, IndexEntry, index};

use crate::{sample_text, vectors};

type Records = Vec<(Vec<u8>, Vec<u8>)>;

/// The segment's serialised records.
fn read(segment: &[u8], len: SegmentLen, codec: Option<Codec>) -> std::io::Result<Records> {
    let mut reader = SegmentReader::new(segment, len, codec, 1 << 20)?;
    let (mut block, mut records) = (Block::default(), Vec::new());
    while reader.read_block(&mut block, 100)? {
        records.extend(block.serialized().map(|(key, value)| (key.to_vec(), value.to_vec())));
    }
    Ok(records)
}

fn write(
    file: &mut Vec<u8>,
    types: RecordTypes,
    codec: Option<Codec>,
    records: &Records,
) -> SegmentLen {
    let mut buffer = [0; 256];
    let mut compressor = codec.map(Compressor::for_segments);
    let mut writer = SegmentWriter::new(file, types, compressor.as_mut(), &mut buffer);
    for (key, value) in records {
        writer
            .append(types.key.payload(key).unwrap(), types.value.payload(value).unwrap())
            .unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn reads_and_rewrites_hadoops_map_outputs() {
    for vector in vectors::of_kind("mapout") {
        let (path, file, codec) = (vector.text("path"), vector.file("path"), vector.codec());
        let (key, value) = vector.types();
        let entries = index::decode(&vector.file("index_path")).unwrap();
        let triples: Vec<_> =
            entries.iter().map(|it| [it.start, it.raw_len, it.part_len]).collect();
        assert_eq!(triples, vector.triples("index"), "{path}");
        assert_eq!(index::encode(&entries), vector.file("index_path"), "{path}");

        let (rows, mut ours) = (vector.records(), Vec::new());
        for (partition, entry) in (0..).zip(entries) {
            let rows = rows.iter().filter(|row| row.number("partition") == partition);
            let records: Records = rows.map(|row| (row.bytes("key"), row.bytes("value"))).collect();
            let len = SegmentLen { raw: entry.raw_len, part: entry.part_len };
            let segment = &file[entry.start as usize..];
            assert!(read(segment, len, codec).unwrap() == records, "{path} {partition}");
            assert_eq!(ifile::measure(segment, codec).unwrap(), len, "{path} {partition}");

            let start = ours.len();
            let our_len = write(&mut ours, RecordTypes { key, value }, codec, &records);
            assert_eq!(our_len.raw, len.raw, "{path} {partition}");
            assert!(read(&ours[start..], our_len, codec).unwrap() == records, "{path} {partition}");
        }
        assert!(codec.is_some() || ours == file, "{path}");
    }
}

#[test]
fn every_flipped_bit_and_every_cut_in_a_segment_is_noticed() {
    let records = vec![(b"\x03key".to_vec(), b"\x05value".to_vec()); 3];
    for codec in Codec::ALL.map(Some).into_iter().chain([None]) {
        let mut clean = Vec::new();
        let len = write(&mut clean, RecordTypes::TEXT, codec, &records);
        let cuts = (0..clean.len()).map(|len| clean[..len].to_vec());
        let flips = (0..clean.len() * 8).map(|bit| {
            let mut segment = clean.clone();
            segment[bit / 8] ^= 1 << (bit % 8);
            segment
        });
        for segment in cuts.chain(flips) {
            assert_eq!(read(&segment, len, codec).unwrap_err().kind(), ErrorKind::InvalidData);
            assert_eq!(
                ifile::measure(&segment[..], codec).unwrap_err().kind(),
                ErrorKind::InvalidData
            );
        }
    }
}

#[test]
fn segments_are_measured_wherever_the_buffers_end() {
    let mut rng = Rng::with_seed(11);
    for codec in Codec::ALL.map(Some).into_iter().chain([None]) {
        for value_len in (8175..8190).chain([300_000]) {
            let mut value = Vec::new();
            RecordTypes::TEXT
                .value
                .append_serialized(&sample_text(&mut rng, value_len), &mut value);
            let mut file = Vec::new();
            let len = write(&mut file, RecordTypes::TEXT, codec, &vec![(vec![0], value)]);
            write(&mut file, RecordTypes::TEXT, codec, &Vec::new());
            let source = BufReader::with_capacity(1 << rng.u8(..16), &file[..]);
            assert_eq!(ifile::measure(source, codec).unwrap(), len, "{codec:?} {value_len}");
        }
    }
}

#[test]
fn a_damaged_index_is_refused() {
    let entry = IndexEntry { start: 0, raw_len: 2, part_len: 6 };
    let clean = index::encode(&[entry, IndexEntry { start: 6, ..entry }]);
    for at in 0..clean.len() {
        let mut bytes = clean.clone();
        bytes[at] ^= 0x10;
        assert!(index::decode(&bytes).unwrap_err().to_string().contains("checksum at offset 48"));
    }
    assert!(index::decode(&clean[..55]).unwrap_err().to_string().contains("7 bytes at offset 48"));
    let negative = index::encode(&[entry, IndexEntry { start: u64::MAX, ..entry }]);
    assert!(index::decode(&negative).unwrap_err().to_string().contains("offset 24 is negative"));
}

#[test]
fn segments_of_any_size_share_a_compressor_and_a_decoder() {
    let mut rng = fastrand::Rng::with_seed(11);
    for codec in Codec::ALL {
        let (mut compressor, mut buffer) = (Compressor::for_segments(codec), [0; 256]);
        // Below and above the size up to which a segment is decompressed at once.
        for records in [3, 0, codec.segment_decoder_memory() / 100_000 + 1, 1, 0] {
            let value =
                crate::sample_text(&mut rng, 100).repeat(if records == 3 { 1 } else { 1000 });
            let mut segment = Vec::new();
            let mut writer = SegmentWriter::new(
                &mut segment,
                RecordTypes::TEXT,
                Some(&mut compressor),
                &mut buffer,
            );
            (0..records).for_each(|_| writer.append(b"key", &value).unwrap());
            let len = writer.finish().unwrap();
            let read = read(&segment, len, Some(codec)).unwrap();
            assert_eq!(read.len(), records, "{codec:?}");
            assert!(read.iter().all(|(_, stored)| stored.ends_with(&value)));
        }
    }
}
