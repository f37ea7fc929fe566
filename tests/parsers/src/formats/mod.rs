pub mod block_codecs;
pub mod bzip2_split;
pub mod file_codecs;
pub mod ifile;
pub mod index;
pub mod seqfile;
pub mod typedbytes;

use std::io::{self, Read, Write};

use overhand_formats::Codec;

/// The most that a check lets one record or stream grow to.
const LIMIT: usize = 1 << 20;

const SAMPLE: &[u8] =
    b"the quick brown fox jumps over the lazy dog, and the quick brown dog sleeps\n";

fn compress(codec: Codec, plain: &[u8]) -> Vec<u8> {
    let mut encoder = codec.encoder(Vec::new()).unwrap();
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// All of `source`, unless it is damaged or over the limit.
fn read_all(source: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    accepted(source.take(LIMIT as u64).read_to_end(&mut bytes))?;
    (bytes.len() < LIMIT).then_some(bytes)
}

/// Callers tell damage from a failing disk by the kind of the error.
fn accepted<T>(result: io::Result<T>) -> Option<T> {
    use io::ErrorKind::{FileTooLarge, InvalidData};
    result
        .inspect_err(|error| {
            assert!(matches!(error.kind(), InvalidData | FileTooLarge), "{error:?}")
        })
        .ok()
}
