//! What a file holds, going by its first bytes. [`SIGNATURES`] is the one table of them.

use std::path::Path;

use memchr::memmem;

use super::zstd_header::{self, skippable_frame_len};
use super::{Codec, FileCodec, block_signature};

/// How many of a file's first bytes [`Content::of`] wants.
pub const HEAD_LEN: usize = 4096;

const SEQUENCE_FILE: &str = "a SequenceFile";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Plain,
    Compressed(FileCodec),
    /// A format that cannot be read as text, such as "a Parquet file".
    Unsupported(&'static str),
}

struct Signature {
    content: Content,
    /// The extensions that suggest it, in lower case.
    extensions: &'static [&'static str],
    magic: &'static [u8],
    /// Looks further into the head where text could start with the magic, or there is none.
    confirm: fn(&[u8]) -> bool,
}

const fn codec(
    codec: FileCodec,
    extensions: &'static [&'static str],
    magic: &'static [u8],
    confirm: fn(&[u8]) -> bool,
) -> Signature {
    Signature { content: Content::Compressed(codec), extensions, magic, confirm }
}

const fn refused(
    what: &'static str,
    magic: &'static [u8],
    confirm: fn(&[u8]) -> bool,
) -> Signature {
    Signature { content: Content::Unsupported(what), extensions: &[], magic, confirm }
}

#[rustfmt::skip]
const SIGNATURES: &[Signature] = {
    use Codec::{Bzip2, Gzip, Lz4, Snappy, Zlib, Zstd};
    use FileCodec::{Hadoop, Lz4Frame, SnappyFrame, Xz};
    &[
        codec(Hadoop(Gzip),   &["gz", "gzip", "bgz"], b"\x1f\x8b\x08",       always),
        codec(Hadoop(Bzip2),  &["bz2", "bzip2"],      b"BZh",                is_bzip2),
        codec(Hadoop(Zstd),   &["zst", "zstd"],       zstd_header::MAGIC,    always),
        codec(Xz,             &["xz"],                b"\xfd7zXZ\0",         always),
        codec(Xz,             &[],                    b"",                   is_lzma),
        codec(Lz4Frame,       &["lz4"],               b"\x04\x22\x4d\x18",   always),
        codec(Lz4Frame,       &[],                    b"\x02\x21\x4c\x18",   always),
        codec(SnappyFrame,    &["sz"],                b"\xff\x06\0\0sNaPpY", always),
        codec(Hadoop(Snappy), &["snappy"],            b"",                   block_signature::is_snappy),
        codec(Hadoop(Lz4),    &[],                    b"",                   block_signature::is_lz4),
        codec(Hadoop(Zlib),   &["deflate", "zz"],     b"\x78",               is_zlib),
        refused("a Parquet file",                b"PAR1",                   is_binary),
        refused("an encrypted Parquet file",     b"PARE",                   is_binary),
        refused("an ORC file",                   b"ORC",                    is_binary),
        refused("an Avro file",                  b"Obj\x01",                is_avro),
        refused(SEQUENCE_FILE,                   b"SEQ",                    is_sequence_file),
        refused("an RCFile",                     b"RCF\x01",                is_binary),
        refused("an Arrow file",                 b"ARROW1\0\0",             always),
        refused("a zip archive",                 b"PK\x03\x04",             is_binary),
        refused("a zip archive",                 b"PK\x05\x06",             is_binary),
        refused("a zip archive",                 b"PK\x07\x08",             is_binary),
        refused("a 7z archive",                  b"7z\xbc\xaf\x27\x1c",     always),
        refused("an LZO file",                   b"\x89LZO\0\r\n\x1a\n",    always),
        refused("an lzip file",                  b"LZIP\x01",               is_binary),
        refused("a .Z file of `compress`",       b"\x1f\x9d\x90",           always),
        refused("a stream of snappy-java",       b"\x82SNAPPY\0",           always),
        refused("a block stream of lz4-java",    b"LZ4Block",               is_binary),
        // Hadoop's LzoCodec has the framing of its Snappy and LZ4, and so no magic number.
        Signature { extensions: &["lzo_deflate"], ..refused("an LZO file", b"", |_| false) },
    ]
};

impl Content {
    pub const SEQUENCE_FILE: Self = Self::Unsupported(SEQUENCE_FILE);

    /// Recognises a file by `head`: its first [`HEAD_LEN`] bytes, or all of it.
    ///
    /// The `name` counts only when the head fits no signature. A damaged file then fails in the
    /// codec that it is named after, and is not read as text.
    pub fn of(head: &[u8], name: &Path) -> Self {
        if head.is_empty() {
            return Self::Plain;
        }
        let fits = |row: &&Signature| head.starts_with(row.magic) && (row.confirm)(head);
        if let Some(row) = SIGNATURES.iter().find(fits) {
            return row.content;
        } else if skippable_frame_len(head).is_some() && head.contains(&0) {
            // LZ4 has these frames too, which `FileDecoder` finds out by passing them.
            return Self::Compressed(Codec::Zstd.into());
        }
        match (Codec::from_path(name), by_extension(name)) {
            // Hadoop fails on text that has one of its own extensions.
            (Some(codec), _) => Self::Compressed(codec.into()),
            (None, Some(content)) if head.contains(&0) || !is_utf8(head) => content,
            _ => Self::Plain,
        }
    }
}

pub(super) fn codec_by_extension(name: &Path) -> Option<FileCodec> {
    match by_extension(name)? {
        Content::Compressed(codec) => Some(codec),
        _ => None,
    }
}

fn by_extension(name: &Path) -> Option<Content> {
    let extension = name.extension()?;
    let has_it =
        |row: &&Signature| row.extensions.iter().any(|it| extension.eq_ignore_ascii_case(it));
    SIGNATURES.iter().find(has_it).map(|row| row.content)
}

fn always(_: &[u8]) -> bool {
    true
}

/// Text may have NULs between its records, or Hive's `\x01` to `\x08` between its fields. It does
/// not have both NULs and such control characters.
fn is_binary(head: &[u8]) -> bool {
    head.contains(&0) && head.iter().any(|byte| matches!(byte, 0x04..=0x08 | 0x0e..=0x1a))
}

/// Whether `head` is UTF-8, but for a last character that may be cut off.
fn is_utf8(head: &[u8]) -> bool {
    str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none())
}

fn is_bzip2(head: &[u8]) -> bool {
    match head[3..] {
        // Even a block's magic is printable. After its checksum comes the top of an index that is
        // under 900,000, and that is not.
        [b'1'..=b'9', b'1', b'A', b'Y', b'&', b'S', b'Y', _, _, _, _, top, ..] => top & 0x7f <= 6,
        [b'1'..=b'9', 0x17, 0x72, 0x45, 0x38, 0x50, 0x90, ..] => true,
        _ => false,
    }
}

/// The `.lzma` format, which `xz` also reads: a byte of properties, the dictionary's size, the
/// content's size or -1, and then a zero.
fn is_lzma(head: &[u8]) -> bool {
    let Some(&[properties, a, b, c, d, size @ .., 0, _]) = head.first_chunk::<15>() else {
        return false;
    };
    let dictionary = u32::from_le_bytes([a, b, c, d]);
    // Without the -1, only the usual properties tell it from other binary data.
    let is_usual = [properties, a, b] == [0x5d, 0, 0] && size.ends_with(&[0; 3]);
    properties < 225 && a == 0 && dictionary > 0 && (size == [0xff; 8] || is_usual)
}

/// zlib's header is two bytes that may be text (`x^`), so the head must also inflate.
fn is_zlib(head: &[u8]) -> bool {
    if !matches!(head.get(1), Some(0x01 | 0x5e | 0x9c | 0xda)) {
        return false;
    }
    let (mut state, mut out) = (flate2::Decompress::new(true), [0; HEAD_LEN]);
    loop {
        let input = &head[state.total_in() as usize..];
        match state.decompress(input, &mut out, flate2::FlushDecompress::None) {
            Ok(flate2::Status::Ok) => {}
            Ok(flate2::Status::BufError) => return head.len() > 64 && !is_utf8(head),
            outcome => return outcome.is_ok(),
        }
    }
}

fn is_avro(head: &[u8]) -> bool {
    let has = |key: &[u8]| memmem::find(head, key).is_some();
    has(b"\x16avro.schema") || has(b"\x14avro.codec") || is_binary(head)
}

/// A version, and the names of the key's and the value's class, each after its length.
fn is_sequence_file(head: &[u8]) -> bool {
    fn skip_class(bytes: &[u8]) -> Option<&[u8]> {
        let (&len, rest) = bytes.split_first()?;
        let (class, rest) = rest.split_at_checked(len.into())?;
        let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._$".contains(byte);
        (len > 0 && class.iter().all(is_name)).then_some(rest)
    }
    let has_classes = || skip_class(&head[4..]).and_then(skip_class).is_some();
    matches!(head.get(3), Some(1..=6)) && (has_classes() || is_binary(head))
}
