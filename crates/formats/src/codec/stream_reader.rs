//! Decompresses the codecs that frame themselves: zlib, gzip, bzip2, zstd and xz.
//!
//! The libraries never see the source, so an I/O error is never taken for damage.

use std::io::{self, BufRead, ErrorKind};

use liblzma::stream as lzma;
use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer, ResetDirective};

use super::zstd_header::{self, FrameHeader};
use super::{Codec, DEFLATE_WINDOW_BITS, DecoderMemory, FileCodec, Step};

/// What a zstd decoder holds besides its window: its tables and three blocks.
pub(super) const ZSTD_STATE: usize = 576 << 10;
const ZSTD_LARGEST_WINDOW_LOG: u32 = if usize::BITS == 64 { 31 } else { 30 };
/// What an xz decoder holds besides its window.
const XZ_STATE: usize = 128 << 10;

pub(super) struct StreamReader {
    decompressor: Decompressor,
    codec: FileCodec,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Start,
    InStream,
    AfterStream,
}

enum Decompressor {
    Deflate(flate2::Decompress),
    Bzip2(bzip2::Decompress),
    Zstd(ZstdDecompressor),
    Xz(lzma::Stream),
}

impl StreamReader {
    pub(super) fn new(codec: FileCodec) -> io::Result<Self> {
        Ok(Self { decompressor: Decompressor::new(codec)?, codec, place: Place::Start })
    }

    pub(super) fn read(
        &mut self,
        source: &mut impl BufRead,
        out: &mut [u8],
        memory: &mut DecoderMemory,
    ) -> io::Result<usize> {
        loop {
            if self.place != Place::InStream && !self.start_stream(source, memory)? {
                return Ok(0);
            }
            let step = self.decompressor.step(self.codec, source.fill_buf()?, out, memory)?;
            source.consume(step.consumed);
            memory.fill_window(self.codec, step.produced)?;
            if step.ended {
                self.place = Place::AfterStream;
            }
            if step.produced > 0 {
                return Ok(step.produced);
            } else if step.consumed == 0 && !step.ended {
                return Err(self.codec.truncated());
            }
        }
    }

    /// Prepares the reader for another source, and keeps its buffers.
    pub(super) fn reset(&mut self) -> io::Result<()> {
        self.place = Place::Start;
        self.decompressor.reset(self.codec)
    }

    /// Gets ready for the next stream. False if the source has ended after one.
    fn start_stream(
        &mut self,
        source: &mut impl BufRead,
        memory: &mut DecoderMemory,
    ) -> io::Result<bool> {
        use FileCodec::{Hadoop, Xz};
        let after_stream = self.place == Place::AfterStream;
        // Tapes and block devices pad with zeros, which these codecs' commands pass over.
        if after_stream && matches!(self.codec, Hadoop(Codec::Gzip | Codec::Bzip2) | Xz) {
            skip_zeros(source)?;
        }
        match (self.codec, source.fill_buf()?.first()) {
            (_, None) if after_stream => return Ok(false),
            (_, None) => return Err(self.codec.truncated()),
            (Hadoop(Codec::Zlib), Some(first)) if first & 0x0f == 8 => {}
            (Hadoop(Codec::Gzip), Some(0x1f))
            | (Hadoop(Codec::Bzip2), Some(b'B'))
            | (Hadoop(Codec::Zstd), Some(0x28 | 0x50..=0x5f))
            | (Xz, Some(0xfd | 0x5d)) => {}
            // A `.lzma` file starts with its properties, and has only one stream.
            (Xz, Some(..225)) if !after_stream => {}
            _ => return Err(self.codec.foreign_bytes(after_stream)),
        }
        if matches!(self.decompressor, Decompressor::Bzip2(_)) {
            memory.reserve_buffers(self.codec, self.codec.decoder_memory())?;
        }
        if after_stream {
            self.decompressor.reset(self.codec)?;
        }
        self.place = Place::InStream;
        Ok(true)
    }
}

fn skip_zeros(source: &mut impl BufRead) -> io::Result<()> {
    loop {
        match source.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(()),
            zeros => source.consume(zeros),
        }
    }
}

impl Decompressor {
    fn new(codec: FileCodec) -> io::Result<Self> {
        use flate2::Decompress as Inflate;
        Ok(match codec {
            FileCodec::Hadoop(Codec::Zlib) => Self::Deflate(Inflate::new(true)),
            FileCodec::Hadoop(Codec::Gzip) => Self::Deflate(Inflate::new_gzip(DEFLATE_WINDOW_BITS)),
            FileCodec::Hadoop(Codec::Bzip2) => Self::Bzip2(bzip2::Decompress::new(false)),
            // With the least memory limit, liblzma stops at each header that asks for more.
            FileCodec::Xz => Self::Xz(lzma::Stream::new_auto_decoder(1, 0)?),
            _ => Self::Zstd(ZstdDecompressor::new()?),
        })
    }

    fn reset(&mut self, codec: FileCodec) -> io::Result<()> {
        match self {
            Self::Deflate(state) if codec == Codec::Zlib.into() => state.reset(true),
            Self::Zstd(state) => state.reset(),
            other => *other = Self::new(codec)?,
        }
        Ok(())
    }

    fn step(
        &mut self,
        codec: FileCodec,
        input: &[u8],
        out: &mut [u8],
        memory: &mut DecoderMemory,
    ) -> io::Result<Step> {
        match self {
            Self::Deflate(state) => {
                let before = (state.total_in(), state.total_out());
                let status = state.decompress(input, out, flate2::FlushDecompress::None);
                let ended = status.map_err(|e| codec.damaged(e))? == flate2::Status::StreamEnd;
                Ok(Step::between(before, (state.total_in(), state.total_out()), ended))
            }
            Self::Bzip2(state) => {
                let before = (state.total_in(), state.total_out());
                let status = state.decompress(input, out).map_err(|e| codec.damaged(e))?;
                let ended = status == bzip2::Status::StreamEnd;
                Ok(Step::between(before, (state.total_in(), state.total_out()), ended))
            }
            Self::Zstd(state) => state.step(input, out, memory),
            Self::Xz(state) => step_xz(state, input, out, memory),
        }
    }
}

fn step_xz(
    state: &mut lzma::Stream,
    input: &[u8],
    out: &mut [u8],
    memory: &mut DecoderMemory,
) -> io::Result<Step> {
    let before = (state.total_in(), state.total_out());
    let mut step = Step::between(before, before, false);
    loop {
        let (input, out) = (&input[step.consumed..], &mut out[step.produced..]);
        let status = state.process(input, out, lzma::Action::Run);
        let ended = matches!(status, Ok(lzma::Status::StreamEnd));
        step = Step::between(before, (state.total_in(), state.total_out()), ended);
        match status {
            Ok(_) => return Ok(step),
            Err(lzma::Error::MemLimit) => {
                let need = raise_xz_limit(state).ok_or(ErrorKind::OutOfMemory)?;
                memory.reserve_window(FileCodec::Xz, XZ_STATE, need.saturating_sub(XZ_STATE))?;
            }
            Err(lzma::Error::Mem) => return Err(ErrorKind::OutOfMemory.into()),
            Err(cause) => return Err(FileCodec::Xz.damaged(cause)),
        }
    }
}

/// Raises the limit until liblzma accepts it, which is how its bindings reveal what it needs.
fn raise_xz_limit(state: &mut lzma::Stream) -> Option<usize> {
    let mut limits = (1..=33_000).map(|steps| steps * XZ_STATE as u64);
    limits.find(|&limit| state.set_memlimit(limit).is_ok())?.try_into().ok()
}

struct ZstdDecompressor {
    context: DCtx<'static>,
    /// The start of the frame, until its header is whole and its window has been reserved.
    header: Option<Vec<u8>>,
}

impl ZstdDecompressor {
    const CODEC: FileCodec = FileCodec::Hadoop(Codec::Zstd);

    fn new() -> io::Result<Self> {
        let mut context = DCtx::try_create().ok_or(ErrorKind::OutOfMemory)?;
        let widest = DParameter::WindowLogMax(ZSTD_LARGEST_WINDOW_LOG);
        context.set_parameter(widest).map_err(Self::error)?;
        Ok(Self { context, header: Some(Vec::new()) })
    }

    fn reset(&mut self) {
        self.context.reset(ResetDirective::SessionOnly).expect("a session can always be reset");
        self.header = Some(Vec::new());
    }

    fn step(
        &mut self,
        input: &[u8],
        out: &mut [u8],
        memory: &mut DecoderMemory,
    ) -> io::Result<Step> {
        if let Some(bytes) = &mut self.header {
            bytes.extend(input.iter().take(zstd_header::MAX_LEN));
            if let Some(header) = FrameHeader::parse(bytes) {
                if header.has_dictionary {
                    return Err(Self::CODEC.needs_dictionary());
                }
                let window = header.window.try_into().unwrap_or(usize::MAX);
                memory.reserve_window(Self::CODEC, ZSTD_STATE, window)?;
                self.header = None;
            }
        }
        let (mut input, mut out) = (InBuffer::around(input), OutBuffer::around(out));
        let left = self.context.decompress_stream(&mut out, &mut input).map_err(Self::error)?;
        Ok(Step { consumed: input.pos(), produced: out.pos(), ended: left == 0 })
    }

    fn error(code: zstd_safe::ErrorCode) -> io::Error {
        if zstd_safe::is_error_kind(code, ZSTD_ErrorCode::ZSTD_error_memory_allocation) {
            return io::Error::new(ErrorKind::OutOfMemory, "no memory for the zstd data's window");
        }
        Self::CODEC.damaged(zstd_safe::get_error_name(code))
    }
}
