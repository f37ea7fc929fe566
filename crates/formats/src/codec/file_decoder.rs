//! Reads a file or a pipe whose codec is not known beforehand.

use std::io::{self, BufReader, Chain, Cursor, ErrorKind, Read, Take};
use std::path::Path;

use super::zstd_header::skippable_frame_len;
use super::{Codec, Content, Decoder, DecoderMemory, FileCodec, HEAD_LEN};
use crate::invalid;

const BUFFER_LEN: usize = 64 << 10;

/// The plain bytes of a stream in any [`FileCodec`], or in none. It reads its source once, in order.
///
/// ```
/// use overhand_formats::codec::{DecoderMemory, FileDecoder};
///
/// let source = &b"BZh9 is only text"[..];
/// let decoder = FileDecoder::open(source, "".as_ref(), DecoderMemory::up_to(64 << 20))?;
/// assert_eq!(decoder.codec(), None);
/// assert_eq!(std::io::read_to_string(decoder)?, "BZh9 is only text");
/// # std::io::Result::Ok(())
/// ```
pub struct FileDecoder<R: Read> {
    codec: Option<FileCodec>,
    reader: Reader<R>,
    /// The first plain bytes of a compressed stream, once they have been checked.
    plain_head: Option<Cursor<Vec<u8>>>,
}

/// The head that was read to recognise the stream, and then the rest.
type Rejoined<R> = Chain<Cursor<Vec<u8>>, Take<R>>;

enum Reader<R: Read> {
    Plain(Rejoined<R>),
    Compressed(Box<Decoder<BufReader<Rejoined<R>>>>),
    SnappyFrames(Box<snap::read::FrameDecoder<BufReader<Rejoined<R>>>>),
}

impl<R: Read> FileDecoder<R> {
    /// Recognises `source` as [`Content::of`] does; a pipe's `name` is empty. Unsupported content
    /// is an error that says what it is.
    pub fn open(mut source: R, name: &Path, memory: DecoderMemory) -> io::Result<Self> {
        let mut head = Vec::with_capacity(HEAD_LEN);
        fill_head(&mut source, &mut head)?;
        let codec = match Content::of(&head, name) {
            Content::Plain => None,
            Content::Compressed(_) if skippable_frame_len(&head).is_some() => {
                Some(pass_skippable_frames(&mut source, &mut head)?)
            }
            Content::Compressed(codec) => Some(codec),
            Content::Unsupported(what) => return Err(invalid(format!("it is {what}, not text"))),
        };
        // A source that has ended is not asked again: a terminal would wait, and a file costs a call.
        let (buffer_len, rest) =
            if head.len() < HEAD_LEN { (HEAD_LEN, 0) } else { (BUFFER_LEN, u64::MAX) };
        let source = Cursor::new(head).chain(source.take(rest));
        let buffered = |source| BufReader::with_capacity(buffer_len, source);
        let reader = match codec {
            None => Reader::Plain(source),
            Some(FileCodec::SnappyFrame) => {
                Reader::SnappyFrames(snap::read::FrameDecoder::new(buffered(source)).into())
            }
            Some(codec) => {
                Reader::Compressed(Decoder::new(codec, buffered(source), memory)?.into())
            }
        };
        Ok(Self { codec, reader, plain_head: codec.is_none().then(Cursor::default) })
    }

    /// `None` for a stream that is not compressed.
    pub fn codec(&self) -> Option<FileCodec> {
        self.codec
    }

    /// The source, which has been read somewhat further than the plain bytes.
    pub fn get_ref(&self) -> &R {
        let rejoined = match &self.reader {
            Reader::Plain(rejoined) => rejoined,
            Reader::Compressed(decoder) => decoder.get_ref().get_ref(),
            Reader::SnappyFrames(decoder) => decoder.get_ref().get_ref(),
        };
        rejoined.get_ref().1.get_ref()
    }
}

impl<R: Read> Read for FileDecoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let head = match &mut self.plain_head {
            Some(head) => head,
            unread => unread.insert(Cursor::new(read_plain_head(&mut self.reader)?)),
        };
        match head.read(out)? {
            0 => self.reader.read(out),
            len => Ok(len),
        }
    }
}

/// Refuses a stream that decodes to something other than text, such as a file that was packed twice.
fn read_plain_head(decoder: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    fill_head(decoder, &mut head)?;
    match Content::of(&head, Path::new("")) {
        Content::Plain => Ok(head),
        Content::Compressed(_) => Err(invalid("it is compressed twice; unpack it once first")),
        Content::Unsupported(what) => Err(invalid(format!("it unpacks to {what}, not text"))),
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self {
            Reader::Plain(source) => source.read(out),
            Reader::Compressed(decoder) => decoder.read(out),
            Reader::SnappyFrames(decoder) => decoder.read(out).map_err(|error| {
                match error.get_ref().and_then(|cause| cause.downcast_ref::<snap::Error>()) {
                    Some(cause) => FileCodec::SnappyFrame.damaged(cause),
                    None if error.kind() == ErrorKind::UnexpectedEof => {
                        FileCodec::SnappyFrame.truncated()
                    }
                    None => error,
                }
            }),
        }
    }
}

fn fill_head(source: &mut impl Read, head: &mut Vec<u8>) -> io::Result<()> {
    source.take((HEAD_LEN - head.len()) as u64).read_to_end(head).map(drop)
}

/// Moves `head` past the frames that zstd and LZ4 share, to tell which of the two follows.
fn pass_skippable_frames(source: &mut impl Read, head: &mut Vec<u8>) -> io::Result<FileCodec> {
    let zstd = FileCodec::from(Codec::Zstd);
    while let Some(len) = skippable_frame_len(head) {
        let beyond_head = len.saturating_sub(head.len() as u64);
        head.drain(..(len - beyond_head) as usize);
        if io::copy(&mut source.take(beyond_head), &mut io::sink())? < beyond_head {
            return Err(zstd.truncated());
        }
        fill_head(source, head)?;
    }
    if head.is_empty() {
        // A decoder wants one frame at least, so it gets an empty skippable one.
        head.extend(b"\x50\x2a\x4d\x18\0\0\0\0");
    }
    let is_lz4 = Content::of(head, Path::new("")) == Content::Compressed(FileCodec::Lz4Frame);
    Ok(if is_lz4 { FileCodec::Lz4Frame } else { zstd })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn decode(bytes: &[u8]) -> io::Result<String> {
        io::read_to_string(FileDecoder::open(bytes, "".as_ref(), DecoderMemory::up_to(64 << 20))?)
    }

    #[test]
    fn what_unpacks_to_no_text_is_refused() {
        let gzip = |bytes: &[u8]| {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
        };
        assert_eq!(decode(&gzip(b"PAR1 is text")).unwrap(), "PAR1 is text");
        for (inner, cause) in
            [(&gzip(b"a")[..], "compressed twice"), (b"PAR1\x15\0", "a Parquet file")]
        {
            assert!(decode(&gzip(inner)).unwrap_err().to_string().contains(cause));
        }
    }

    #[test]
    fn lzma_is_read_whatever_its_properties() {
        let mut options = liblzma::stream::LzmaOptions::new_preset(0).unwrap();
        let stream =
            liblzma::stream::Stream::new_lzma_encoder(options.literal_context_bits(4)).unwrap();
        let mut encoder = liblzma::write::XzEncoder::new_stream(Vec::new(), stream);
        encoder.write_all(b"text").unwrap();
        assert_eq!(decode(&encoder.finish().unwrap()).unwrap(), "text");
    }
}
