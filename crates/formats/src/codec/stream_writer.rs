//! Compresses with the codecs that frame themselves: zlib, gzip, bzip2 and zstd.

use std::io::{self, ErrorKind, Write};

use zstd::zstd_safe::zstd_sys::ZSTD_EndDirective::{ZSTD_e_continue, ZSTD_e_end};
use zstd::zstd_safe::{self, CCtx, CParameter, InBuffer, OutBuffer};

use super::{Codec, DEFLATE_WINDOW_BITS, Step};

pub(super) const ZSTD_LEVEL: i32 = 3;

/// How much output a library gives at a time.
const OUT_LEN: usize = 32 << 10;

/// How much input a library gets at a time. zstd sizes its tables to a stream that comes at once.
pub(super) fn piece_len(codec: Codec) -> usize {
    if codec == Codec::Zstd { 128 << 10 } else { 32 << 10 }
}

pub(super) fn zstd_error(code: zstd_safe::ErrorCode) -> io::Error {
    io::Error::other(format!("zstd cannot compress: {}", zstd_safe::get_error_name(code)))
}

enum Library {
    Deflate(flate2::Compress),
    Bzip2(bzip2::Compress),
    Zstd(CCtx<'static>),
}

impl Library {
    fn new(codec: Codec, zstd_window_log: Option<u32>) -> io::Result<Self> {
        let level = flate2::Compression::default();
        Ok(match codec {
            Codec::Zlib => Self::Deflate(flate2::Compress::new(level, true)),
            Codec::Gzip => Self::Deflate(flate2::Compress::new_gzip(level, DEFLATE_WINDOW_BITS)),
            Codec::Bzip2 => Self::Bzip2(bzip2::Compress::new(bzip2::Compression::best(), 0)),
            _ => {
                let mut context = CCtx::try_create().ok_or(ErrorKind::OutOfMemory)?;
                let window = zstd_window_log.map(CParameter::WindowLog);
                for parameter in
                    window.into_iter().chain([CParameter::CompressionLevel(ZSTD_LEVEL)])
                {
                    context.set_parameter(parameter).map_err(zstd_error)?;
                }
                Self::Zstd(context)
            }
        })
    }

    fn step(&mut self, input: &[u8], out: &mut [u8], last: bool) -> io::Result<Step> {
        match self {
            Self::Deflate(state) => {
                use flate2::FlushCompress as Flush;
                let before = (state.total_in(), state.total_out());
                let flush = if last { Flush::Finish } else { Flush::None };
                let ended = state.compress(input, out, flush)? == flate2::Status::StreamEnd;
                Ok(Step::between(before, (state.total_in(), state.total_out()), ended))
            }
            Self::Bzip2(state) => {
                let before = (state.total_in(), state.total_out());
                let action = if last { bzip2::Action::Finish } else { bzip2::Action::Run };
                let ended = state.compress(input, out, action)? == bzip2::Status::StreamEnd;
                Ok(Step::between(before, (state.total_in(), state.total_out()), ended))
            }
            Self::Zstd(state) => {
                let (mut input, mut out) = (InBuffer::around(input), OutBuffer::around(out));
                let action = if last { ZSTD_e_end } else { ZSTD_e_continue };
                let left =
                    state.compress_stream2(&mut out, &mut input, action).map_err(zstd_error)?;
                let ended = last && left == 0;
                Ok(Step { consumed: input.pos(), produced: out.pos(), ended })
            }
        }
    }
}

pub(super) struct StreamWriter {
    /// The library's state. It is `None` between bzip2 streams, since that library cannot be reset.
    library: Option<Library>,
    codec: Codec,
    zstd_window_log: Option<u32>,
    out: Box<[u8]>,
}

impl StreamWriter {
    pub(super) fn new(codec: Codec, zstd_window_log: Option<u32>) -> Self {
        Self { library: None, codec, zstd_window_log, out: vec![0; OUT_LEN].into() }
    }

    /// Compresses `input`. After the `last` of one stream, the next call starts another.
    pub(super) fn write(
        &mut self,
        mut input: &[u8],
        last: bool,
        sink: &mut impl Write,
    ) -> io::Result<()> {
        let library = match &mut self.library {
            Some(library) => library,
            none => none.insert(Library::new(self.codec, self.zstd_window_log)?),
        };
        loop {
            let step = library.step(input, &mut self.out, last)?;
            input = &input[step.consumed..];
            sink.write_all(&self.out[..step.produced])?;
            if step.ended {
                break;
            } else if !last && input.is_empty() {
                return Ok(());
            }
        }
        match library {
            Library::Deflate(state) => state.reset(),
            Library::Bzip2(_) => self.library = None,
            Library::Zstd(_) => {}
        }
        Ok(())
    }
}
