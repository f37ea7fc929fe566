//! Compresses with the codecs that frame themselves: zlib, gzip, bzip2 and zstd.

use std::io::{self, Write};

use zstd::stream::raw::{self, InBuffer, Operation, OutBuffer};

use super::{Codec, DEFLATE_WINDOW_BITS, Step};

const ZSTD_LEVEL: i32 = 3;

/// How much input a compressor gets at a time, and how much output it gives.
pub(super) const CHUNK_LEN: usize = 32 << 10;

enum Compressor {
    Deflate(flate2::Compress),
    Bzip2(bzip2::Compress),
    Zstd(raw::Encoder<'static>),
}

impl Compressor {
    fn new(codec: Codec) -> io::Result<Self> {
        let level = flate2::Compression::default();
        Ok(match codec {
            Codec::Zlib => Self::Deflate(flate2::Compress::new(level, true)),
            Codec::Gzip => Self::Deflate(flate2::Compress::new_gzip(level, DEFLATE_WINDOW_BITS)),
            Codec::Bzip2 => Self::Bzip2(bzip2::Compress::new(bzip2::Compression::best(), 0)),
            _ => Self::Zstd(raw::Encoder::new(ZSTD_LEVEL)?),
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
                let ended = if last && input.src.is_empty() {
                    state.finish(&mut out, false)? == 0
                } else {
                    state.run(&mut input, &mut out).map(|_| false)?
                };
                Ok(Step { consumed: input.pos(), produced: out.pos(), ended })
            }
        }
    }
}

pub(super) struct StreamWriter {
    /// `None` between bzip2 streams, since that library cannot be reset.
    compressor: Option<Compressor>,
    codec: Codec,
    out: Box<[u8]>,
}

impl StreamWriter {
    pub(super) fn new(codec: Codec) -> Self {
        Self { compressor: None, codec, out: vec![0; CHUNK_LEN].into() }
    }

    /// Compresses `input`. After the `last` of one stream, the next call starts another.
    pub(super) fn write(
        &mut self,
        mut input: &[u8],
        last: bool,
        sink: &mut impl Write,
    ) -> io::Result<()> {
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            none => none.insert(Compressor::new(self.codec)?),
        };
        loop {
            let step = compressor.step(input, &mut self.out, last)?;
            input = &input[step.consumed..];
            sink.write_all(&self.out[..step.produced])?;
            if step.ended {
                break;
            } else if !last && input.is_empty() {
                return Ok(());
            }
        }
        match compressor {
            Compressor::Deflate(state) => state.reset(),
            Compressor::Bzip2(_) => self.compressor = None,
            Compressor::Zstd(state) => state.reinit()?,
        }
        Ok(())
    }
}
