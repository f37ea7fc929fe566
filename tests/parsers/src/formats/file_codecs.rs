//! Any bytes are passed through, decoded or refused, in the same way however they arrive.

use std::io::{Read, Write};
use std::path::Path;

use overhand_formats::codec::{DecoderMemory, FileCodec, FileDecoder, ParallelEncoder};

use super::{SAMPLE, accepted, read_all};

pub fn check(input: &[u8]) -> bool {
    let plain = read(input);
    let (head, tail) = input.split_at(input.len() / 3);
    assert_eq!(read(head.chain(tail)), plain);
    if let Some((None, bytes)) = &plain {
        assert_eq!(bytes, input);
    }
    matches!(plain, Some((Some(_), _)))
}

fn read(source: impl Read) -> Option<(Option<FileCodec>, Vec<u8>)> {
    let decoder =
        accepted(FileDecoder::open(source, Path::new(""), DecoderMemory::up_to(20 << 20)))?;
    Some((decoder.codec(), read_all(decoder)?))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let twice = |codec| {
        let mut encoder = ParallelEncoder::new(codec, Vec::new(), 1);
        encoder.write_all(SAMPLE).unwrap();
        encoder.finish().unwrap().repeat(2)
    };
    let block = b"\x1fa\x01\0\x20\x50hello";
    let legacy_lz4 =
        [b"\x50\x2a\x4d\x18\x01\0\0\0-\x02\x21\x4c\x18\x0b\0\0\0", &block[..]].concat();
    // Linked blocks with no checksums, so that mutations reach the blocks themselves.
    let lz4 =
        [b"\x04\x22\x4d\x18\x40\x40\xc0\x02\0\0\x80hi\x0b\0\0\0", &block[..], &[0; 4]].concat();
    FileCodec::ALL.map(twice).into_iter().chain([legacy_lz4, lz4]).collect()
}
